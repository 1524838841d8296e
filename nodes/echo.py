"""The `echo` node."""

from threadkeep.language.catalog import say
from threadkeep.nodes.calls import call_in, described, outcome, reported
from threadkeep.nodes.setup import Run
from threadkeep.nodes.state import ToolInput, Update

ECHO = described("echo", "Repeat a text unchanged. Only when the user asks for that.", {"text": "The text."}, {})


def echo(given: ToolInput, run: Run) -> Update:
    call = call_in(given, run)
    text = str(call["args"].get("text", ""))
    came = outcome(call, text, say(given["this_turn"]["language"], "echoed", text=text), {"stock": True})
    return reported(given, run, came, text)
