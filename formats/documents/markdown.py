"""Markdown, kept as it was written and divided at its headings."""

import re
from collections.abc import Iterator
from itertools import pairwise

from markdown_it import MarkdownIt

from threadkeep.errors import FormatError
from threadkeep.formats import limits
from threadkeep.formats.documents.plain_text import decode
from threadkeep.records import Passage

_FRONT_MATTER = re.compile(r"---\n\w+:.*?\n---\n", re.DOTALL)  # its last line would make it a heading
_BLOCKS = MarkdownIt().disable("inline")
_INLINE = MarkdownIt()
_PARSED_CHARS = 500  # of a heading: more than a place holds, and brackets are slow to parse


def sections(data: bytes) -> Iterator[Passage]:
    text = decode(data)
    lines = text.split("\n")
    start, place = 0, None
    body_start = front[0].count("\n") if (front := _FRONT_MATTER.match(text)) else 0
    for token, content in pairwise(_BLOCKS.parse(text)):
        if token.type == "heading_open" and token.level == 0 and token.map and token.map[0] >= body_start:
            if len(content.content) > limits.HEADING_CHARS:
                raise FormatError(
                    f"the heading at line {token.map[0] + 1} has over {limits.HEADING_CHARS:,} characters. "
                    "Shorten it, or put an empty line between a paragraph and the dashes below it."
                )
            yield Passage("\n".join(lines[start : token.map[0]]), place)
            start, place = token.map[0], _without_markup(content.content)
    yield Passage("\n".join(lines[start:]), place)


def _without_markup(heading: str) -> str:
    parts = _INLINE.parseInline(heading[:_PARSED_CHARS])[0].children or []
    return "".join(" " if part.type == "softbreak" else part.content for part in parts if part.type != "html_inline")
