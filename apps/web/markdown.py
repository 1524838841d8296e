"""A reply's Markdown as HTML that is safe to show: no raw HTML, no images, and only links to the web or to mail."""

import re
from unicodedata import east_asian_width

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline, emphasis

from threadkeep.apps.web.tables import whole_table

_LINE_BREAK = re.compile(r"<br ?/?>", re.IGNORECASE)


class Parser(MarkdownIt):
    def __init__(self) -> None:
        super().__init__("commonmark", {"html": False, "breaks": True})
        self.enable(["table", "strikethrough"]).disable("image")
        self.block.ruler.at("table", whole_table, {"alt": ["paragraph", "reference"]})
        self.inline.ruler.push("line_break", _line_break)
        self.inline.ruler.at("emphasis", _emphasis)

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


def _emphasis(state: StateInline, silent: bool) -> bool:
    """CommonMark wants a space outside stars that have punctuation inside. Chinese has no spaces: **注意：**这里."""
    start, known = state.pos, len(state.delimiters)
    if not emphasis.tokenize(state, silent):
        return False
    before, after = state.src[start - 1 : start] or " ", state.src[state.pos : state.pos + 1] or " "
    if state.src[start] == "*" and {east_asian_width(before), east_asian_width(after)} & {"W", "F"}:
        for delimiter in state.delimiters[known:]:
            delimiter.open |= not after.isspace()
            delimiter.close |= not before.isspace()
    return True


BASIC = Parser()


def to_plain(text: str) -> str:
    """The words without their markup, for a quotation."""
    lines = (
        "".join("\n" if token.type.endswith("break") else token.content for token in block.children or [block])
        for block in BASIC.parse(text)
    )
    return "\n".join(filter(None, lines))
