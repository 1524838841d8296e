"""The stages of recall. Each scores the candidate rows by one kind of evidence, and the scores are summed.

docs/recall.md has what each adds, and how the weights were chosen.
"""

from collections.abc import Callable, Iterator

import numpy as np

from threadkeep.language.dates import Span
from threadkeep.memory.search.evidence import Evidence, Scores, commonness
from threadkeep.memory.search.index import Rows
from threadkeep.storage.messages import Trait

Stage = Callable[[Evidence, Rows], Scores]

REACH = 8
# What a message gets of a word that only a neighbour has, from eight before it to eight after. An answer follows
# its question, so earlier ones count for more.
_WORD_SHARES = np.array([*[0.4] * 5, 0.6, 0.75, 0.9, 1.0, 0.75, 0.6, 0.5, *[0.4] * 5], np.float32)[:, None]
_MEANING_SHARES = np.array([0.04, 0.07, 0.14, 0.0, 0.11, 0.04], np.float32)  # from three before to two after
_AMPLE_LENGTH = 50
_DAYS_TOLD_AFTER, _DAYS_TOLD_BEFORE = 7, 2
_FEW_DAYS = 7  # of so short a period, its own days are meant rather than the days after
_YEAR = 365.2425

_FRAGMENT = 8  # distinct words; so short a message may need those around it
_LEAST_MEANING = -1.5  # where most rows are on the subject, one below their mean may still answer
_USUAL_DEPTH = 20
_MOST_WISHES = 3  # of each kind

# The weights. A message with the one word that a question asks for scores _WORDS.
_WORDS = 3.5
_KEYWORDS = 10.0
_FULLEST = 1.25
_MEANING = 0.6
_NEIGHBOURS_WORDS = 3.25
_ANSWERING = 0.2
_FOLLOWED = 5.0
_SPEAKER = 2.5
_DATE = 2.5
_DATE_TOLD = 2.0
_ON_THE_DAY = 2.0
_LENGTH = 0.7
_ASKING = 0.7
_OPENING = 1.0
_PERSONAL = 0.5
_COMMON = 0.2
_USUAL_SUBSTANCE = 2.5
# Where a text stands alone: its meaning counts for more, and what is around it and its manner for less.
_MEANING_ALONE = 0.4
_SURROUNDINGS_ALONE = 0.2
_MANNER_ALONE = 0.2
_REPLY = 4.0
_REPLY_WORDS = 0.6
_REPLY_MEANING = 0.12
_BARE_QUESTION = 6.0
_LATE = 1.0
_WISH = 7.0
_HEADING = 2.0
_PASSAGE_WORDS = 3.0
_ONLY_POINTS = 6.0
_NAMED_DOCUMENT = 12.0


def words(evidence: Evidence, rows: Rows) -> Scores:
    """The question's words, the rare ones weighing most. Who types bare keywords wants just those."""
    scores = evidence.words[rows]
    if not evidence.question.asks:
        return _KEYWORDS * scores * evidence.focus(rows)
    stands_out = (scores >= evidence.fullest) & ~evidence.index.has(Trait.ASKS | Trait.ONLY_ASKS, rows)
    stands_out &= ~evidence.index.is_from("assistant", rows)
    return _WORDS * scores * evidence.focus(rows) + np.float32(_FULLEST) * stands_out


def meaning(evidence: Evidence, rows: Rows) -> Scores:
    weights = _MEANING + _MEANING_ALONE * evidence.index.alone.values[rows].astype(np.float32)
    return np.asarray(weights * evidence.meaning[rows].clip(_LEAST_MEANING), np.float32)


def _own(evidence: Evidence, rows: Rows) -> Scores:
    by_words = _WORDS * evidence.words[rows] * evidence.focus(rows)
    return np.asarray(by_words + _MEANING * evidence.meaning[rows], np.float32)


def _unless_alone(evidence: Evidence, rows: Rows, share: float) -> Scores:
    return np.where(evidence.index.alone.values[rows], np.float32(share), np.float32(1))


def neighbours(evidence: Evidence, rows: Rows) -> Scores:
    """A message shares in the words and the meaning of those around it, most of all of a question that it answers."""
    index = evidence.index
    around = index.around(rows, REACH)
    shares = _WORD_SHARES * evidence.focus(around)
    scores = _MEANING_SHARES @ evidence.meaning[around[REACH - 3 : REACH + 3]]
    for term in np.flatnonzero(evidence.weights).tolist():
        shared = shares * evidence.strengths(term)[around]
        scores += _NEIGHBOURS_WORDS * evidence.weights[term] * (shared.max(axis=0) - shared[REACH])
    before = around[REACH - 1]
    answers = evidence.index.has(Trait.ASKS, before) & (index.speaker.values[before] != index.speaker.values[rows])
    scores += _ANSWERING * answers * _own(evidence, before)
    after = around[REACH + 1]
    of_reply = _REPLY_WORDS * evidence.words[after] * evidence.focus(after) + _REPLY_MEANING * evidence.meaning[after]
    of_reply *= index.is_from("user", rows) & index.is_from("assistant", after)
    is_short_answer = answers & (index.length.values[rows] <= _FRAGMENT) & index.is_from("user", rows)
    share = np.where(is_short_answer, 1, _unless_alone(evidence, rows, _SURROUNDINGS_ALONE))
    return np.asarray(share * scores + of_reply, np.float32)


