"""Joins the words that typesetting split at the end of a line."""

import re
from collections.abc import Sequence

_WORD = re.compile(r"\w+(?:-\w+)*")
_SPLIT = re.compile(r"(?<!\S)(\S*[^\W\d_])[-\u2010] ?\n ?(\w[\w-]*)")
_SOFT_HYPHEN = re.compile(r"\xad(?: ?\n)?")
_CONJUNCTIONS = {"and", "or", "und", "oder", "bzw", "sowie", "ou"}  # "Ein- und Ausgang"


def rejoined(pages: Sequence[str]) -> list[str]:
    """The rest of the document tells a compound's own hyphen from one that the line's end added."""
    words = {word for page in pages for word in _WORD.findall(_SPLIT.sub(" ", page).casefold())}

    def join(found: re.Match[str]) -> str:
        before, after = found.groups()
        if after in _CONJUNCTIONS:
            return f"{before}- {after}"
        head, tail = _WORD.findall(before.casefold())[-1], after.casefold()
        is_compound = (
            f"{head}-{tail}" in words
            or {head, tail} <= words
            or not (
                after[0].islower() or (after.isalpha() and (before + after).isupper())
            )  # "COVID-19", "anti-American"
            or any(mark in before + after for mark in "-/@")
        )
        return f"{before}-{after}" if is_compound and head + tail not in words else before + after

    return [_SPLIT.sub(join, _SOFT_HYPHEN.sub("", page)) for page in pages]
