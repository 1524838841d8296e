"""Joins an imported conversation to the thread that an earlier import made of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from threadkeep.memory.archive.tree import Tree
from threadkeep.records import Message
from threadkeep.storage import messages, threads
from threadkeep.storage.database import Session
from threadkeep.storage.users import User


@dataclass(frozen=True)
class Joined:
    new: list[Message]
    own: list[Message] = field(default_factory=list)  # said here after the branch that went; they follow `new`


def join(tree: Tree, session: Session, user: User, path: Sequence[Message], stored: Mapping[str, Message]) -> Joined:
    """Where the two part ways, the branch with the later message is current, and the other is set aside."""
    parents = [None, *(message.id for message in path)]
    new = [replace(m, parent=parent) for m, parent in zip(path, parents, strict=False) if m.id not in stored]
    if not new or (thread := threads.find(session, user.id, path[0].thread)) is None:
        return Joined(new)
    held = [stored[message.id] for message in path if message.id in stored]
    fork = max((m for m in held if not m.aside), key=lambda m: (m.position, m.seq), default=None)
    after = messages.following(session, thread.id, fork)
    rivals = [message for message in after if _was_imported(message)]
    if not rivals or (path[-1].id in stored and not stored[path[-1].id].aside):
        return Joined(new)
    if max(message.at for message in new) < max(message.at for message in rivals):
        return Joined([replace(message, aside=True) for message in new])
    tree.move_head(session, user, path[0].thread, held[-1] if held and held[-1].aside else fork)
    return Joined(new, [message for message in after if not _was_imported(message)])


def _was_imported(message: Message) -> bool:
    return message.id.startswith(f"{message.thread}:") or message.details.get("imported", False)
