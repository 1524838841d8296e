"""Numbers in words as digits: "two hundred and five", "dreiundzwanzig", "三万五", "1.5 million"."""

import re
from dataclasses import dataclass, field
from functools import cache

from threadkeep.language.catalog import languages
from threadkeep.language.phrases import EDGE
from threadkeep.language.spelling import spellings

_JOINER, _POINT = -1, -2


@dataclass(frozen=True)
class _Numerals:
    values: dict[str, int]
    scales: frozenset[int]
    joins_after: int  # the smallest number that "and" may continue
    units_first: bool  # "three and twenty"
    drops_last_scale: bool  # 三万五 is 35,000
    word: re.Pattern[str]
    run: re.Pattern[str]


@cache
def _numerals(language: str) -> _Numerals:
    data = languages()[language]["numerals"]
    listed = [*data["small"].items(), *data["scales"].items(), (_JOINER, data["joiner"]), (_POINT, data["point"])]
    values = {
        form: int(value) for value, words in listed for word in words.split() for form in spellings(word, language)
    }
    by_length = sorted(values, key=len, reverse=True)
    number = "|".join(word for word in by_length if values[word] >= 0)
    link = "|".join(word for word in by_length if values[word] < 0)
    piece = rf"(?:{number}|(?<![\d.,])\d+(?:[.,]\d+)*)"
    return _Numerals(
        values=values,
        scales=frozenset(map(int, data["scales"])),
        joins_after=data.get("joins_after", 0),
        units_first=data.get("units_first", False),
        drops_last_scale=data.get("drops_last_scale", False),
        word=re.compile(rf"{'|'.join(by_length)}|\d+(?:[.,]\d+)*", re.ASCII),
        run=re.compile(
            rf"{EDGE}{piece}(?:(?: |(?<=[a-z])-(?=[a-z]))?(?:(?:{link}) ?)?{piece}){{0,40}}{EDGE}", re.ASCII
        ),
    )


@dataclass
class _Number:
    """A number being read. `terms` add up to it."""

    numerals: _Numerals
    terms: list[int] = field(default_factory=list)
    last: int = 0
    before_last: int = 0

    def take(self, value: int, *, is_scale: bool, joined: bool) -> bool:
        """Add a word, unless it must begin another number."""
        if self.terms and not self._continues(value, is_scale, joined):
            return False
        if is_scale:
            smaller = [term for term in self.terms if term < value]
            self.terms = [*self.terms[: len(self.terms) - len(smaller)], (sum(smaller) if smaller else 1) * value]
        else:
            self.terms.append(value)
        self.before_last, self.last = self.last, value
        return True

    def _continues(self, value: int, is_scale: bool, joined: bool) -> bool:
        total = sum(self.terms)
        if joined and self.numerals.units_first and 0 < total % 100 < 10:
            return value in range(20, 100, 10)
        if joined and self.last < self.numerals.joins_after:
            return False
        return is_scale or (total > 0 and total % 10 ** len(str(value)) == 0)

    def digits(self) -> str:
        total = sum(self.terms)
        if self.numerals.drops_last_scale and self.before_last in self.numerals.scales and self.last < 10:
            total += self.last * (self.before_last // 10 - 1)
        return str(total)


def in_digits(plain_text: str, language: str) -> str:
    """The text with each number in words written in digits."""
    numerals = _numerals(language)
    return numerals.run.sub(lambda run: _read_run(run[0], numerals), plain_text)


def _read_run(run: str, numerals: _Numerals) -> str:
    words: list[str] = numerals.word.findall(run)
    if not any(word in numerals.values and numerals.values[word] != _JOINER for word in words):
        return run
    point = next((at for at, word in enumerate(words) if numerals.values.get(word) == _POINT), None)
    if point is None and all(word in numerals.values or (word.isdigit() and len(word) < 16) for word in words):
        return _read_whole(words, numerals)
    exponent = 0
    while (scale := numerals.values.get(words[-1], 0)) in numerals.scales and len(words) > 1:
        exponent += len(str(scale)) - 1
        words.pop()
    suffix = f"e{exponent}" if exponent else ""
    if len(words) == 1:
        return words[0] + suffix
    if point is None or not all(word in numerals.values or (word.isdigit() and len(word) < 16) for word in words):
        return run
    decimals = _read_whole(words[point + 1 :], numerals).replace(" ", "")
    padding = "0" * (len(decimals) == 3)  # so that it cannot be taken for a group of thousands
    return f"{_read_whole(words[:point], numerals)}.{decimals}{padding}{suffix}"


def _read_whole(words: list[str], numerals: _Numerals) -> str:
    pieces: list[str] = []
    number, link = _Number(numerals), ""
    for word in words:
        value = numerals.values[word] if word in numerals.values else int(word)
        if value < 0:
            link = word
            continue
        is_scale = word in numerals.values and value in numerals.scales
        if not number.take(value, is_scale=is_scale, joined=bool(link)):
            pieces += [number.digits(), link]
            number = _Number(numerals)
            number.take(value, is_scale=is_scale, joined=False)
        link = ""
    return " ".join(filter(None, [*pieces, number.digits()]))
