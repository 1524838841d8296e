"""The stages of recall. Each scores the candidate rows by one kind of evidence, and the scores are summed.

docs/recall.md has what each adds, and how the weights were chosen.
"""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray

from threadkeep.language.dates import Span
from threadkeep.memory.recall.evidence import Evidence, Scores, commonness
from threadkeep.memory.recall.index import Rows
from threadkeep.storage.messages import Trait

Stage = Callable[[Evidence, Rows], Scores]

REACH = 8
# What a message gets of a word that only a neighbour has, from eight before it to eight after. An answer follows
# its question, so earlier ones count for more.
_WORD_SHARES = np.array([*[0.4] * 5, 0.6, 0.75, 0.9, 1.0, 0.75, 0.6, 0.5, *[0.4] * 5], np.float32)[:, None]
_MEANING_SHARES = np.array([0.03, 0.06, 0.12, 0.0, 0.09, 0.03], np.float32)  # from three before to two after
_AMPLE_LENGTH = 50
_DAYS_TOLD_AFTER, _DAYS_TOLD_BEFORE = 7, 2
_YEAR = 365.2425

# The weights. A message with the one word that a question asks for scores _WORDS.
_WORDS = 3.5
_NEIGHBOURS_WORDS = 3.0
_MEANING = 0.5
_EPISODE = 0.3
_SPEAKER = 2.5
_DATE = 2.5
_DATE_TOLD = 2.0
_RIGHT_KIND = 1.5
_LENGTH = 0.7
_ASKING = 0.7
_OPENING = 1.0
_ANSWERING = 0.15
_PERSONAL = 0.5
_COMMON = 0.2
_KEYWORDS = 10.0
_FULLEST = 1.5
_FOLLOWED = 5.0


def words(evidence: Evidence, rows: Rows) -> Scores:
    """The question's words, the rare ones weighing most. Who types bare keywords wants just those."""
    scores = evidence.words[rows]
    if not evidence.question.asks:
        return _KEYWORDS * scores
    stands_out = (scores >= evidence.fullest) & ~_has(evidence, rows, Trait.ASKS)
    return _WORDS * scores + np.float32(_FULLEST) * stands_out


def meaning(evidence: Evidence, rows: Rows) -> Scores:
    return _MEANING * evidence.meaning[rows]


def _own(evidence: Evidence, rows: Rows) -> Scores:
    return _WORDS * evidence.words[rows] + meaning(evidence, rows)


def neighbours(evidence: Evidence, rows: Rows) -> Scores:
    """A message shares in the words and the meaning of those around it, most of all of a question that it answers."""
    index = evidence.index
    around = index.around(rows, REACH)
    scores = _MEANING_SHARES @ evidence.meaning[around[REACH - 3 : REACH + 3]]
    for term in np.flatnonzero(evidence.weights).tolist():
        strengths = evidence.strengths(term)[around]
        scores += (
            _NEIGHBOURS_WORDS * evidence.weights[term] * ((_WORD_SHARES * strengths).max(axis=0) - strengths[REACH])
        )
    before = around[REACH - 1]
    answers = _has(evidence, before, Trait.ASKS) & (index.speaker.values[before] != index.speaker.values[rows])
    return np.asarray(scores + _ANSWERING * answers * _own(evidence, before), np.float32)


def episode(evidence: Evidence, rows: Rows) -> Scores:
    """A message shares in the best match of its stretch of conversation. A follow-up stays with its subject."""
    of_all = evidence.index.episode.values
    episodes, of_row = np.unique(of_all[rows], return_inverse=True)
    best = np.zeros(len(episodes), np.float32)
    np.maximum.at(best, of_row, _own(evidence, rows))
    followed = [
        found for (found, _), term in zip(evidence.matches, evidence.question.terms, strict=True) if term.followed
    ]
    on_subject = sum(np.isin(episodes, of_all[found]) for found in followed) / max(len(followed), 1)
    return (_EPISODE * best + _FOLLOWED * on_subject)[of_row].astype(np.float32)


def speaker(evidence: Evidence, rows: Rows) -> Scores:
    """The question names who spoke. Of several people, the first is most likely its subject."""
    index, named = evidence.index, evidence.question.speakers
    by_speaker = np.zeros(len(index.speakers) + 1, np.float32)
    by_speaker[list(named)] = _SPEAKER / 2
    by_speaker[list(named[:1])] = _SPEAKER
    return by_speaker[index.speaker.values[rows]]


def dates(evidence: Evidence, rows: Rows) -> Scores:
    """The question names a date: the message was written then or soon after, or says "last Friday" and means it."""
    index = evidence.index
    scores = np.zeros(len(rows), np.float32)
    if not evidence.question.days:
        return scores
    day, told_first, told_last = (column.values[rows] for column in (index.day, index.first_day, index.last_day))
    for first, last in _ranges(evidence.question.days, day):
        written = np.exp(-np.maximum((day - last) / _DAYS_TOLD_AFTER, (first - day) / _DAYS_TOLD_BEFORE).clip(0, 50))
        told = (told_first <= last) & (told_last >= first) & (told_last - told_first <= np.maximum(31, last - first))
        scores = np.maximum(scores, _DATE * np.maximum(written, told) + _DATE_TOLD * told)
    return scores


def _ranges(spans: tuple[Span, ...], day: Rows) -> Iterator[tuple[Rows, Rows]]:
    for span in spans[:8]:
        first, last = span.first.toordinal(), span.last.toordinal()
        # A date without a year is taken in the year that puts it nearest to each message.
        shift = np.rint(np.rint((day - (first + last) / 2) / _YEAR) * _YEAR * span.any_year).astype(np.intp)
        yield first + shift, last + shift


def kind_of_answer(evidence: Evidence, rows: Rows) -> Scores:
    """A question for a time wants a message that tells one; who, where and which want one that names something."""
    question = evidence.question
    tells_time = question.wants_time & (evidence.index.first_day.values[rows] > 0)
    tells_name = question.wants_name & _has(evidence, rows, Trait.NAMES_SOMETHING)
    return (_RIGHT_KIND * tells_time + _RIGHT_KIND * tells_name).astype(np.float32)


def substance(evidence: Evidence, rows: Rows) -> Scores:
    """News is in long, personal and opening messages, more than in small talk or questions."""
    index = evidence.index
    scores = _LENGTH * np.log1p(index.length.values[rows].clip(max=_AMPLE_LENGTH), dtype=np.float32)
    scores += _OPENING * ((index.episode.values[rows] == rows) & (index.after.values[rows] > 0))
    scores += _PERSONAL * _has(evidence, rows, Trait.ABOUT_WRITER) + _PERSONAL * _has(
        evidence, rows, Trait.NAMES_SOMETHING
    )
    scores -= _ASKING * _has(evidence, rows, Trait.ASKS) + _COMMON * commonness(index, rows)
    return np.asarray(scores, np.float32)


def _has(evidence: Evidence, rows: Rows, trait: Trait) -> NDArray[np.bool_]:
    return evidence.index.traits.values[rows] & trait.value > 0


QUICK: tuple[Stage, ...] = words, meaning, speaker, dates  # cheap enough for every row: they choose the candidates
ALL: tuple[Stage, ...] = words, meaning, neighbours, episode, speaker, dates, kind_of_answer, substance
