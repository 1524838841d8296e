"""The `render_memory` node: the turn's `begin` and `context`."""

from langchain_core.runnables import RunnableConfig
from langgraph.types import Overwrite

from threadkeep.nodes import beginning, prompt, rules, steps
from threadkeep.nodes.refusals import admitted, without_refused
from threadkeep.nodes.setup import Run, is_fork
from threadkeep.nodes.state import MemoryState, State, Update, changes


def render_memory(state: MemoryState, config: RunnableConfig) -> Update:
    """Put the user's profile, what recall finds and the conversation into `memory`, as text for a model."""
    run = admitted(state, config, is_first=True)
    begun = beginning.begin(without_refused(state, run), run, is_fork(config))
    shown = steps.context(begun, run, run.setup.prompt_tokens)
    return changes(state, shown) | {"memory": prompt.as_text(shown)}


def render_memory_in_our_graph(state: State, run: Run) -> Update:
    """The same, but a plain request for a tool gets no recall."""
    if arrived := state.get("arrived"):
        begun = beginning.begin_with(state, run, arrived, is_fork(run.config))
    else:  # `update_state` has put the question there
        begun = beginning.begin(state, run, is_fork(run.config))
    if not rules.needs_no_memory(begun, run):
        begun = steps.context(begun, run, run.setup.prompt_tokens)
    fresh: Update = {"tool": "none", "result": None, "arrived": [], "memory": prompt.as_text(begun)}
    return changes(state, begun) | fresh | ({"outcomes": Overwrite([])} if state.get("outcomes") else {})
