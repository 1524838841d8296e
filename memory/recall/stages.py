"""The stages of recall. Each scores the candidate rows by one kind of evidence, and the scores are summed.

docs/recall.md has what each adds, and how the weights were chosen.
"""

from collections.abc import Callable, Iterator

import numpy as np

from threadkeep.language.dates import Span
from threadkeep.memory.recall.evidence import Evidence, Scores
from threadkeep.memory.recall.index import Rows
from threadkeep.storage.messages import Trait

Stage = Callable[[Evidence, Rows], Scores]

REACH = 3
# From three messages before to three after. An answer follows its question, so earlier ones count for more.
_WORD_SHARES = np.array([0.3, 0.6, 0.8, 1.0, 0.6, 0.4, 0.2], np.float32)[:, None]
_MEANING_SHARES = np.array([0.05, 0.1, 0.2, 0.0, 0.15, 0.05, 0.0], np.float32)
_AMPLE_LENGTH = 50
_YEAR = 365.2425

W = dict(
    words=3.5,
    near=3.0,
    meaning=0.5,
    nm=1.0,
    episode=1.5,
    speaker=2.5,
    second=0.5,
    mention=0.0,
    said=3.0,
    told=2.0,
    when=1.0,
    name=1.0,
    len=0.7,
    asks=0.7,
    first=1.0,
    after=7.0,
)


def words(evidence: Evidence, rows: Rows) -> Scores:
    """The question's words, the rare ones weighing most."""
    return W["words"] * evidence.words[rows]


def meaning(evidence: Evidence, rows: Rows) -> Scores:
    return W["meaning"] * evidence.meaning[rows]


def neighbours(evidence: Evidence, rows: Rows) -> Scores:
    """A message shares in the meaning of those around it, and in the question's words that only they have."""
    around = evidence.index.around(rows, REACH)
    scores = W["nm"] * _MEANING_SHARES @ evidence.meaning[around]
    for term in np.flatnonzero(evidence.weights).tolist():
        strengths = evidence.strengths(term)[around]
        scores += W["near"] * evidence.weights[term] * ((_WORD_SHARES * strengths).max(axis=0) - strengths[REACH])
    return scores  # type: ignore[no-any-return]


def episode(evidence: Evidence, rows: Rows) -> Scores:
    """A message shares in how much its stretch of conversation dwells on the question's words."""
    episodes = evidence.index.episode.values
    scores = np.zeros(len(rows), np.float32)
    for (found, strengths), weight in zip(evidence.matches, evidence.weights, strict=True):
        uses = np.bincount(episodes[found], strengths, len(episodes))[episodes[rows]]
        scores += weight * uses / (uses + 1)
    return W["episode"] * scores


def speaker(evidence: Evidence, rows: Rows) -> Scores:
    """The question names who spoke. Of several people, the first is most likely its subject."""
    index, named = evidence.index, evidence.question.speakers
    by_speaker = np.zeros(len(index.speakers) + 1, np.float32)
    by_speaker[list(named)] = W["speaker"] * W["second"]
    by_speaker[list(named[:1])] = W["speaker"]
    return by_speaker[index.speaker.values[rows]]


def dates(evidence: Evidence, rows: Rows) -> Scores:
    """The question names a date: the message was written then or soon after, or says "last Friday" and means it."""
    index = evidence.index
    scores = np.zeros(len(rows), np.float32)
    if not evidence.question.days:
        return scores
    day, told_first, told_last = (column.values[rows] for column in (index.day, index.first_day, index.last_day))
    for first, last in _ranges(evidence.question.days, day):
        written = np.exp(-np.maximum((day - last) / W["after"], (first - day) / 2).clip(0, 50))
        told = (told_first <= last) & (told_last >= first) & (told_last - told_first <= np.maximum(31, last - first))
        scores = np.maximum(scores, W["said"] * np.maximum(written, told) + W["told"] * told)
    return scores


def _ranges(spans: tuple[Span, ...], day: Rows) -> Iterator[tuple[Rows, Rows]]:
    for span in spans[:8]:
        first, last = span.first.toordinal(), span.last.toordinal()
        # A date without a year is taken in the year that puts it nearest to each message.
        shift = np.rint(np.rint((day - (first + last) / 2) / _YEAR) * _YEAR * span.any_year).astype(np.intp)
        yield first + shift, last + shift


def kind_of_answer(evidence: Evidence, rows: Rows) -> Scores:
    """ "When" wants a message that tells a time; "who", "where" and "which" want one that names something."""
    index, question = evidence.index, evidence.question
    tells_time = index.first_day.values[rows] > 0
    names = index.traits.values[rows] & Trait.NAMES_SOMETHING.value > 0
    return (
        np.float32(W["when"] * question.wants_time) * tells_time + np.float32(W["name"] * question.wants_name) * names
    )


def substance(evidence: Evidence, rows: Rows) -> Scores:
    """News is more often in a message that says a lot, or opens a conversation, than in one that asks."""
    index = evidence.index
    length = np.log1p(index.length.values[rows].clip(max=_AMPLE_LENGTH), dtype=np.float32)
    asks = index.traits.values[rows] & Trait.ASKS.value > 0
    opens = (index.episode.values[rows] == rows) & (index.after.values[rows] > 0)
    return (W["len"] * length - W["asks"] * asks + W["first"] * opens).astype(np.float32)  # type: ignore[no-any-return]


QUICK: tuple[Stage, ...] = words, meaning, speaker, dates  # cheap enough for every row: they choose the candidates
ALL: tuple[Stage, ...] = words, meaning, neighbours, episode, speaker, dates, kind_of_answer, substance
