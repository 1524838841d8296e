"""A reply's Markdown as HTML that is safe to show: no raw HTML, no images, and only links to the web or to mail."""

from markdown_it import MarkdownIt


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return url.lower().startswith(("http://", "https://", "mailto:"))


_PARSER = _Parser("commonmark", {"html": False, "breaks": True}).enable(["table", "strikethrough"]).disable("image")


def to_html(text: str) -> str:
    blocks = _PARSER.parse(text)
    for token in (token for block in blocks for token in [block, *(block.children or ())]):
        if token.type == "link_open":
            token.attrs |= {"target": "_blank", "rel": "noopener noreferrer", "title": token.attrs["href"]}
        elif alignment := token.attrs.pop("style", None):  # the page allows no inline style
            token.attrs["class"] = str(alignment).replace("text-align:", "align-")
    html: str = _PARSER.renderer.render(blocks, _PARSER.options, {})
    return html


def to_plain(text: str) -> str:
    """The words without their markup, for a quotation."""
    lines = (
        "".join("\n" if token.type.endswith("break") else token.content for token in block.children or [block])
        for block in _PARSER.parse(text)
    )
    return "\n".join(filter(None, lines))
