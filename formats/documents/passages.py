"""Cuts a document's sections into passages of a size that suits recall."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from operator import attrgetter

from threadkeep.formats.documents.sections import Lines, Section
from threadkeep.records import Passage

SHORTEST, LONGEST = 300, 900
_PLACE_CHARS = 200
_WIDE = re.compile(r"[\u2e80-\u9fff\uac00-\ud7af\uff00-\uffef]")  # each says about as much as three letters
_UNSTORABLE = re.compile(r"[\x00\ud800-\udfff]")
_LINE_END = re.compile(r"\n")
_BREAKS = [  # the best first
    re.compile(r"\n\s*\n"),
    re.compile(r"[.!?…][\"'”“’»«)]*\s+(?![\sa-z])|[。！？][”」）]*"),
    _LINE_END,
    re.compile(r"[,;:]\s|[，；、]"),
    re.compile(r"\s"),
]


def cut(sections: Iterable[Passage]) -> Iterator[Passage]:
    for section in sections:
        text, lines = _storable(section.text).rstrip(), section.lines if isinstance(section, Section) else ()
        place, parents = _label(section.place or "") or None, tuple(filter(None, map(_label, section.parents)))
        start = len(text) - len(text.lstrip())
        while start < len(text):
            end = _end_of_passage(text, start, lines)
            if piece := text[start:end].strip():
                within = _lines_at(lines, start)
                opening = within.opening if within and not piece.startswith(within.opening) else ""
                if len(opening) > LONGEST:
                    opening = f"{opening[:LONGEST]}…\n"
                yield Passage(_storable(opening) + piece, place, parents)
            start = end


def _end_of_passage(text: str, start: int, lines: Sequence[Lines]) -> int:
    ahead = text[start : start + LONGEST]
    density = 1 + 2 * len(_WIDE.findall(ahead)) / len(ahead)
    shortest, longest = int(SHORTEST / density), int(LONGEST / density)
    if _lines_at(lines, start + shortest):
        longest = 2 * shortest  # so that a reply can quote it whole, with its header
    if len(text) - start <= longest:
        return len(text)
    latest = min(start + longest, len(text) - shortest)  # leaves enough for the last passage
    for pattern in [_BREAKS[0], _LINE_END, *_BREAKS] if _lines_at(lines, latest) else _BREAKS:
        if ends := [found.end() for found in pattern.finditer(text, start + shortest, latest)]:
            return ends[-1]
    return latest


def _lines_at(lines: Sequence[Lines], position: int) -> Lines | None:
    after = bisect_right(lines, position, key=attrgetter("start"))
    return lines[after - 1] if after and position < lines[after - 1].end else None


def _label(heading: str) -> str:
    return " ".join(_storable(heading[: 10 * _PLACE_CHARS]).split())[:_PLACE_CHARS]


def _storable(text: str) -> str:
    return _UNSTORABLE.sub("\ufffd", text)