def first_hand(evidence: Evidence, rows: Rows) -> Scores:
    """What the user told comes before what they asked and what the assistant replied, unless that is asked for."""
    index = evidence.index
    scores = -_BARE_QUESTION * (index.has(Trait.ONLY_ASKS, rows) & index.alone.values[rows] & evidence.question.asks)
    scope = evidence.question.scope
    behind = 0 if scope.reply or scope.summary else _REPLY  # a summary is of what both sides said
    scores -= behind * (index.is_from("assistant", rows) | index.is_from("tool", rows))
    return np.asarray(scores, np.float32)


def openings(evidence: Evidence, rows: Rows) -> Scores:
    """An overview needs each subject where it was brought up. Late in a conversation, people go over it again."""
    if not evidence.question.scope.overview:
        return np.zeros(len(rows), np.float32)
    lateness = np.log1p(evidence.index.depth.values[rows], dtype=np.float32) - np.float32(np.log1p(_USUAL_DEPTH))
    return np.asarray(-_LATE * lateness * ~evidence.index.is_from("document", rows), np.float32)


def wishes(evidence: Evidence, rows: Rows) -> Scores:
    """The nearest standing instructions and preferences bear on a request, though it never names them."""
    scores = np.zeros(len(rows), np.float32)
    if evidence.question.scope.advice:
        for trait in (Trait.INSTRUCTS, Trait.PREFERS):
            places = np.flatnonzero(evidence.index.has(trait, rows) & evidence.index.alone.values[rows])
            scores[places[np.argsort(-_own(evidence, rows[places]))[:_MOST_WISHES]]] = _WISH
    return scores


def passages(evidence: Evidence, rows: Rows) -> Scores:
    """A passage counts for more under a heading that the question matches, and in a document that it names."""
    index = evidence.index
    if not index.documents:
        return np.zeros(len(rows), np.float32)
    weight, count = np.zeros((2, len(rows)), np.float32)
    for term, of_term in zip(evidence.question.terms, evidence.weights, strict=True):
        in_heading = np.isin(rows, evidence.match(index.headings, term.word)[0])
        weight, count = weight + of_term * in_heading, count + in_heading
    scores = _HEADING * weight * np.sqrt((count / index.heading_length.values[rows].clip(1)).clip(max=1))
    scores += _PASSAGE_WORDS * index.is_from("document", rows) * evidence.words[rows] * evidence.focus(rows)
    scores += _NAMED_DOCUMENT * np.isin(index.thread.values[rows], evidence.question.documents)
    return np.asarray(scores - _ONLY_POINTS * index.has(Trait.ONLY_POINTS, rows), np.float32)


def follow_up(evidence: Evidence, rows: Rows) -> Scores:
    """A follow-up stays in the stretches of conversation that have the words of what it follows."""
    matches = zip(evidence.matches, evidence.question.terms, strict=True)
    followed = [found for (found, _), term in matches if term.followed]
    if not followed:
        return np.zeros(len(rows), np.float32)
    episode = evidence.index.episode.values
    on_subject = np.mean([np.isin(episode[rows], episode[found]) for found in followed], axis=0)
    weights = _FOLLOWED * (1 + evidence.index.is_from("document", rows))  # as a passage's words count twice
    return np.asarray(weights * on_subject, np.float32)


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
        then = (first <= day) & (day <= last) & (told_first == 0) & (last - first < _FEW_DAYS)
        scores = np.maximum(scores, _DATE * np.maximum(written, told) + _DATE_TOLD * told + _ON_THE_DAY * then)
    return scores


def _ranges(spans: tuple[Span, ...], day: Rows) -> Iterator[tuple[Rows, Rows]]:
    for span in spans[:8]:
        first, last = span.first.toordinal(), span.last.toordinal()
        # A date without a year is taken in the year that puts it nearest to each message.
        shift = np.rint(np.rint((day - (first + last) / 2) / _YEAR) * _YEAR * span.any_year).astype(np.intp)
        yield first + shift, last + shift


def substance(evidence: Evidence, rows: Rows) -> Scores:
    """News is in long, personal and opening messages, more than in small talk or questions."""
    index = evidence.index
    scores = _LENGTH * np.log1p(index.length.values[rows].clip(max=_AMPLE_LENGTH), dtype=np.float32)
    opens = (index.episode.values[rows] == rows) & (index.after.values[rows] > 0)
    scores += _OPENING * (opens & ~index.has(Trait.ONLY_ASKS, rows) & ~index.is_from("document", rows))
    scores += _PERSONAL * index.has(Trait.ABOUT_WRITER, rows) + _PERSONAL * index.has(Trait.NAMES_SOMETHING, rows)
    scores -= _ASKING * evidence.index.has(Trait.ASKS, rows) + _COMMON * commonness(index, rows)
    return np.asarray(
        (scores - _USUAL_SUBSTANCE) * _unless_alone(evidence, rows, _MANNER_ALONE) + _USUAL_SUBSTANCE, np.float32
    )


# Cheap enough for every row: they choose the candidates.
QUICK: tuple[Stage, ...] = words, meaning, speaker, dates, first_hand, openings, wishes, passages
ALL: tuple[Stage, ...] = *QUICK, neighbours, substance, follow_up
