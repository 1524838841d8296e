"""HTML: the text that a reader of the page sees, without its navigation."""

import re
from collections.abc import Callable, Iterator

from lxml import etree
from w3lib.encoding import html_to_unicode

from threadkeep.formats.documents import plain_text
from threadkeep.formats.documents.notation import fraction, lowered, matrix, raised, root, struck
from threadkeep.formats.documents.passages import under_headings
from threadkeep.records import Passage

_UNREAD = {
    *("script", "style", "nav", "noscript", "template", "svg", "iframe", "select", "button"),
    *("del", "rp", "annotation", "annotation-xml"),
}
_HEADINGS = {"title", "h1", "h2", "h3", "h4", "h5", "h6"}
_BLOCKS = _HEADINGS | {
    *("address", "article", "aside", "blockquote", "body", "caption", "dd", "details", "div", "dt", "figcaption"),
    *("footer", "form", "header", "hr", "li", "main", "ol", "p", "pre", "section", "summary", "table", "tr", "ul"),
}
_INVISIBLE = re.compile(r"display\s*:\s*none")
_STYLED = {
    "sup": re.compile(r"vertical-align\s*:\s*super"),
    "sub": re.compile(r"vertical-align\s*:\s*sub"),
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


def sections(data: bytes) -> Iterator[Passage]:
    page = _Page()
    parser = etree.HTMLParser(target=page, huge_tree=True)
    parser.feed(_decoded(data) or " ")
    parser.close()
    return under_headings(page.blocks)


def _decoded(data: bytes) -> str:
    """As a browser does. lxml's own decoding ends the page at a bad byte, in silence."""
    if b"\0" in data[:100]:  # UTF-16 and UTF-32, in which no declaration can be read
        return plain_text.decode(data)
    plain_text.check_size(data)
    return plain_text.normalized(html_to_unicode(None, data)[1])


class _Page:
    """Takes the parser's events. With no tree, tags that were never closed may nest to any depth."""

    def __init__(self) -> None:
        self.blocks: list[tuple[str, bool]] = []
        self._pieces: list[str] = []
        self._depth = self._unread = self._headings = self._preformatted = 0  # how deep we are within each
        self._notations: list[tuple[int, int, str]] = []  # of each that is open: its depth, first piece and tag
        self._in_row = False  # past the start of a row's first cell

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        if self._unread or _is_unread(tag, attributes):
            self._unread += 1
            return
        if tag in _BLOCKS:
            self._end_block(tag)
        elif tag == "br":
            self._pieces.append("\n")
        elif tag in ("td", "th"):
            self._pieces.append(" | " if self._in_row else "")
            self._in_row = True
        self._depth += 1
        self._headings += tag in _HEADINGS
        self._preformatted += tag == "pre"
        style = attributes.get("style", "")
        kind = next((kind for kind, pattern in _STYLED.items() if style and pattern.search(style)), tag)
        if (kind in _INLINE or kind in _MATH) and len(self._notations) < _DEEPEST_NOTATION:
            self._notations.append((self._depth, len(self._pieces), kind))

    def end(self, tag: str) -> None:
        if self._unread:
            self._unread -= 1
            return
        if self._notations and self._notations[-1][0] == self._depth:
            self._write_notation(*self._notations.pop()[1:])
        if tag in _BLOCKS:
            self._end_block(tag)
        self._depth -= 1
        self._headings -= tag in _HEADINGS
        self._preformatted -= tag == "pre"

    def _end_block(self, tag: str) -> None:
        """Editors wrap a cell's text in a paragraph, which must not part it from its row.

        A heading or any other block does end the row, as in a table that lays out a whole page.
        """
        if self._in_row and tag in ("p", "div"):
            self._pieces.append(" ")
        else:
            self._in_row = False
            self.close()

    def _write_notation(self, first: int, kind: str) -> None:
        parts = self._pieces[first:]
        written = _INLINE[kind](parts) if kind in _INLINE else _MATH[kind]([p.strip() for p in parts if p.strip()])
        self._pieces[first:] = [written] if parts else []

    def data(self, text: str) -> None:
        if not self._unread:
            self._pieces.append(text if self._preformatted else re.sub(r"\s+", " ", text))

    def close(self) -> None:
        for _, first, kind in reversed(self._notations):  # they go on in the next block
            self._write_notation(first, kind)
        self._notations = [(depth, 0, kind) for depth, _, kind in self._notations]
        text = "".join(self._pieces)
        if not self._preformatted:
            text = "\n".join(" ".join(line.split()) for line in text.split("\n"))
        block = (text.removesuffix("¶"), self._headings > 0)  # the link that manuals put after a heading
        if text.replace("|", "").strip() and not (
            self._headings and self.blocks == [block]
        ):  # a title, repeated as the heading
            self.blocks.append(block)
        self._pieces = []


def _is_unread(tag: str, attributes: dict[str, str]) -> bool:
    folded = attributes.get("hidden", "").lower() == "until-found"  # a search of the page finds it
    hidden = ("hidden" in attributes and not folded) or bool(_INVISIBLE.search(attributes.get("style", "")))
    # A page that scripts reveal hides its whole body.
    return tag in _UNREAD or attributes.get("role") == "navigation" or (hidden and tag not in ("html", "body"))
