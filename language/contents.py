"""Passages that only point at others: a table of contents, an index, or a heading with nothing under it."""

import re

_ENTRY = re.compile(
    r"\]\(#[^)]*\)\s*$"  # a link within the page
    r"|(\. ?){4,}\s*\w+\s*$"  # dots that lead to a page number
    r"|^\W*\d+(\.\d+)+\.?\s+[^.]{1,80}$"  # a section's number and title
)
_LEAST_ENTRIES = 3


def only_points(text: str, heading: str | None) -> bool:
    lines = [line for line in map(str.strip, text[:2_000].splitlines()) if line]
    if lines and heading and " ".join(lines[0].lstrip("# ").split()) == heading.lstrip("# "):
        lines = lines[1:]
    entries = sum(_ENTRY.search(line) is not None for line in lines)
    return not lines or (entries >= _LEAST_ENTRIES and entries >= len(lines) / 2)
