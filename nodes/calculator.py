"""The `calculator` node."""

from threadkeep.language.calculator.arithmetic import ExpressionError, calculate, dump_value, load_value
from threadkeep.nodes.state import State, Update


def calculator(state: State) -> Update:
    """Evaluate the routed expression. A bad one is an answer, not a crash."""
    turn = state["this_turn"]
    given = turn["tool_input"]
    try:
        found = calculate(given["expression"], turn["language"], load_value(given["ans"]) if given["ans"] else None)
    except ExpressionError as error:
        return {"result": None, "this_turn": turn | {"problem": error.reason}}
    outcome = {"shown": found.shown, "reading": found.reading, "details": {"value": dump_value(found.value)}}
    return {"result": found.result, "this_turn": turn | outcome}
