"""Cuts a document's sections into passages of a size that suits recall."""

import re
from collections.abc import Iterable, Iterator

from threadkeep.records import Passage

SHORTEST, LONGEST = 300, 900
_PLACE_CHARS = 200
_WIDE = re.compile(r"[\u2e80-\u9fff\uac00-\ud7af\uff00-\uffef]")  # each says about as much as three letters
_UNSTORABLE = re.compile(r"[\x00\ud800-\udfff]")
_BREAKS = [  # the best first
    re.compile(r"\n\s*\n"),
    re.compile(r"[.!?…][\"'”“’»«)]*\s+(?![\sa-z])|[。！？][”」）]*"),
    re.compile(r"\n"),
    re.compile(r"[,;:]\s|[，；、]"),
    re.compile(r"\s"),
]


def cut(sections: Iterable[Passage]) -> Iterator[Passage]:
    for section in sections:
        text = _storable(section.text).strip()
        place = " ".join(_storable(section.place or "").split())[:_PLACE_CHARS] or None
        start = 0
        while start < len(text):
            end = _end_of_passage(text, start)
            if piece := text[start:end].strip():
                yield Passage(piece, place)
            start = end


def under_headings(blocks: Iterable[tuple[str, bool]]) -> Iterator[Passage]:
    """Sections from (text, is a heading) pairs. A heading is its section's place, and also its first line."""
    place, texts = None, list[str]()
    for text, is_heading in blocks:
        if not text.strip():
            continue
        if is_heading:
            yield Passage("\n\n".join(texts), place)
            place, texts = text, []
        texts.append(text.strip())
    yield Passage("\n\n".join(texts), place)


def _end_of_passage(text: str, start: int) -> int:
    ahead = text[start : start + LONGEST]
    density = 1 + 2 * len(_WIDE.findall(ahead)) / len(ahead)
    shortest, longest = int(SHORTEST / density), int(LONGEST / density)
    if len(text) - start <= longest:
        return len(text)
    latest = min(start + longest, len(text) - shortest)  # leaves enough for the last passage
    for pattern in _BREAKS:
        if ends := [found.end() for found in pattern.finditer(text, start + shortest, latest)]:
            return ends[-1]
    return latest


def _storable(text: str) -> str:
    return _UNSTORABLE.sub("\ufffd", text)
