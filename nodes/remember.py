"""The `remember` node: the turn's `commit` and `close`."""

from langchain_core.runnables import RunnableConfig
from langgraph.types import Overwrite

from threadkeep.nodes import steps
from threadkeep.nodes.beginning import resume
from threadkeep.nodes.refusals import admitted
from threadkeep.nodes.setup import Run
from threadkeep.nodes.state import MemoryState, State, Update


def remember(state: MemoryState, config: RunnableConfig) -> Update:
    """Store the turn in one transaction, then trim the window."""
    run = admitted(state, config)
    return steps.close(state, steps.commit(resume(state, run), run)[0], run)


def remember_in_our_graph(state: State, run: Run) -> Update:
    """`reply` has stored the turn already, unless a caller has changed it since."""
    return steps.close(state, steps.commit(resume(state, run), run)[0], run) | {"outcomes": Overwrite([])}
