"""HTML: the text that a reader of the page sees, without its navigation."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

from lxml import etree
from w3lib.encoding import html_to_unicode

from threadkeep.formats.documents import plain_text
from threadkeep.formats.documents.notation import fraction, lowered, matrix, raised, root, struck
from threadkeep.formats.documents.sections import Block, Code, Heading, Section, under_headings
from threadkeep.formats.documents.tables import Cell, Row, Table

_UNREAD = {
    *("script", "style", "nav", "noscript", "template", "svg", "iframe", "select", "button"),
    *("del", "rp", "annotation", "annotation-xml"),
}
_HEADINGS = {tag: level for level, tag in enumerate(("title", "h1", "h2", "h3", "h4", "h5", "h6"))}
_BLOCKS = _HEADINGS.keys() | {
    *("address", "article", "aside", "blockquote", "body", "caption", "dd", "details", "div", "dt", "figcaption"),
    *("footer", "form", "header", "hr", "li", "main", "ol", "p", "pre", "section", "summary", "table", "tr", "ul"),
}
# Any other block ends its row, as in a table that lays out a whole page.
_WITHIN_CELLS = {"p", "div", "ul", "ol", "li", "dt", "dd", "hr"}
_MOST_COLUMNS, _MOST_ROWS = 1_000, 65_534  # that one cell spans, by the HTML standard
_INVISIBLE = re.compile(r"display\s*:\s*none")
_SMALL_AND_MOVED = r"font-size:\s*0?\.\d+em;\s*position:\s*relative;\s*top:\s*"  # as LibreOffice writes an EPUB
_STYLED = {
    "sup": re.compile(rf"vertical-align\s*:\s*super|{_SMALL_AND_MOVED}-0?\."),
    "sub": re.compile(rf"vertical-align\s*:\s*sub|{_SMALL_AND_MOVED}0?\."),
    "s": re.compile(r"line-through"),
}
_Notation = Callable[[list[str]], str]
_INLINE: dict[str, _Notation] = {
    "sup": lambda parts: raised("".join(parts)),
    "sub": lambda parts: lowered("".join(parts)),
    **dict.fromkeys(("s", "strike"), lambda parts: struck("".join(parts))),
    "rt": lambda parts: f"({''.join(parts)})",
}
_MATH: dict[str, _Notation] = {  # MathML, where each child is one operand
    **dict.fromkeys(("msup", "mover"), lambda parts: "".join(parts[:1]) + raised("".join(parts[1:]))),
    **dict.fromkeys(("msub", "munder"), lambda parts: "".join(parts[:1]) + lowered("".join(parts[1:]))),
    **dict.fromkeys(
        ("msubsup", "munderover"),
        lambda parts: "".join(parts[:1]) + lowered("".join(parts[1:2])) + raised("".join(parts[2:])),
    ),
    "mfrac": lambda parts: fraction("".join(parts[:1]), "".join(parts[1:])),
    "msqrt": lambda parts: root("".join(parts)),
    "mroot": lambda parts: root("".join(parts[:1]), "".join(parts[1:])),
    "mtable": matrix,
    "mtr": ", ".join,
    **dict.fromkeys(("mrow", "mstyle", "mtd", "mtext"), "".join),
}
_DEEPEST_NOTATION = 32  # each level copies its text


def sections(data: bytes) -> Iterator[Section]:
    return under_headings(blocks(decoded(data)))


def class_styles(style_sheet: str) -> dict[str, str]:
    """The classes that raise or lower text, by rules with a plain selector. Books are often set that way."""
    rules = (rule.rpartition("{") for rule in style_sheet.split("}"))
    return {
        found[1]: body
        for selectors, _, body in rules
        if _STYLED["sup"].search(body) or _STYLED["sub"].search(body)
        for selector in selectors.rpartition("*/")[2].split(",")
        if (found := re.fullmatch(r"\w*\.([\w-]+)", selector.strip()))
    }


def blocks(markup: str, styles: Mapping[str, str] | None = None) -> list[Block]:
    page = _Page(styles or {})
    parser = etree.HTMLParser(target=page, huge_tree=True)
    parser.feed(markup or " ")
    parser.close()
    return page.blocks


def decoded(data: bytes) -> str:
    """As a browser does. lxml's own decoding ends the page at a bad byte, in silence."""
    if b"\0" in data[:100]:  # UTF-16 and UTF-32, in which no declaration can be read
        return plain_text.decode(data)
    plain_text.check_size(data)
    return plain_text.normalized(html_to_unicode(None, data)[1])


@dataclass
class _OpenTable:
    table: Table = field(default_factory=Table)
    cells: list[Cell] = field(default_factory=list)  # of the row that has begun
    has_data: bool = False  # in that row: it is not all header cells
    in_head: bool = False


