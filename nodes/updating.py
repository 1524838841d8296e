"""A thread's state outside a turn: what `get_state` shows, and what `update_state` stores."""

from collections.abc import Mapping, Sequence
from typing import Any

from langchain_core.messages import AnyMessage

from threadkeep.memory.archive.inputs import now
from threadkeep.memory.langchain_messages import as_record, is_synthetic
from threadkeep.memory.turn.records import Sent
from threadkeep.nodes import window
from threadkeep.nodes.beginning import numbers_in, trims
from threadkeep.nodes.setup import Run


def current_window(state: Mapping[str, Any], run: Run) -> list[AnyMessage] | None:
    """The window as the archive has it, if the thread has changed behind the state."""
    held, record = state.get("messages", []), state.get("archived_window", {})
    thread = run.turns.state(run.user, run.thread)
    is_recent = thread.user is None or record.get("erasures", thread.user.erasures) == thread.user.erasures
    if thread.user is None or (is_recent and thread.revision == record.get("revision")):
        return None
    stored = run.turns.numbers_of(run.user, [str(message.id) for message in held])
    known = window.reloaded(run, held, record, 0)[0] if thread.row else [m for m in held if m.id in stored]
    unstored = (
        message for message in held if message.id not in stored and message.id not in record.get("checksums", ())
    )
    on_its_way = [message for message in unstored if is_recent and not is_synthetic(message)]
    return [*window.paired(window.trimmed(known, run.setup.settings.window), close_last=False), *on_its_way]


def store_update(state: Mapping[str, Any], run: Run, given: Sequence[str], forked: bool) -> None:
    """`given` has the IDs that the update names, of which those that the state lacks were removed."""
    held, record, at = state.get("messages", []), state.get("archived_window", {}), now()
    checksums, present = record.get("checksums", {}), {message.id for message in held}
    changed = [m for m in held if not is_synthetic(m) and checksums.get(str(m.id)) != window.checksum(m)]
    changed = [m for m in changed if m.id in given or m.id not in checksums or not record.get("seqs")]
    removed = [key for key in dict.fromkeys([*given, *checksums]) if key not in present]
    earlier = [*record.get("seqs", {}).values()] or numbers_in(run, held, record)
    sent = Sent(
        [as_record(m, run.thread, at) for m in changed],
        None,
        removed,
        trims(record, removed),
        earlier if forked else None,
    )
    run.turns.update(run.user, run.thread, sent)
