"""The `echo` node."""

from threadkeep.nodes.state import State, Update


def echo(state: State) -> Update:
    return {"result": state["this_turn"]["tool_input"]}
