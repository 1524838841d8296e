"""Queries for reading a thread a page at a time."""

from threadkeep.records import Message
from threadkeep.storage.database import Session
from threadkeep.storage.messages import _SELECT, _messages
from threadkeep.storage.moments import moment_of

_IN_THREAD = f"{_SELECT} WHERE thread_id = ?"


def before(session: Session, thread_id: int, mark: Message, count: int, dialogue_only: bool = False) -> list[Message]:
    """The messages just before `mark`, oldest first."""
    roles = "AND role IN ('user', 'assistant')" if dialogue_only else ""
    sql = f"{_IN_THREAD} AND (moment, seq) < (?, ?) {roles} ORDER BY moment DESC, seq DESC LIMIT ?"
    return _messages(reversed(session.run(sql, thread_id, moment_of(mark.at), mark.seq, count)))


def after(session: Session, thread_id: int, mark: Message, count: int) -> list[Message]:
    sql = f"{_IN_THREAD} AND (moment, seq) > (?, ?) ORDER BY moment, seq LIMIT ?"
    return _messages(session.run(sql, thread_id, moment_of(mark.at), mark.seq, count))


def first(session: Session, thread_id: int, count: int) -> list[Message]:
    return _messages(session.run(f"{_IN_THREAD} ORDER BY moment, seq LIMIT ?", thread_id, count))


def speakers(session: Session, user_id: int) -> list[str]:
    """Each name that a search's `speaker` can take."""
    sql = "SELECT DISTINCT COALESCE(speaker, role) FROM messages WHERE user_id = ? AND role <> 'setting'"
    return sorted(name for (name,) in session.run(sql, user_id))
