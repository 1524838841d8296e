"""The `render_memory` node: the turn's `begin` and `context`."""

from langchain_core.runnables import RunnableConfig
from langgraph.types import Overwrite

from threadkeep.errors import InputError
from threadkeep.memory.turn import prompt, window
from threadkeep.memory.turn.notes import TurnState, until
from threadkeep.nodes import rules
from threadkeep.nodes.setup import Run, is_fork, run_in_another_graph
from threadkeep.nodes.state import MemoryState, State, Update, changes, turn_state


def render_memory(state: MemoryState, config: RunnableConfig) -> Update:
    """Put the user's facts, what recall finds and the conversation into `memory`, as text for a model."""
    run = run_in_another_graph(given := turn_state(state), config, is_first=True)
    begun = run.turn.begin(given, forked=is_fork(config) and "archived_window" in given)
    shown = run.turn.context(begun, run.setup.prompt_tokens)
    return changes(state, shown) | {"memory": _as_text(shown)}


def render_memory_in_our_graph(state: State, run: Run) -> Update:
    """The same, but a plain request for a tool gets no recall."""
    given, question = _of_this_run(state)
    is_nested = "|" in run.config["configurable"]["checkpoint_ns"]  # there a fork is the parent's
    shown = run.turn.begin(
        given, question, forked=is_fork(run.config) and (not is_nested or len(given["messages"]) > 1)
    )
    if not rules.needs_no_memory(shown, run):
        shown = run.turn.context(shown, run.setup.prompt_tokens)
    fresh: Update = {"tool": "none", "result": None, "arrived": [], "outcomes": Overwrite([])}
    return changes(state, shown) | fresh | {"memory": _as_text(shown)}


def _of_this_run(state: State) -> tuple[TurnState, str]:
    """The state as it ends in this run's question, and that question's ID.

    A question that is sent again under its ID stands where it stood, and is answered anew from there. What another
    run has left in the checkpoint, half done, is for that run to store.
    """
    held, note, arrived = state["messages"], state.get("archived_window", {}), state.get("arrived") or []
    noted = note.get("checksums", {})
    at = window.question_at(held, arrived[-1]) if arrived else len(held)
    if at == len(held):
        at, arrived = window.question_at(held), []
    if at == len(held):
        raise InputError('There is no message of the user\'s to answer. Pass {"messages": [("user", "your text")]}.')
    own = set(arrived)
    before = [m for m in held[:at] if m.id in noted or m.id in own or not (own and "user" in note)]
    with_it = [message for message in held[at + 1 :] if message.id in own and message.id not in noted]
    return until(turn_state(state), at) | {"messages": [*before, *with_it, held[at]]}, str(held[at].id)


def _as_text(state: TurnState) -> str:
    turn = state["this_turn"]
    earlier = [message for message in state["messages"][:-1] if message.type != "system"]
    return f"{turn.get('recalled', '')}\n\n{prompt.as_text(turn.get('conversation', earlier))}".strip()
