"""The days that a text speaks of."""

import re
from calendar import monthrange
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import date, timedelta

from threadkeep.language.calculator.numerals import in_digits
from threadkeep.language.catalog import DEFAULT_LANGUAGE, languages
from threadkeep.language.detect import opening_language
from threadkeep.language.phrases import WORD_START, Found, phrases, vocabulary, word_set
from threadkeep.language.spelling import plain, tokens
from threadkeep.language.words import is_han

_NUMERIC = re.compile(r"[0-9](?:[./-][0-9]|[0-9]{3})")
_WORD = re.compile(r"(?<![a-z])[a-z]|(?<![0-9])[0-9]")  # where one begins
_LEAD = 28  # the most characters of a date before its cue: "the beginning of this coming week"
_SHORT_TEXT = 120
_NEARBY = 40  # characters of context that are looked at around a date
_LEAP_YEAR_GAP = 8
_DAYS = {"day": 1, "week": 7, "weekend": 7, "fortnight": 14, "month": 30, "year": 365}


@dataclass(frozen=True)
class Span:
    first: date
    last: date
    any_year: bool = False  # no year was given, so the same days of another year may be meant

    def includes(self, day: date) -> bool:
        if not self.any_year:
            return self.first <= day <= self.last
        first, last, given = ((each.month, each.day) for each in (self.first, self.last, day))
        return first <= given <= last if self.first.year == self.last.year else given >= first or given <= last


@dataclass(frozen=True)
class _Mention:
    """A date as it was matched, and what it is read against."""

    found: Found
    language: str
    today: date

    def word(self, part: str, table: str | None = None) -> str | None:
        text = self.found.part(part)
        return vocabulary(self.language, "dates", table or part).meaning(text) if text else None

    def number(self, part: str, table: str | None = None) -> int | None:
        text = self.found.part(part)
        if not text:
            return None
        return int(text if text.isdigit() else self.word(part, table) or self._digits(text))

    def _digits(self, text: str) -> str:
        return "".join(filter(str.isdigit, in_digits(text, self.language)))


def spans_mentioned(text: str, today: date) -> list[Span]:
    """Each date or period in the text, in order. Relative ones are counted from `today`."""
    simple = plain(text)
    spans: list[Span] = []
    words = set(tokens(simple))
    for language in _languages_to_try(text, simple, words):
        spans += _joined_ranges(_read_all(" ".join(simple.split()), words, language, today))
    return list(dict.fromkeys(spans))


def _languages_to_try(text: str, simple: str, words: set[str]) -> list[str]:
    cued = [language for language in languages() if not word_set(language, "dates", "cues").isdisjoint(words)]
    has_digits = _NUMERIC.search(simple) is not None
    if not has_digits and cued in ([], [DEFAULT_LANGUAGE]):
        return cued
    # Languages share words ("August") and disagree on 03/04/2023, so one of them must decide.
    spoken = opening_language(text)
    if spoken is None:
        return cued[-1:] or [DEFAULT_LANGUAGE]
    if spoken in cued or not cued:
        return [spoken]
    return cued[:1]


def _possible_starts(simple: str, cues: Iterable[str]) -> list[int]:
    """The words shortly before a cue or a date in digits. The forms are slow, and most of a long text has neither."""
    anchors = [found.start() for found in _NUMERIC.finditer(simple)]
    for cue in cues:
        at = -1
        while (at := simple.find(cue, at + 1)) >= 0:
            if not (simple[at - 1 : at].isalpha() or simple[at + len(cue) : at + len(cue) + 1].isalpha()):
                anchors.append(at)
    return sorted({word.start() for at in anchors for word in _WORD.finditer(simple, max(0, at - _LEAD), at + 1)})


def _read_all(simple: str, words: set[str], language: str, today: date) -> Iterator[tuple[_Mention, Span]]:
    forms, cues = phrases(language, "dates", "forms", WORD_START), word_set(language, "dates", "cues") & words
    is_quick = len(simple) < _SHORT_TEXT or any(map(is_han, cues))
    for found in forms.each(simple) if is_quick else forms.each_at(simple, _possible_starts(simple, cues)):
        mention = _Mention(found, language, today)
        try:
            if found.meaning in _READERS:
                yield mention, _READERS[found.meaning](mention)
        except (ValueError, OverflowError):  # 31 February, or a day outside the calendar
            continue


def _joined_ranges(mentions: Iterator[tuple[_Mention, Span]]) -> list[Span]:
    """Makes one span of "from A to B"."""
    spans: list[Span] = []
    earlier: Found | None = None
    for mention, span in mentions:
        found = mention.found
        joined = None
        if earlier and found.start - earlier.end < _NEARBY:
            before = found.text[max(0, earlier.start - _NEARBY) : earlier.start]
            if phrases(mention.language, "dates", "range").within(f"{before}@{found.text[earlier.end : found.start]}@"):
                joined = _range(spans[-1], span)
        if joined:
            spans[-1] = joined
        else:
            spans.append(span)
        earlier = found
    return spans


def _range(start: Span, end: Span) -> Span | None:
    first, last = start.first, end.last
    wraps = (first.month, first.day) > (last.month, last.day)
    if start.any_year:
        first = _in_year(first, max(1, last.year - wraps))
    elif end.any_year:
        last = _in_year(last, min(date.max.year, first.year + wraps))
    return Span(first, last, start.any_year and end.any_year) if first <= last else None


def _in_year(day: date, year: int) -> date:
    return date(year, day.month, min(day.day, monthrange(year, day.month)[1]))


