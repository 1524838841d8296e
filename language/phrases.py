"""The patterns of the data files, compiled when first used.

An entry of a data file is a regular expression a line, or a table of such entries whose keys say what they mean.
`{name}` stands for the entry `name` of the same section, `[terms]` or `[dates]`; `{part=name}` also captures it as
`part`. Patterns are written with accents but match `spelling.plain` text, and never half a word.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from itertools import count

from threadkeep.language.catalog import languages
from threadkeep.language.spelling import plain, spellings

EDGE = r"(?!(?<=[a-z])[a-z])(?!(?<=\d)\d)"
WORD_START = r"(?=[^ ,.!?'])" + EDGE  # halves the work of a search for phrases that begin with a word
_REFERENCE = re.compile(r"\{(?:([a-z_]+)=)?([a-z_]+)\}")
_PART = re.compile(r"\(\?P<([a-z_]+)>")
_BARE_GROUP = re.compile(r"(\\.|\[[^\]]*\])|\((?!\?)")  # the first group is what merely contains a bracket
_NOT_ASCII = re.compile(r"[^\x00-\x7f]")
_SYNTAX = re.compile(r"\\.|\[[^\]]*\]|[()|]")

Entry = str | Mapping[str, str]


@dataclass(frozen=True)
class Found:
    """A match: the table key of the line that matched, where it stands, and where its parts stand."""

    meaning: str
    start: int
    end: int
    places: Mapping[str, tuple[int, int]]
    text: str

    def part(self, name: str, written: str | None = None) -> str:
        """A captured part, or "". Given the text as written, the part is cut from that."""
        start, end = self.places.get(name, (0, 0))
        return (self.text if written is None else written)[start:end]


class Phrases:
    """All the lines of one entry as one expression. The first line that matches wins."""

    def __init__(self, lines: list[tuple[str, str]], start: str = EDGE) -> None:
        numbers = count()
        sources = [
            _PART.sub(lambda part: f"(?P<{part[1]}__{next(numbers)}>", source) + f"(?P<line{index}>)"
            for index, (_, source) in enumerate(lines)
        ]
        self._pattern = re.compile(f"{start}(?:{'|'.join(sources) or '(?!)'}){EDGE}", re.ASCII)
        self._lines: dict[int | None, tuple[str, list[tuple[str, int]]]] = {}
        parts: list[tuple[str, int]] = []
        for name, group in sorted(self._pattern.groupindex.items(), key=lambda item: item[1]):
            if "__" in name:
                parts.append((name.partition("__")[0], group))
            else:
                self._lines[group], parts = (lines[len(self._lines)][0], parts), []

    def starting(self, text: str, at: int = 0) -> Found | None:
        match = self._pattern.match(text, at)
        return self._found(match) if match else None

    def whole(self, text: str) -> Found | None:
        match = self._pattern.fullmatch(text)
        return self._found(match) if match else None

    def within(self, text: str) -> Found | None:
        match = self._pattern.search(text)
        return self._found(match) if match else None

    def each(self, text: str) -> Iterator[Found]:
        return map(self._found, self._pattern.finditer(text))

    def each_at(self, text: str, starts: Iterable[int]) -> Iterator[Found]:
        """As `each`, if every match begins at one of these places, which are in order."""
        end = 0
        for start in starts:
            if start >= end and (match := self._pattern.match(text, start)):
                end = match.end()
                yield self._found(match)

    def meaning(self, text: str) -> str | None:
        match = self._pattern.fullmatch(text)
        return self._lines[match.lastindex][0] if match else None

    def skip(self, text: str, at: int = 0) -> int:
        """Where the text goes on after any run of these phrases."""
        while (match := self._pattern.match(text, at)) and match.end() > at:
            at = match.end()
        return at

    def split(self, text: str, written: str) -> list[str]:
        """The pieces of `written` between the matches in its plain form, `text`."""
        cuts = [0, *(place for match in self._pattern.finditer(text) for place in match.span()), len(text)]
        return [written[start:end] for start, end in zip(cuts[::2], cuts[1::2], strict=True)]

    def _found(self, match: re.Match[str]) -> Found:
        meaning, parts = self._lines[match.lastindex]
        places = {name: match.span(group) for name, group in parts if match.start(group) >= 0}
        return Found(meaning, match.start(), match.end(), places, match.string)


@cache
def phrases(language: str, section: str, name: str, start: str = EDGE) -> Phrases:
    """An entry of a data file. One that the language lacks matches nothing."""
    lines = _lines(_entry(language, section, name) or "")
    return Phrases([(meaning, f"(?:{expand(source, language, section)})") for meaning, source in lines], start)


@cache
def vocabulary(language: str, section: str, name: str) -> Phrases:
    """A table of words, in which the longest wins, so that 除以 is not read as 除."""
    return Phrases([(key, expand(word, language, section)) for key, word in _words(_entry(language, section, name))])


@cache
def word_set(language: str, section: str, name: str) -> frozenset[str]:
    """An entry that is a list of words with spaces between them, in all their plain spellings."""
    listed = languages()[language][section].get(name, "").split()
    return frozenset(spelling for word in listed for spelling in spellings(word, language))


def expand(source: str, language: str, section: str) -> str:
    """A line of a data file as a regular expression."""
    typed_as = languages()[language]["spelling"].get("typed_as", {})

    def spelled(letter: re.Match[str]) -> str:
        simple = re.escape(plain(letter[0]))
        return f"(?:{typed_as[letter[0]]}|{simple})" if letter[0] in typed_as else simple

    def referred(reference: re.Match[str]) -> str:
        body = _term(language, section, reference[2])
        return f"(?P<{reference[1]}>{body})" if reference[1] else f"(?:{body})"

    return _REFERENCE.sub(referred, _NOT_ASCII.sub(spelled, _BARE_GROUP.sub(lambda mark: mark[1] or "(?:", source)))


@cache
def _term(language: str, section: str, name: str) -> str:
    entry = _entry(language, section, name)
    if entry is None and (entry := _entry(language, "dates", name)) is None:
        raise KeyError(f"{language}.toml has no entry {name} in [{section}], [terms] or [dates]")
    lines = _lines(entry) if isinstance(entry, str) else _words(entry)
    return expand("|".join(source for _, source in lines), language, section)


def _entry(language: str, section: str, name: str) -> Entry | None:
    data = languages()[language]
    entry: Entry | None = data[section].get(name, data["terms"].get(name))
    return entry


def _lines(entry: Entry) -> list[tuple[str, str]]:
    table = {"": entry} if isinstance(entry, str) else entry
    return [(meaning, line) for meaning, lines in table.items() for line in lines.splitlines() if line]


def _words(entry: Entry | None) -> list[tuple[str, str]]:
    words = [(meaning, word) for meaning, line in _lines(entry or "") for word in _alternatives(line)]
    return sorted(words, key=lambda item: -len(item[1]))


def _alternatives(line: str) -> Iterator[str]:
    depth = start = 0
    for mark in _SYNTAX.finditer(line):
        depth += (mark[0] == "(") - (mark[0] == ")")
        if mark[0] == "|" and depth == 0:
            yield line[start : mark.start()]
            start = mark.end()
    yield line[start:]