class _Page:
    """Takes the parser's events. With no tree, tags that were never closed may nest to any depth."""

    def __init__(self, styles: Mapping[str, str]) -> None:
        self._styles = styles  # by class
        self.blocks: list[Block] = []
        self._pieces: list[str] = []
        self._depth = self._unread = self._preformatted = 0  # how deep we are within each
        self._headings: list[int] = []  # the levels of those that are open
        self._notations: list[tuple[int, int, str]] = []  # of each that is open: its depth, first piece and tag
        self._numbers: list[int | None] = []  # of the next item in each open list; None for bullets
        self._marker = ""  # the number of an item whose text has not come yet
        self._tables = [_OpenTable()]  # the first takes rows that lack their table
        self._cell: Cell | None = None  # the one that the pieces belong to

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        if self._unread or _is_unread(tag, attributes):
            self._unread += 1
            return
        if tag in _BLOCKS:
            self._end_block(tag)
        self._begin(tag, attributes)
        self._depth += 1
        self._preformatted += tag == "pre"
        style = attributes.get("style", "") + "".join(
            self._styles.get(c, "") for c in attributes.get("class", "").split()
        )
        kind = next((kind for kind, pattern in _STYLED.items() if style and pattern.search(style)), tag)
        if (kind in _INLINE or kind in _MATH) and len(self._notations) < _DEEPEST_NOTATION:
            self._notations.append((self._depth, len(self._pieces), kind))

    def _begin(self, tag: str, attributes: dict[str, str]) -> None:
        match tag:
            case "br":
                self._pieces.append("\n")
            case "ol" | "ul":
                self._numbers.append(_number(attributes.get("start"), 1) if tag == "ol" else None)
            case "li" if self._numbers and self._numbers[-1] is not None:
                number = _number(attributes.get("value"), self._numbers[-1])
                self._marker, self._numbers[-1] = f"{number}. ", number + 1
            case "table":
                self._tables.append(_OpenTable())
            case "thead" | "tbody":
                self._tables[-1].in_head = tag == "thead"
            case "td" | "th":
                self._end_text()
                columns, rows = (_number(attributes.get(name), 1) for name in ("colspan", "rowspan"))
                self._cell = Cell("", min(columns, _MOST_COLUMNS), min(rows, _MOST_ROWS) or _MOST_ROWS)
                self._tables[-1].has_data |= tag == "td"
            case _ if tag in _HEADINGS:
                self._headings.append(_HEADINGS[tag])

    def end(self, tag: str) -> None:
        if self._unread:
            self._unread -= 1
            return
        if self._notations and self._notations[-1][0] == self._depth:
            self._write_notation(*self._notations.pop()[1:])
        if tag in _BLOCKS:
            self._end_block(tag)
        match tag:
            case "ol" | "ul":
                self._numbers.pop()
            case "li":
                self._marker = ""
            case "table":
                self._tables.pop()
            case "thead":
                self._tables[-1].in_head = False
            case _ if tag in _HEADINGS:
                self._headings.pop()
        self._depth -= 1
        self._preformatted -= tag == "pre"

    def _end_block(self, tag: str) -> None:
        if self._cell and tag in _WITHIN_CELLS:
            self._pieces.append(" ")
        else:
            self.close()

    def _write_notation(self, first: int, kind: str) -> None:
        parts = self._pieces[first:]
        written = _INLINE[kind](parts) if kind in _INLINE else _MATH[kind]([p.strip() for p in parts if p.strip()])
        self._pieces[first:] = [written] if parts else []

    def data(self, text: str) -> None:
        if self._unread:
            return
        if self._marker and text.strip():
            text, self._marker = self._marker + text, ""
        self._pieces.append(text if self._preformatted else re.sub(r"\s+", " ", text))

    def close(self) -> None:
        self._end_text()
        if (current := self._tables[-1]).cells:
            if not self.blocks or self.blocks[-1] is not current.table:
                current.table = current.table.continued()
                self.blocks.append(current.table)
            current.table.rows.append(Row(current.cells, current.in_head or not current.has_data))
            current.cells, current.has_data = [], False

    def _end_text(self) -> None:
        for _, first, kind in reversed(self._notations):  # they go on in the next block
            self._write_notation(first, kind)
        self._notations = [(depth, 0, kind) for depth, _, kind in self._notations]
        text, self._pieces = "".join(self._pieces), []
        if self._cell:
            self._tables[-1].cells.append(self._cell._replace(text=text))
            self._cell = None
        elif text.strip() and self._preformatted:
            self.blocks.append(Code(text))
        elif text.strip():
            text = "\n".join(" ".join(line.split()) for line in text.split("\n"))
            self._add(text.removesuffix("¶"))  # the link that manuals put after a heading

    def _add(self, text: str) -> None:
        if not self._headings:
            self.blocks.append(text)
            return
        heading = Heading(text, self._headings[-1])
        match self.blocks:
            case [Heading(title, 0)] if title == text:
                self.blocks = []
            case [Heading(title, 0), *_] if heading.level == 1 and text in title:  # the path need not say it twice
                self.blocks[0] = Heading(title, 1)
        self.blocks.append(heading)


def _number(attribute: str | None, default: int) -> int:
    found = re.match(r"\s*([0-9]{1,9})", attribute or "")
    return int(found[1]) if found else default


def _is_unread(tag: str, attributes: dict[str, str]) -> bool:
    folded = attributes.get("hidden", "").lower() == "until-found"  # a search of the page finds it
    hidden = ("hidden" in attributes and not folded) or bool(_INVISIBLE.search(attributes.get("style", "")))
    # A page that scripts reveal hides its whole body.
    return tag in _UNREAD or attributes.get("role") == "navigation" or (hidden and tag not in ("html", "body"))
