"""The `recall` node."""

from langchain_core.messages import ToolMessage

from threadkeep.errors import InputError
from threadkeep.memory import recall_tool
from threadkeep.memory.langchain_messages import recall_artifact
from threadkeep.nodes.acting import CallingTurn
from threadkeep.nodes.beginning import resume
from threadkeep.nodes.calls import call_in, described, outcome, reported
from threadkeep.nodes.setup import Run
from threadkeep.nodes.state import ToolInput, Update

RECALL = described("recall", recall_tool.PURPOSE, {}, recall_tool.ARGUMENTS)


def recall(given: ToolInput, run: Run) -> Update:
    """Search for the model. What it finds is never the reply, and never stored as news."""
    call, setup = call_in(given, run), run.setup
    shown = CallingTurn.of(resume(given, run), run).whole_in_prompt
    try:
        text, quoted = recall_tool.recall(
            setup.memory, run.user, run.thread, call["args"], setup.prompt_tokens, setup.shared, shown
        )
    except InputError as error:
        return reported(given, run, outcome(call, None, "", {"stock": True}), f"Error: {error}")
    result = ToolMessage(text, name="recall", tool_call_id=call["id"], artifact=recall_artifact(quoted))
    return reported(given, run, outcome(call, text, "", {}), result)
