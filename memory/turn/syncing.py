"""Reads the window from the archive when its thread has changed behind it: by another writer, a crash or forgetting."""

from collections.abc import Sequence

from langchain_core.messages import AnyMessage

from threadkeep import limits
from threadkeep.errors import InputError
from threadkeep.memory.turn import editing, window
from threadkeep.memory.turn.comparing import Comparison, compare
from threadkeep.memory.turn.converting import is_passing
from threadkeep.memory.turn.notes import TurnState, WindowNote
from threadkeep.storage import messages, threads
from threadkeep.storage.database import Session
from threadkeep.storage.users import User

_BEYOND_WINDOW = 40  # messages that a prompt may hold


def in_step(session: Session, user: User, found: Comparison, note: WindowNote, size: int, changed: bool) -> TurnState:
    """The state's own messages if they are still the thread's end; otherwise the archive's."""
    turn = [message for message in found.turn if message.type != "system"]
    before = [message for message in found.held if all(message is not own for own in turn)]
    new = [message for message in before if found.is_new(message)]
    known = [message for message in before if not found.is_new(message)]
    agreed = noted(session, user, found.name, ())  # first, so that a write during the reads shows as a change later
    changed |= note.get("overtaken", False)  # the checkpoint is of another run, which has yet to close
    changed |= any(m.id not in note.get("checksums", ()) for m in known if not is_passing(m))
    thread = found.thread or threads.find(session, user.id, found.name)  # another writer may just have begun it
    if thread and (changed or found.forgotten or agreed["revision"] != note.get("revision")):
        question = messages.by_id(session, user.id, [found.question or ""]).get(found.question or "")
        stored = window.read(session, thread.id, max(size, 2), question)
        summaries = [message for message in known if message.type == "human" and is_passing(message)]
        known = [*summaries, *window.restored(stored, known)]
    if tried := editing.earlier_try(session, found):
        known = [message for message in known if message.id != tried.id]
    known = window.paired(window.trimmed(known, size))
    if len(new) > limits.WINDOW_MESSAGES:
        raise InputError(f"A turn takes {limits.WINDOW_MESSAGES:,} new messages at most. Use Memory.add for more.")
    held = [*window.pinned([*known, *new]), *(m for m in (*known, *new) if m.type != "system"), *turn]
    archived = [message for message in held if any(message is old for old in known) or message.id in found.stored]
    return TurnState(messages=held, archived_window=agreed | {"checksums": checksums(archived)})


def until_reply(session: Session, user: User | None, name: str, held: list[AnyMessage], size: int) -> list[AnyMessage]:
    """The thread up to our reply, with the turns that came in between."""
    last = messages.by_id(session, user.id, [str(held[-1].id)]) if user and held else {}
    if not (user and last and (thread := threads.find(session, user.id, name))):
        return held
    stored = [*window.read(session, thread.id, max(size, 2), *last.values()), *last.values()]
    return window.paired(window.restored(stored, held), close_last=False)


def dialogue_before(
    session: Session, user: User | None, name: str, held: Sequence[AnyMessage], question: str
) -> list[AnyMessage]:
    """The window before the question and, since the window bounds only the checkpoint, what came before it."""
    earlier = [message for message in held[: window.question_at(held, question)] if message.type != "system"]
    first = messages.by_id(session, user.id, [str(earlier[0].id)]).get(str(earlier[0].id)) if user and earlier else None
    if user and first and first.thread == name and (thread := threads.find(session, user.id, name)):
        return window.paired([*window.restored(messages.dialogue(session, thread.id, _BEYOND_WINDOW, first)), *earlier])
    return window.paired(earlier)


def view(session: Session, user: User, name: str, state: TurnState, size: int) -> list[AnyMessage] | None:
    held, note = state.get("messages", []), state.get("archived_window", {})
    thread, is_recent = threads.find(session, user.id, name), note.get("erasures", user.erasures) == user.erasures
    if is_recent and (thread and thread.revision) == note.get("revision"):
        return None
    found = compare(session, user, name, held, note, None)
    if thread:
        stored = window.restored(window.read(session, thread.id, size), found.held)
    else:
        stored = [message for message in found.held if message.id in found.stored]
    on_its_way = [message for message in found.held if is_recent and found.is_new(message)]
    return [*window.paired(window.trimmed(stored, size), close_last=False), *on_its_way]


def noted(session: Session, user: User, name: str, archived: Sequence[AnyMessage]) -> WindowNote:
    thread = threads.find(session, user.id, name)
    revision = thread.revision if thread else None
    return WindowNote(user=user.name, revision=revision, erasures=user.erasures, checksums=checksums(archived))


def checksums(archived: Sequence[AnyMessage]) -> dict[str, int]:
    return {str(message.id): window.checksum(message) for message in archived if not is_passing(message)}
