"""A reply as it comes in."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import RenderableType
from rich.live import Live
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

    with _no_echo(), Live(console=out, get_renderable=so_far, transient=True, refresh_per_second=12):
        state = conversation.turn(text, tokens.append)
    reply = state["messages"][-1].content
    _name_tool(state["tool"])
    # Only what a model wrote is Markdown: an echo or a quotation is shown as it is.
    out.print(_markdown(reply) if tokens and state["tool"] == "none" else Text(harmless(reply)))


@contextmanager
def _no_echo() -> Iterator[None]:
    """Keys typed ahead would move the cursor under the reply that is being redrawn. They reach the next prompt."""
    if sys.platform == "win32" or not sys.stdin.isatty():
        yield
        return
    import termios

    usual = termios.tcgetattr(sys.stdin)
    termios.tcsetattr(sys.stdin, termios.TCSANOW, [*usual[:3], usual[3] & ~termios.ECHO, *usual[4:]])
    try:
        yield
    finally:
        termios.tcsetattr(sys.stdin, termios.TCSANOW, usual)


def _markdown(text: str) -> RenderableType:
    from rich.markdown import Markdown  # slow to import, and only for a model's reply on a terminal

    return Markdown(harmless(text), hyperlinks=False)


def _name_tool(tool: str) -> None:
    if tool != "none":
        notice(f"[{tool}]")
