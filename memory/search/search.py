"""A search, from the query to the rows that have something to do with it. It knows no database."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from threadkeep.language.catalog import DEFAULT_LANGUAGE, languages
from threadkeep.language.requests.operators import read_condition
from threadkeep.memory.search import stages
from threadkeep.memory.search.evidence import Evidence, Scores, cosines
from threadkeep.memory.search.filters import Mask, Texts, meeting
from threadkeep.memory.search.index import Index, Rows
from threadkeep.memory.search.question import Question, read_question
from threadkeep.memory.search.ranking import NEAR, rank
from threadkeep.models.embedding.embedder import Embedder
from threadkeep.storage.messages import Trait

_LEAST_SIMILARITY = 0.15
_LEAST_KEYWORD_SIMILARITY = 0.22  # a word or two are a little near to anything


@dataclass(frozen=True)
class Match:
    key: int
    score: float
    similarity: float  # 0 is as near as an unrelated sentence, 1 is the same meaning
    strengths: tuple[float, ...]  # how well it has each of the question's terms
    coverage: float = 0.0  # the share of those terms that it has, the rare ones weighing most
    is_wish: bool = False  # it is an instruction or a preference


@dataclass(frozen=True)
class Result:
    question: Question
    matches: list[Match]
    strict: bool  # the query had operators, and every match meets them


def search(
    index: Index,
    embedder: Embedder | None,
    texts: Texts,
    query: str,
    allowed: Mask,
    k: int,
    earlier: str = "",
    pipeline: Sequence[stages.Stage] = stages.ALL,
    related_only: bool = True,
) -> Result:
    condition = read_condition(query)
    question = read_question(index, condition.wanted() if condition else query, earlier)
    if embedder and embedder.reads(question.language) and index.vectors is not None and question.meaning.strip():
        question = replace(question, vector=embedder.query(question.meaning))
    evidence = Evidence(index, question)
    rows, scores = rank(evidence, allowed & meeting(condition, index, texts) if condition else allowed, k, pipeline)
    similarity = _similarity(evidence, embedder, rows)
    kept = (
        np.arange(len(rows)) if condition or not related_only else np.flatnonzero(_related(evidence, rows, similarity))
    )
    kept = kept[:k]
    rows = rows[kept]
    strengths = np.array([evidence.strengths(term)[rows] for term in range(len(question.terms))], np.float32)
    strengths = strengths.reshape(len(question.terms), len(rows)).T
    columns = index.key.values[rows], scores[kept], similarity[kept], strengths, strengths @ evidence.shares
    wishes = index.has(Trait.INSTRUCTS | Trait.PREFERS, rows)
    matches = [
        Match(key, score, near, tuple(of_terms), coverage, is_wish)
        for key, score, near, of_terms, coverage, is_wish in zip(*(c.tolist() for c in (*columns, wishes)), strict=True)
    ]
    return Result(question, matches, strict=condition is not None)


def _related(evidence: Evidence, rows: Rows, similarity: Scores) -> Mask:
    """Every row has a score, but one that shares neither words, meaning nor date with the query is no hit."""
    reach = NEAR if evidence.question.asks else 0  # a question's answer may stand beside its words
    near_a_word = evidence.words[evidence.index.around(rows, reach)].any(axis=0)
    least = _LEAST_SIMILARITY if evidence.question.asks else _LEAST_KEYWORD_SIMILARITY
    on_the_day = stages.dates(evidence, rows) > 1
    only_a_name = {term.word for term in evidence.question.terms} <= set(evidence.question.names)
    by_them = (stages.speaker(evidence, rows) > 0) & only_a_name
    wished = stages.wishes(evidence, rows) > 0
    return (wished & (similarity >= least / 2)) | near_a_word | on_the_day | by_them | (similarity >= least)


def _similarity(evidence: Evidence, embedder: Embedder | None, rows: Rows) -> Scores:
    question = evidence.question
    if embedder is None or question.vector is None:
        return np.zeros(len(rows), np.float32)
    return above_chance(evidence.cosines[rows], embedder, question.vector, question.language)


def above_chance(found: Scores, embedder: Embedder, vector: NDArray[np.int8], language: str | None) -> Scores:
    """Some models find any two sentences alike. This puts an unrelated one at 0 for all of them."""
    chance = min(0.95, float(cosines(_unrelated(embedder, language), vector).mean()) + embedder.looseness)
    return (found - chance) / (1 - chance)


@lru_cache(maxsize=32)
def _unrelated(embedder: Embedder, language: str | None) -> NDArray[np.int8]:
    return embedder.documents(languages()[language or DEFAULT_LANGUAGE]["search"]["unrelated"])
