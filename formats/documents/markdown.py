"""Markdown, kept as it was written and divided at its headings."""

import re
from collections.abc import Iterator
from itertools import accumulate

from markdown_it import MarkdownIt

from threadkeep.errors import FormatError
from threadkeep.formats import limits
from threadkeep.formats.documents.plain_text import decode
from threadkeep.formats.documents.sections import Heading, Lines, Outline, Section

_FRONT_MATTER = re.compile(r"---[ \t]*\n\w+:.*?\n---[ \t]*\n", re.DOTALL)  # its last line would make it a heading
# A file within the text: Base64, which may be wrapped in full lines, or a picture that is escaped as in an address.
_EMBEDDED = re.compile(
    r"(?<![\w-])(data:[\w.+-]+/[\w.+-]+(?:;[\w=.-]+){0,4},)"
    r"(?:(?<=;base64,)\n?(?:[A-Za-z0-9+/]{40,80}+\n)*+[A-Za-z0-9+/=%]*+|%3[Cc][^\s\")>]*+)"
)
_TABLE_RULE = re.compile(r"^(?=.*\|)(?=.*-)[ \t>|:-]+$", re.MULTILINE)
_BLOCKS = MarkdownIt().disable("inline")
_INLINE = MarkdownIt()
_PARSED_CHARS = 500  # of a heading: more than a place holds, and brackets are slow to parse
_SHORT_DATA = 100  # characters; so little is an example in a text


def sections(data: bytes) -> Iterator[Section]:
    return sections_of(decode(data))


def sections_of(text: str) -> Iterator[Section]:
    text = _EMBEDDED.sub(lambda found: f"{found[1]}…" if len(found[0]) > _SHORT_DATA else found[0], text)
    starts = [0, *accumulate(len(line) + 1 for line in text.split("\n"))]
    body_start = len(front[0]) if (front := _FRONT_MATTER.match(text)) else 0
    outline, begun, lines = Outline(), 0, list[Lines]()
    tokens = _BLOCKS.parse(text)
    for number, token in enumerate(tokens):
        if not token.map or (start := starts[token.map[0]]) < body_start:
            continue
        end = starts[token.map[1]]
        if token.type == "heading_open" and token.level == 0:
            yield outline.section(text[begun:start], lines)
            outline.enter(Heading(_without_markup(tokens[number + 1].content, token.map[0] + 1), int(token.tag[1])))
            begun, lines = start, []
        elif token.type == "fence":
            lines.append(Lines(starts[token.map[0] + 1] - begun, end - begun, f"{token.markup}{token.info}\n"))
        # The parser's own rule for tables makes three tokens of each cell.
        elif token.type == "paragraph_open" and (rule := _TABLE_RULE.search(text, starts[token.map[0] + 1], end)):
            header = text[text.rfind("\n", 0, rule.start() - 1) + 1 : rule.end() + 1]
            lines.append(Lines(rule.end() + 1 - begun, end - begun, re.sub(r"([ -])\1{3,}", r"\1\1\1", header)))
    yield outline.section(text[begun:], lines)


def _without_markup(heading: str, line: int) -> str:
    if len(heading) > limits.HEADING_CHARS:
        raise FormatError(
            f"the heading at line {line} has over {limits.HEADING_CHARS:,} characters. "
            "Shorten it, or put an empty line between a paragraph and the dashes below it."
        )
    parts = _INLINE.parseInline(heading[:_PARSED_CHARS])[0].children or []
    return "".join(" " if part.type == "softbreak" else part.content for part in parts if part.type != "html_inline")
