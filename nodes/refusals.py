"""Admits a user in another graph. There a refused user's input is in the checkpoint already, and must never pass
for the owner's."""

from collections.abc import Mapping
from typing import Any

from langchain_core.messages import AnyMessage
from langchain_core.runnables import RunnableConfig
from langgraph.runtime import get_runtime

from threadkeep.errors import InputError
from threadkeep.memory.api import turns_of
from threadkeep.memory.archive import marks
from threadkeep.nodes import window
from threadkeep.nodes.older_states import phase_of
from threadkeep.nodes.setup import Run, RunLog, Setup, names_in, setup_in_another_graph
from threadkeep.nodes.state import WindowRecord

NOT_RUN = "Not run: this call was approved by someone who is not this thread's user. Call it again if it is wanted."


def admitted(
    state: Mapping[str, Any], config: RunnableConfig, setup: Setup | None = None, is_first: bool = False
) -> Run:
    setup, (thread, user) = setup_in_another_graph(config, setup), names_in(config, get_runtime().context)
    saved_for, turns = (state.get("archived_window") or {}).get("user"), turns_of(setup.memory)
    if user is None and not is_first and phase_of(state.get("this_turn") or {}) != "closed":
        user = saved_for  # a resume stands for the owner
    try:
        name, thread_state = turns.admit(thread, user, saved_for)
    except InputError:
        # What the refused run may have brought: new or changed messages, and the approval of waiting calls.
        if owner := turns.state(user, thread).owner or saved_for:
            calls = [_name_of_call(state, call["id"]) for call in window.open_calls(state.get("messages", []))]
            marks.refuse(turns.archive.database, owner, [*_unrecorded(state), *calls])
        raise
    return Run(setup, name, thread, config, RunLog(thread_state))


def without_refused(state: Mapping[str, Any], run: Run) -> Mapping[str, Any]:
    """What a refused run had changed comes back from the archive."""
    unrecorded = _unrecorded(state)
    if not (
        ids := {unrecorded[name].id for name in marks.refused_among(run.turns.archive.database, run.user, unrecorded)}
    ):
        return state
    kept = [message for message in state["messages"] if message.id not in ids]
    return {
        "messages": kept,
        "archived_window": window.recorded(kept, state.get("archived_window") or WindowRecord()) | {"revision": None},
    }


def approved_by_another(state: Mapping[str, Any], run: Run, call_id: str | None) -> bool:
    return bool(marks.refused_among(run.turns.archive.database, run.user, [_name_of_call(state, call_id)]))


def _unrecorded(state: Mapping[str, Any]) -> dict[str, AnyMessage]:
    """By the name of its mark. A known ID with another text is an edit, which must not taint the original."""
    record, held = state.get("archived_window") or {}, state.get("messages", [])
    changed = (message for message in held if record.get("checksums", {}).get(message.id) != window.checksum(message))
    return {f"{ascii(m.id)[1:-1]} {window.checksum(m)}": m for m in changed}


def _name_of_call(state: Mapping[str, Any], call_id: str | None) -> str:
    calling = next((message.id for message in reversed(state["messages"]) if message.type == "ai"), None)
    return f"{calling} {call_id}"