def _calendar(mention: _Mention) -> Span:
    """A day, month, season or year that is called by its name."""
    today = mention.today
    year, years_on, shift = mention.number("year"), mention.number("years_on", "shift"), mention.number("shift")
    if year is not None:
        return _named_in(mention, year if year > 99 else year + (2000 if year < 70 else 1900))
    if years_on is not None or shift == 0:
        return _named_in(mention, today.year + (years_on or 0))
    step = 1 if shift and shift > 0 else -1
    for candidate in range(today.year, today.year + step * (_LEAP_YEAR_GAP + 1), step):
        try:
            span = _named_in(mention, candidate)
        except ValueError:
            continue
        if shift is None and span.first <= today:
            return replace(span, any_year=True)
        if shift is not None and (span.first > today if shift > 0 else span.last < today):
            return span
    raise ValueError("no year has this day")


def _named_in(mention: _Mention, year: int) -> Span:
    month, day = mention.number("month"), mention.number("day", "ordinal")
    if month is not None and day is not None:
        if month > 12:  # 25/12 where the month usually comes first, or the reverse
            month, day = day, month
        last_day = mention.number("last_day", "ordinal") or day
        return Span(date(year, month, min(day, last_day)), date(year, month, max(day, last_day)))
    if month is not None:
        if not 1 <= month <= 12:
            raise ValueError("no such month")
        span = _months(year, month, 1)
    elif season := mention.number("season"):
        span = _months(year, season, 3)
    else:
        span = _months(year, 1, 12)
    return _narrowed(span, mention)


def _months(year: int, month: int, count: int) -> Span:
    """`count` months from `month`, which may lie outside 1 to 12."""
    first, after = (divmod(year * 12 + month - 1 + step, 12) for step in (0, count))
    return Span(date(first[0], first[1] + 1, 1), date(after[0], after[1] + 1, 1) - timedelta(1))


def _days(start: date, first: int, last: int) -> Span:
    return Span(start + timedelta(first), start + timedelta(last))


def _narrowed(span: Span, mention: _Mention) -> Span:
    """The part of a period that is meant by "early", "the second week of" or "the last weekend of"."""
    length = (span.last - span.first).days + 1
    if nth := mention.number("nth", "ordinal"):
        start = length - 7 if nth < 0 else min(7 * (nth - 1), length - 1)
        if mention.word("unit") == "weekend":
            saturday = start + (5 - span.first.weekday() - start) % 7
            return _days(span.first, saturday, saturday + 1)
        return _days(span.first, start, min(start + 7, length) - 1)
    third = mention.number("third")
    if third is None:
        return span
    if length >= 365:
        return _months(span.first.year, 4 * third + 1, 4)
    size = round(length / 3)
    return _days(span.first, third * size, length - 1 if third == 2 else (third + 1) * size - 1)


def _period_at(today: date, unit: str | None, shift: int) -> Span:
    """The calendar's day, week, weekend, month or year that lies `shift` of them from today."""
    if unit == "year":
        return _months(today.year + shift, 1, 12)
    if unit == "month":
        return _months(today.year, today.month + shift, 1)
    if unit == "day":
        return _days(today, shift, shift)
    monday = shift * _DAYS[unit or "week"] - today.weekday()
    return _days(today, monday + (5 if unit == "weekend" else 0), monday + 6)


def _period(mention: _Mention) -> Span:
    span = _period_at(mention.today, mention.word("unit"), mention.number("shift") or 0)
    weekday = mention.number("weekday")
    return _narrowed(span, mention) if weekday is None else _days(span.first, weekday, weekday)


def _named_day(mention: _Mention) -> Span:
    return _period_at(mention.today, "day", mention.number("named_day") or 0)


def _weekday(mention: _Mention) -> Span:
    """A weekday or the weekend: the latest one, unless the words point ahead."""
    weekday, shift, found = mention.number("weekday"), mention.number("shift"), mention.found
    ahead = ((5 if weekday is None else weekday) - mention.today.weekday()) % 7
    if shift is None:
        nearby = found.text[max(0, found.start - _NEARBY) : found.end + _NEARBY]
        offset = ahead if phrases(mention.language, "dates", "future").within(nearby) else -(-ahead % 7)
    elif shift == 0:
        offset = (5 if weekday is None else weekday) - mention.today.weekday()
    else:
        offset = (ahead or 7) + 7 * (shift - 1) if shift > 0 else ahead + 7 * shift
    return _days(mention.today, offset, offset + (weekday is None))


def _counts(mention: _Mention) -> tuple[int, int]:
    if vague := mention.word("count", "vague_count"):
        least, _, most = vague.partition("-")
        return int(least), int(most)
    count = mention.number("count") or 1
    return count, count


def _distant(mention: _Mention, direction: int) -> Span:
    unit = mention.word("unit") or "day"
    low, high = sorted(direction * count for count in _counts(mention))
    if unit in ("week", "fortnight"):  # "two weeks ago" is seldom meant to the day
        return _days(mention.today, low * _DAYS[unit] - 3, high * _DAYS[unit] + 3)
    return Span(_period_at(mention.today, unit, low).first, _period_at(mention.today, unit, high).last)


def _recent(mention: _Mention) -> Span:
    return _days(mention.today, -_counts(mention)[1] * _DAYS[mention.word("unit") or "day"], 0)


_READERS: dict[str, Callable[[_Mention], Span]] = {
    "calendar": _calendar,
    "period": _period,
    "named_day": _named_day,
    "weekday": _weekday,
    "ago": lambda mention: _distant(mention, -1),
    "ahead": lambda mention: _distant(mention, 1),
    "recent": _recent,
    "year": _calendar,
}
