"""The `recall` node."""

from langchain_core.messages import ToolMessage

from threadkeep.errors import InputError
from threadkeep.memory.turn import searching
from threadkeep.memory.turn.converting import recall_artifact
from threadkeep.nodes.calls import call_in, described, outcome, reported
from threadkeep.nodes.setup import Run
from threadkeep.nodes.state import ToolInput, Update

RECALL = described("recall", searching.PURPOSE, {"query": searching.QUERY}, searching.DATES)


def recall(given: ToolInput, run: Run) -> Update:
    """Search for the model. What it finds is never the reply, and never stored as news."""
    call, turn = call_in(given), run.turn
    query, since, until = (call["args"].get(name) for name in ("query", "since", "until"))
    try:
        found = searching.search(
            turn.memory, turn.user, turn.thread, query, since, until, run.setup.prompt_tokens, turn.shared
        )
    except InputError as error:
        return reported(given, run, outcome(call, None, "", {"stock": True}), f"Error: {error}")
    result = ToolMessage(found.text, name="recall", tool_call_id=call["id"], artifact=recall_artifact(found))
    return reported(given, run, outcome(call, found.text, "", {}), result)
