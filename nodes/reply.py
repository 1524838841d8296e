"""The `reply` node."""

from collections.abc import Sequence

from langchain_core.messages import AIMessage

from threadkeep.details import Details
from threadkeep.memory.archive.inputs import new_id
from threadkeep.nodes import steps
from threadkeep.nodes.beginning import resume
from threadkeep.nodes.setup import Run
from threadkeep.nodes.state import Outcome, State, Update, advanced, changes


def reply(state: State, run: Run) -> Update:
    """Append the answer, or else the tools' output. It is committed here, so a stream shows only what is on disk."""
    given, update = resume(state, run), Update()
    progress, outcomes = given["this_turn"], [outcome for outcome in state.get("outcomes", ()) if outcome["wording"]]
    if (answer := progress["answer"]) is None:
        text = "\n".join(outcome["wording"] for outcome in outcomes).encode(errors="replace").decode()
        answer = AIMessage(text, id=new_id(), usage_metadata=progress["answer_usage"])
        given, update = advanced(given, details=_details(outcomes)), last_result(outcomes)
    committed, refused = steps.commit({**given, "messages": [*given["messages"], answer]}, run)
    return changes(state, committed) | update | ({"memory": ""} if refused else {})


def last_result(outcomes: Sequence[Outcome]) -> Update:
    """For `tool` and `result` in the state."""
    return {"tool": outcomes[-1]["tool"], "result": outcomes[-1]["output"]} if outcomes else {}


def _details(outcomes: Sequence[Outcome]) -> Details:
    details = Details()
    for outcome in outcomes:
        details |= outcome["details"] | {"tool": outcome["tool"]}
    if not all(outcome["details"].get("stock") for outcome in outcomes):
        details.pop("stock", None)
    return details
