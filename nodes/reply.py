"""The `reply` node."""

from langchain_core.messages import AIMessage
from langchain_core.runnables import RunnableConfig

from threadkeep.language.catalog import say
from threadkeep.memory.inputs import new_id
from threadkeep.nodes.run import run_of
from threadkeep.nodes.state import State, Update


def reply(state: State, config: RunnableConfig) -> Update:
    """Put the answer into the user's language and append it."""
    run_of(config).replied = True
    turn = state["this_turn"]
    # A reply that has streamed keeps its ID, so that it is not streamed again.
    streamed = turn.get("answer_id") if not turn.get("details", {}).get("stock") and state["tool"] == "none" else None
    text = _text(state).encode(errors="replace").decode()
    return {"messages": [AIMessage(text, id=streamed or new_id())]}


def _text(state: State) -> str:
    turn, tool = state["this_turn"], state["tool"]
    language = turn["language"]
    if tool == "none":
        return turn["answer"]
    if tool == "echo":
        return say(language, "echoed", text=state["result"])
    if "problem" in turn:
        return say(
            language, "calculation_failed" if tool == "calculator" else "tool_failed", tool=tool, reason=turn["problem"]
        )
    if tool != "calculator":
        return say(language, "tool_result", tool=tool, result=state["result"])
    result = say(language, "calculated", result=turn["shown"])
    return f"{result}\n{say(language, 'read_as', reading=turn['reading'])}" if turn["reading"] else result
