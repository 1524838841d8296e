"""Where sentences begin and end."""

import re
from functools import cache, lru_cache

from threadkeep.language.catalog import languages

_END = re.compile(
    r"""[.!?…](?<![.!?…]{2})[.!?…]*+["'”’»)\]]*+(?=\s|$|[\u4e00-\u9fff])|[。！？]++["”’」』）]*+"""
    r"|\n(?![a-zà-ÿ])"  # a line that goes on in lower case was only wrapped
)
_LOOK_BACK = 12


@lru_cache(maxsize=4)  # several readers split one message
def sentence_places(text: str) -> tuple[tuple[int, int], ...]:
    """The start and end of each sentence, without the space around it."""
    ends = [end.end() for end in _END.finditer(text) if end[0] != "." or not _is_abbreviation(text, end.start())]
    places = []
    for start, end in zip([0, *ends], [*ends, len(text)], strict=True):
        piece = text[start:end].lstrip()
        if piece:
            start = end - len(piece)
            places.append((start, start + len(piece.rstrip())))
    return tuple(places)


def sentences(text: str) -> list[str]:
    return [text[start:end] for start, end in sentence_places(text)]


def _is_abbreviation(text: str, point: int) -> bool:
    word = text[max(0, point - _LOOK_BACK) : point].rpartition(" ")[2].lstrip("(")
    if word.isdigit():  # "am 3. März", or the number of an item in a list
        following = text[point + 1 : point + 2 * _LOOK_BACK].split()[:1]
        return len(word) < 3 and (
            point == len(word) or (bool(following) and following[0].strip(".,!?") in _after_ordinals())
        )
    return word.lower() in _abbreviations() or (len(word) == 1 and word.isupper() and word != "I")


@cache
def _abbreviations() -> frozenset[str]:
    return frozenset(
        word for data in languages().values() for word in data["spelling"].get("abbreviations", "").split()
    )


@cache
def _after_ordinals() -> frozenset[str]:
    return frozenset(
        word for data in languages().values() for word in data["spelling"].get("after_ordinals", "").split()
    )
