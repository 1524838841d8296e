"""A reply's Markdown as HTML that is safe to show: no raw HTML, no images, and only links to the web or to mail."""

import re

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline

_LINE_BREAK = re.compile(r"<br ?/?>", re.IGNORECASE)


class Parser(MarkdownIt):
    def __init__(self) -> None:
        super().__init__("commonmark", {"html": False, "breaks": True})
        self.enable(["table", "strikethrough"]).disable("image")
        self.inline.ruler.push("line_break", _line_break)

    def validateLink(self, url: str) -> bool:
        return url.lower().startswith(("http://", "https://", "mailto:"))

    def html(self, text: str) -> str:
        blocks = self.parse(text)
        for token in (token for block in blocks for token in [block, *(block.children or ())]):
            if token.type == "link_open":
                token.attrs |= {"target": "_blank", "rel": "noopener noreferrer", "title": token.attrs["href"]}
            elif alignment := token.attrs.pop("style", None):  # the page allows no inline style
                token.attrs["class"] = str(alignment).replace("text-align:", "align-")
        html: str = self.renderer.render(blocks, self.options, {})
        return html


def _line_break(state: StateInline, silent: bool) -> bool:
    """A table's cell has no other way to begin a line."""
    if found := _LINE_BREAK.match(state.src, state.pos, state.posMax):
        if not silent:
            state.push("hardbreak", "br", 0)
        state.pos = found.end()
    return found is not None


BASIC = Parser()


def to_plain(text: str) -> str:
    """The words without their markup, for a quotation."""
    lines = (
        "".join("\n" if token.type.endswith("break") else token.content for token in block.children or [block])
        for block in BASIC.parse(text)
    )
    return "\n".join(filter(None, lines))
