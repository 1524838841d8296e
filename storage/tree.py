"""The columns that give a message its place in its thread's tree.

`parent` is the tree. `aside` and `position` cache the head's path, so that one range of an index reads it: the path
is the thread's rows that are not `aside`, by `position` and then `seq`.
"""

from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from threadkeep.records import Message
from threadkeep.storage.database import Session, run_for_each

_ON_PATH = "FROM messages WHERE thread_id = ? AND aside = 0"


class PathEnd(NamedTuple):
    seq: int
    position: int
    moment: int


def end(session: Session, thread_id: int) -> PathEnd | None:
    sql = f"SELECT seq, position, moment {_ON_PATH} ORDER BY position DESC, seq DESC LIMIT 1"
    return next((PathEnd(*row) for row in session.run(sql, thread_id)), None)


def seqs_after(session: Session, thread_id: int, message: Message | None) -> list[int]:
    """On the path. With None, all of it."""
    place = (message.position, message.seq) if message else (-(2**62), 0)
    return [seq for (seq,) in session.run(f"SELECT seq {_ON_PATH} AND (position, seq) > (?, ?)", thread_id, *place)]


def set_aside(session: Session, user_id: int, seqs: Iterable[int]) -> None:
    run_for_each(session, "UPDATE messages SET aside = 1 WHERE user_id = ? AND seq IN ({})", user_id, values=seqs)


def put_on_path(session: Session, user_id: int, seqs: Iterable[int], position: int) -> None:
    """In the order given, from `position` on."""
    session.run_many(
        "UPDATE messages SET aside = 0, position = ? WHERE user_id = ? AND seq = ?",
        ((place, user_id, seq) for place, seq in enumerate(seqs, position)),
    )


def make_room_after(session: Session, thread_id: int, message: Message) -> None:
    sql = "UPDATE messages SET position = position + 1 WHERE thread_id = ? AND aside = 0 AND (position, seq) > (?, ?)"
    session.run(sql, thread_id, message.position, message.seq)


def link_path(session: Session, user_id: int, thread_id: int, position: int) -> None:
    """Give each message of the path, from `position` on, the one before it as its parent."""
    before = session.run(
        f"SELECT seq {_ON_PATH} AND position < ? ORDER BY position DESC, seq DESC LIMIT 1", thread_id, position
    )
    path = session.run(f"SELECT seq, parent {_ON_PATH} AND position >= ? ORDER BY position, seq", thread_id, position)
    parents = [before[0][0] if before else None, *(seq for seq, _ in path)]
    set_parents(session, user_id, {seq: new for (seq, old), new in zip(path, parents, strict=False) if old != new})


def children_of(session: Session, thread_id: int, seqs: Collection[int]) -> dict[int, int]:
    """Each child's parent."""
    sql = "SELECT seq, parent FROM messages WHERE thread_id = ? AND parent IN ({})"
    return dict(run_for_each(session, sql, thread_id, values=seqs))


def set_parents(session: Session, user_id: int, parents: Mapping[int, int | None]) -> None:
    sql = "UPDATE messages SET parent = ? WHERE user_id = ? AND seq = ?"
    session.run_many(sql, ((parent or None, user_id, seq) for seq, parent in parents.items()))


def set_id(session: Session, user_id: int, seq: int, message_id: str, version_of: str | None) -> None:
    sql = "UPDATE messages SET id = ?, version_of = ? WHERE user_id = ? AND seq = ?"
    session.run(sql, message_id, version_of, user_id, seq)


def set_removed(session: Session, user_id: int, seqs: Iterable[int], removed: bool = True) -> None:
    sql = "UPDATE messages SET removed = ? WHERE user_id = ? AND seq IN ({})"
    run_for_each(session, sql, int(removed), user_id, values=seqs)


def set_removed_before(session: Session, thread_id: int, message: Message) -> None:
    sql = "UPDATE messages SET removed = 1 WHERE thread_id = ? AND (position, seq) < (?, ?)"
    session.run(f"{sql} AND aside = 0 AND removed = 0 AND role <> 'system'", thread_id, message.position, message.seq)
