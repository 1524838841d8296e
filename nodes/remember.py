"""The `remember` node: the turn's `commit` and `close`."""

from langchain_core.runnables import RunnableConfig
from langgraph.types import Overwrite

from threadkeep.nodes.setup import Run, run_in_another_graph
from threadkeep.nodes.state import MemoryState, State, Update, changes, turn_state


def remember(state: MemoryState, config: RunnableConfig) -> Update:
    """Store the turn in one transaction, then trim the window."""
    return remembered(state, run_in_another_graph(turn_state(state), config))


def remember_in_our_graph(state: State, run: Run) -> Update:
    """`reply` has stored the turn already, unless a caller has changed it since."""
    return remembered(state, run) | {"outcomes": Overwrite([])}


def remembered(state: MemoryState, run: Run) -> Update:
    committed, refused = run.turn.commit(turn_state(state))
    return changes(state, run.turn.close(committed, run.setup.chat)) | ({"memory": ""} if refused else {})
