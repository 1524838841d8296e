"""In another graph, a refused user's input is in the checkpoint already. It must never pass for the owner's."""

from langchain_core.messages import AnyMessage

from threadkeep.memory.api import Memory
from threadkeep.memory.inputs import now
from threadkeep.memory.turn import owners, window
from threadkeep.memory.turn.notes import TurnState
from threadkeep.storage import forgotten
from threadkeep.storage.moments import moment_of

NOT_RUN = "Not run: this call was approved by someone who is not this thread's user. Call it again if it is wanted."


def note(memory: Memory, thread: str, state: TurnState) -> None:
    """Mark what the refused run may have brought: new or changed messages, and the approval of waiting calls."""
    if owner := owners.owner(memory, thread) or state.get("archived_window", {}).get("user"):
        calls = [_name_of_call(state, call["id"]) for call in window.open_calls(state.get("messages", []))]
        with memory._archive.database.write() as session:
            forgotten.mark(session, owner, forgotten.Kind.REFUSED, [*_unnoted(state), *calls], moment_of(now()))


def without_refused(memory: Memory, user: str, state: TurnState) -> TurnState:
    """What a refused run had changed comes back from the archive."""
    unnoted = _unnoted(state)
    if not (ids := {unnoted[name].id for name in _marked(memory, user, list(unnoted))}):
        return state
    window_note = state.get("archived_window", {})
    checksums = {key: checksum for key, checksum in window_note.get("checksums", {}).items() if key not in ids}
    return TurnState(
        messages=[message for message in state["messages"] if message.id not in ids],
        archived_window=window_note | {"checksums": checksums, "overtaken": True},
    )


def approved_by_another(memory: Memory, user: str, state: TurnState, call_id: str | None) -> bool:
    return bool(_marked(memory, user, [_name_of_call(state, call_id)]))


def _marked(memory: Memory, user: str, names: list[str]) -> list[str]:
    with memory._archive.database.read() as session:
        return list(forgotten.among(session, user, forgotten.Kind.REFUSED, names))


def _unnoted(state: TurnState) -> dict[str, AnyMessage]:
    """By the name of its mark. A known ID with another text is an edit, which must not taint the original."""
    noted, held = state.get("archived_window", {}).get("checksums", {}), state.get("messages", [])
    changed = (message for message in held if noted.get(str(message.id)) != window.checksum(message))
    return {f"{message.id} {window.checksum(message)}": message for message in changed}


def _name_of_call(state: TurnState, call_id: str | None) -> str:
    calling = next((message.id for message in reversed(state["messages"]) if message.type == "ai"), None)
    return f"{calling} {call_id}"
