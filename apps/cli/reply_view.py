"""A reply as it comes in."""

from rich.console import RenderableType
from rich.live import Live
from rich.markdown import Markdown
from rich.spinner import Spinner
from rich.text import Text

from threadkeep.apps.cli.conversation import Conversation
from threadkeep.apps.cli.output import harmless, notice, out, result


def show_turn(conversation: Conversation, text: str) -> None:
    if not out.is_terminal:
        state = conversation.turn(text)
        _name_tool(state["tool"])
        result(state["messages"][-1].content)
        return
    tokens: list[str] = []
    waiting = Spinner("dots", style="dim")

    def so_far() -> RenderableType:
        return _markdown("".join(tokens)) if tokens else waiting

    with Live(console=out, get_renderable=so_far, transient=True, refresh_per_second=12):
        state = conversation.turn(text, tokens.append)
    reply = state["messages"][-1].content
    _name_tool(state["tool"])
    # Only what a model wrote is Markdown: an echo or a quotation is shown as it is.
    out.print(_markdown(reply) if tokens and state["tool"] == "none" else Text(harmless(reply)))


def _markdown(text: str) -> Markdown:
    return Markdown(harmless(text), hyperlinks=False)


def _name_tool(tool: str) -> None:
    if tool != "none":
        notice(f"[{tool}]")
