"""What each row has in common with a question by itself, before its neighbours are heard."""

from functools import cached_property

import numkong
import numpy as np
from numpy.typing import NDArray

from threadkeep.memory.search.index import Index, Rows
from threadkeep.memory.search.lexicon import Lexicon
from threadkeep.memory.search.question import Question
from threadkeep.models.embedding.embedder import quantized, unit_length
from threadkeep.storage.messages import Trait

Scores = NDArray[np.float32]

_LEAST_SPREAD = 0.03
_FEW = 3
_ROWS_ASSUMED = 20  # in a tiny archive, every word that is there would look common
_USUAL_LENGTH = 40  # distinct words; in a longer text, each counts for less
_DILUTION = 0.25
_SAMPLE = 2_000
_SMALL_SAMPLE, _LEAST_SAMPLE = 256, 32


class Evidence:
    def __init__(self, index: Index, question: Question) -> None:
        self.index, self.question = index, question
        self.matches = [self.match(index.lexicon, term.word) for term in question.terms]
        uses = np.array([strengths.sum() for _, strengths in self.matches])
        given = np.array([term.weight for term in question.terms])
        weights = _rarity(uses, len(index)) * given * (uses > 0)
        shares = _rarity(uses, len(index) + _ROWS_ASSUMED) * given  # a word that no row has counts here too
        self.shares: Scores = (shares / max(shares.sum(), 1e-9)).astype(np.float32)
        # Unit length, so that a score does not grow with the archive or with the query.
        self.weights: Scores = (weights / max(float(np.linalg.norm(weights)), 1e-9)).astype(np.float32)

    def match(self, lexicon: Lexicon, word: str) -> tuple[Rows, Scores]:
        """The rows that hold a form of the word, in order, and how much each counts."""
        forms = sorted(lexicon.forms(word, self.question.language).items(), key=lambda form: -form[1])
        found = [lexicon.rows(form) for form, _ in forms]
        strengths = np.repeat(np.array([strength for _, strength in forms], np.float32), [len(rows) for rows in found])
        rows, strongest = np.unique(np.concatenate([*found, np.zeros(0, np.intp)]), return_index=True)
        alive = self.index.alive.values[rows]
        return rows[alive], strengths[strongest][alive]

    def strengths(self, term: int) -> Scores:
        rows, strengths = self.matches[term]
        of_all = np.zeros(len(self.index), np.float32)
        of_all[rows] = strengths
        return of_all

    def focus(self, rows: Rows) -> Scores:
        """What a word counts for in each row. A long text has many by chance."""
        times_usual = np.maximum(self.index.length.values[rows], _USUAL_LENGTH) / np.float32(_USUAL_LENGTH)
        return np.asarray(times_usual**-_DILUTION, np.float32)

    @cached_property
    def words(self) -> Scores:
        scores = np.zeros(len(self.index), np.float32)
        for (rows, strengths), weight in zip(self.matches, self.weights, strict=True):
            scores[rows] += weight * strengths
        return scores

    @cached_property
    def fullest(self) -> float:
        """The score in words of the best rows, if they are so few that they stand out; else more than any has."""
        telling = self.words * ~(self.index.has(Trait.ONLY_ASKS) | self.index.is_from("assistant"))
        best = float(telling.max())
        return best if best > 0 and np.count_nonzero(telling >= best) <= _FEW else float("inf")

    @cached_property
    def cosines(self) -> Scores:
        if self.index.vectors is None or self.question.vector is None:
            return np.zeros(len(self.index), np.float32)
        return cosines(self.index.vectors.values, self.question.vector)

    @cached_property
    def meaning(self) -> Scores:
        """The cosines in standard deviations from their mean, which makes any embedding model comparable."""
        embedded = self.index.embedded.values
        step = 1 + len(embedded) // _SAMPLE | 1  # odd, as questions and replies take turns
        sample = self.cosines[::step][embedded[::step]]
        if not len(sample):
            return np.zeros(len(embedded), np.float32)
        return np.asarray(
            (self.cosines - sample.mean()) * (embedded / np.float32(max(float(sample.std()), _LEAST_SPREAD))),
            np.float32,
        )


def _rarity(uses: NDArray[np.float32], rows: int) -> NDArray[np.float64]:
    return np.log1p((rows - uses - 0.5) / (uses + 0.5), dtype=np.float64)  # as in BM25


def commonness(index: Index, rows: Rows) -> Scores:
    """How much each row is like the user's messages in general, in standard deviations. Small talk is like all."""
    sample = np.flatnonzero(index.embedded.values[:: (step := 1 + len(index) // _SMALL_SAMPLE | 1)]) * step
    if index.vectors is None or len(sample) < _LEAST_SAMPLE:
        return np.zeros(len(rows), np.float32)
    vectors = index.vectors.values[sample]
    centre = quantized(vectors.sum(axis=0, dtype=np.float32, keepdims=True))[0]
    usual = cosines(vectors, centre)
    scores = (cosines(index.vectors.values[rows], centre) - usual.mean()) / max(float(usual.std()), _LEAST_SPREAD)
    return np.asarray(scores.clip(-3, 3) * index.embedded.values[rows], np.float32)


def cosines(vectors: NDArray[np.int8], vector: NDArray[np.int8]) -> Scores:
    """An exact scan. USearch's integer kernel reads a quarter of the bytes that NumPy's floats would."""
    if not len(vectors):
        return np.zeros(0, np.float32)
    products = np.asarray(numkong.cdist(vector[None], vectors, metric="dot", out_dtype="float32"))[0]
    return np.asarray(products / np.float32(unit_length(len(vector)) ** 2), np.float32)
