"""HTML: the text that a reader of the page sees, without its navigation."""

import re
from collections.abc import Iterator

from lxml import etree

from threadkeep.formats.documents.passages import under_headings
from threadkeep.formats.documents.plain_text import decode
from threadkeep.records import Passage

_UNREAD = {"script", "style", "nav", "noscript", "template", "svg", "iframe", "select", "button"}
_HEADINGS = {"title", "h1", "h2", "h3", "h4", "h5", "h6"}
_BLOCKS = _HEADINGS | {
    *("address", "article", "aside", "blockquote", "body", "caption", "dd", "details", "div", "dt", "figcaption"),
    *("footer", "form", "header", "hr", "li", "main", "ol", "p", "pre", "section", "summary", "table", "tr", "ul"),
}
_INVISIBLE = re.compile(r"display\s*:\s*none")


def sections(data: bytes) -> Iterator[Passage]:
    page = _Page()
    parser = etree.HTMLParser(target=page, huge_tree=True)
    parser.feed(decode(data) or " ")
    parser.close()
    return under_headings(page.blocks)


class _Page:
    """Takes the parser's events. With no tree, tags that were never closed may nest to any depth."""

    def __init__(self) -> None:
        self.blocks: list[tuple[str, bool]] = []
        self._pieces: list[str] = []
        self._unread = self._headings = self._preformatted = 0  # how deep we are within each

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        if self._unread or _is_unread(tag, attributes):
            self._unread += 1
            return
        if tag in _BLOCKS:
            self.close()
        elif tag == "br":
            self._pieces.append("\n")
        elif tag in ("td", "th") and "".join(self._pieces[-3:]).strip():
            self._pieces.append(" | ")
        self._headings += tag in _HEADINGS
        self._preformatted += tag == "pre"

    def end(self, tag: str) -> None:
        if self._unread:
            self._unread -= 1
            return
        if tag in _BLOCKS:
            self.close()
        self._headings -= tag in _HEADINGS
        self._preformatted -= tag == "pre"

    def data(self, text: str) -> None:
        if not self._unread:
            self._pieces.append(text if self._preformatted else re.sub(r"\s+", " ", text))

    def close(self) -> None:
        text = "".join(self._pieces)
        if not self._preformatted:
            text = "\n".join(" ".join(line.split()) for line in text.split("\n"))
        block = (text.removesuffix("¶"), self._headings > 0)  # the link that manuals put after a heading
        if text.strip() and not (self._headings and self.blocks == [block]):  # a title, repeated as the heading
            self.blocks.append(block)
        self._pieces = []


def _is_unread(tag: str, attributes: dict[str, str]) -> bool:
    hidden = "hidden" in attributes or bool(_INVISIBLE.search(attributes.get("style", "")))
    # A page that scripts reveal hides its whole body.
    return tag in _UNREAD or attributes.get("role") == "navigation" or (hidden and tag not in ("html", "body"))
