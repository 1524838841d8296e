"""A thread's order and its branches.

The current branch is the thread's messages that are not `aside`, by `position` and then `seq`. A message that is set
aside is given its `parent`, so that its branch can be put back.
"""

from collections.abc import Iterable, Sequence

from threadkeep.records import Message
from threadkeep.storage.database import Session, run_for_each


def end(session: Session, thread_id: int) -> tuple[int, int] | None:
    """The position and the moment of the current branch's last message."""
    sql = "SELECT position, moment FROM messages WHERE thread_id = ? AND aside = 0"
    return next(iter(session.run(f"{sql} ORDER BY position DESC, seq DESC LIMIT 1", thread_id)), None)


def set_aside(session: Session, user_id: int, run: Sequence[Message], parent: str | None) -> None:
    """`run` is a stretch of the current branch, in order, which follows `parent`."""
    parents = [parent, *(message.id for message in run)]
    session.run_many(
        "UPDATE messages SET aside = 1, parent = ? WHERE user_id = ? AND seq = ?",
        ((before, user_id, message.seq) for before, message in zip(parents, run, strict=False)),
    )


def put_at(session: Session, user_id: int, seqs: Iterable[int], position: int) -> None:
    """Make these messages part of the current branch, in the order given, from `position` on."""
    session.run_many(
        "UPDATE messages SET aside = 0, parent = NULL, position = ? WHERE user_id = ? AND seq = ?",
        ((place, user_id, seq) for place, seq in enumerate(seqs, position)),
    )


def make_room_after(session: Session, thread_id: int, message: Message) -> None:
    sql = "UPDATE messages SET position = position + 1 WHERE thread_id = ? AND (position, seq) > (?, ?)"
    session.run(sql, thread_id, message.position, message.seq)


def rename(session: Session, user_id: int, message: Message, new_id: str) -> None:
    session.run("UPDATE messages SET id = ? WHERE user_id = ? AND seq = ?", new_id, user_id, message.seq)


def adopt(session: Session, thread_id: int, of: str, by: str | None) -> None:
    """Give the branches that follow the message `of` another parent."""
    session.run("UPDATE messages SET parent = ? WHERE thread_id = ? AND aside = 1 AND parent = ?", by, thread_id, of)


def take_out_of_window(session: Session, user_id: int, ids: Iterable[str]) -> None:
    run_for_each(session, "UPDATE messages SET removed = 1 WHERE user_id = ? AND id IN ({})", user_id, values=ids)


def take_all_before_out_of_window(session: Session, thread_id: int, message: Message) -> None:
    sql = "UPDATE messages SET removed = 1 WHERE thread_id = ? AND (position, seq) < (?, ?)"
    session.run(f"{sql} AND removed = 0 AND role <> 'system'", thread_id, message.position, message.seq)
