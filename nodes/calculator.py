"""The `calculator` node."""

from threadkeep.language.calculator.arithmetic import ExpressionError, calculate, dump_value, load_value
from threadkeep.language.catalog import say
from threadkeep.memory.chat_commands import last_result
from threadkeep.nodes.calls import call_in, described, outcome, reported
from threadkeep.nodes.rules import asking_in
from threadkeep.nodes.setup import Run
from threadkeep.nodes.state import ToolInput, Update

CALCULATOR = described(
    "calculator",
    "Exact arithmetic. Use it for any sum.",
    {"expression": "Numbers as the user wrote them; ans is the last result."},
    {},
)


def calculator(given: ToolInput, run: Run) -> Update:
    """Evaluate the expression. A bad one is an answer, not a crash."""
    call, language = call_in(given, run), given["this_turn"]["language"]
    previous = call["args"].get("ans")
    if "call" in given:
        previous = last_result(asking_in(run, "", language), given["archived_window"].get("checksums", ()))
    try:
        found = calculate(str(call["args"].get("expression", "")), language, load_value(previous) if previous else None)
    except ExpressionError as error:
        wording = say(language, "calculation_failed", reason=error.reason)
        return reported(given, run, outcome(call, None, wording, {"stock": True}), f"Error: {error.reason}")
    wording = say(language, "calculated", result=found.shown)
    wording += f"\n{say(language, 'read_as', reading=found.reading)}" if found.reading else ""
    came = outcome(call, found.result, wording, {"value": dump_value(found.value)})
    return reported(given, run, came, found.result)
