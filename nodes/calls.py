"""What the tools' nodes share."""

from typing import Any

from langchain_core.messages import ToolCall, ToolMessage

from threadkeep.details import Details
from threadkeep.memory.archive.inputs import new_id
from threadkeep.nodes import steps
from threadkeep.nodes.beginning import resume
from threadkeep.nodes.setup import Run
from threadkeep.nodes.state import Outcome, ToolInput, Update


def described(name: str, description: str, needed: dict[str, str], optional: dict[str, str]) -> dict[str, Any]:
    """The schema of one of our tools. The dicts say what each argument, a text, means."""
    properties = {key: {"type": "string", "description": meaning} for key, meaning in (needed | optional).items()}
    parameters = {"type": "object", "properties": properties, "required": list(needed)}
    return {"type": "function", "function": {"name": name, "description": description, "parameters": parameters}}


def call_in(given: ToolInput, run: Run) -> ToolCall:
    if "call" in given:
        return given["call"]
    turn = resume(given, run)["this_turn"]
    arguments = turn["tool_input"] if isinstance(turn["tool_input"], dict) else {"text": turn["tool_input"]}
    return ToolCall(name=turn["command"]["tool"], args=arguments, id=new_id(), type="tool_call")


def outcome(call: ToolCall, output: str | None, wording: str, details: Details) -> Outcome:
    return Outcome(call_id=call["id"], tool=call["name"], output=output, wording=wording, details=details)


def reported(given: ToolInput, run: Run, came: Outcome, result: ToolMessage | str) -> Update:
    """The node's update. If the model made the call, `result` is its answer, and is stored at once."""
    if "call" not in given:
        return {"outcomes": [came]}
    if isinstance(result, str):
        status = "error" if came["output"] is None else "success"
        result = ToolMessage(result, name=came["tool"], tool_call_id=came["call_id"], status=status)
    result.id = result.id or new_id()
    state = resume(given, run)
    repeated_by_reply = Details(stock=True) if state["this_turn"]["phase"] == "last_calls" else Details()
    steps.commit_result(state, run, result, came["details"] | repeated_by_reply)
    # Without max_steps a stream of messages holds only the reply, and LangGraph streams no message that is a dict.
    return {"outcomes": [came], "messages": [result if run.setup.settings.max_steps else result.model_dump()]}
