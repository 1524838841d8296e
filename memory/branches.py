"""Edits, regenerated replies and forks. What they replace is set aside, never deleted.

Where a function takes a session, the caller has locked the user in it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from threadkeep.errors import InputError
from threadkeep.memory.archive import Archive
from threadkeep.memory.inputs import new_id
from threadkeep.records import Message
from threadkeep.storage import branches, changes, messages, threads, users
from threadkeep.storage.database import Session
from threadkeep.storage.users import User


def rewind(session: Session, user: User, thread: str, head: Message | None) -> None:
    """Make `head` the thread's last message, on whichever branch it is. None empties the current branch."""
    restored: dict[str, Message] = {}
    while head is not None and head.aside and head.id not in restored:  # an import may bring a circle
        restored[head.id] = head
        head = messages.by_id(session, user.id, [head.parent]).get(head.parent) if head.parent else None
    if (found := threads.find(session, user.id, thread)) is None:
        return
    replaced = messages.following(session, found.id, head)
    if replaced or restored:
        branches.set_aside(session, user.id, replaced, head.id if head else None)
        chain = list(restored.values())[::-1]
        if chain:
            position = max(chain[0].position, head.position + 1 if head else 0)
            branches.put_at(session, user.id, (message.seq for message in chain), position)
        _note_change(session, user, thread, None if chain else [message.seq for message in replaced])


def cut_from(session: Session, user: User, message: Message) -> None:
    """Set a message aside with all that follows it, and free its ID for its next version."""
    rewind(session, user, message.thread, message)
    [message] = messages.by_id(session, user.id, [message.id]).values()
    thread_id = threads.touch(session, user.id, message.thread).id
    branches.adopt(session, thread_id, message.id, _retire(session, user, thread_id, message))


def edit(archive: Archive, session: Session, user: User, old: Message, new: Message) -> None:
    """Put `new` in the place of `old`, under its ID. What follows it stays."""
    thread_id = threads.touch(session, user.id, old.thread).id
    branches.adopt(session, thread_id, old.id, _retire(session, user, thread_id, old))
    branches.make_room_after(session, thread_id, old)
    details = new.details | {"edited": True}
    archive.append(session, user.name, [replace(new, id=old.id, position=old.position, parent=None, details=details)])


def update(archive: Archive, name: str, message_id: str, text: str | None, metadata: Mapping[str, Any] | None) -> None:
    """`Memory.update`, in a transaction of its own."""
    with archive.database.write() as session:
        user = users.lock(archive.database, session, name)
        old = messages.by_id(session, user.id, [message_id]).get(message_id) if user else None
        if user is None or old is None or old.aside or old.role == "setting":
            raise InputError(f"This user has no message with the ID {message_id!r:.60}. Nothing was changed.")
        if text not in (None, old.text):
            if "calls" in old.details:
                raise InputError("That message is a model's call to a tool, whose text cannot be changed.")
            edit(archive, session, user, old, replace(old, text=str(text)))
        if metadata is not None:
            current = messages.by_id(session, user.id, [message_id])[message_id]
            messages.set_metadata(session, user.id, current.seq, metadata)
            changes.note(session, user.id, [current.seq])


def move_to_end(session: Session, user: User, moved: Sequence[Message]) -> None:
    """For a turn that goes on after others have overtaken it."""
    thread_id = threads.touch(session, user.id, moved[0].thread).id
    before = messages.by_seq(session, user.id, (message.seq for message in moved)).values()
    position, _ = branches.end(session, thread_id) or (0, 0)
    branches.put_at(session, user.id, (message.seq for message in moved), position + 1)
    if any(message.aside for message in before):
        _note_change(session, user, moved[0].thread, None)


def _retire(session: Session, user: User, thread_id: int, message: Message) -> str:
    """Set one message aside under a new ID, which is returned."""
    before = messages.preceding(session, thread_id, message, 1)
    renamed = new_id()
    branches.set_aside(session, user.id, [message], before[0].id if before else None)
    branches.rename(session, user.id, message, renamed)
    original = message.details.get("version_of", message.id)
    messages.set_details(session, user.id, message.seq, message.details | {"version_of": original})
    _note_change(session, user, message.thread, [message.seq])
    return renamed


def _note_change(session: Session, user: User, thread: str, aside: Sequence[int] | None) -> None:
    """None if messages have come back, for which an index has no rows."""
    threads.touch(session, user.id, thread)
    users.note_new_facts(session, user.id)
    changes.note(session, user.id, aside)
