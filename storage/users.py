"""The users table: one row a user, with the counters that tell a cache what has changed."""

import secrets
from dataclasses import dataclass, fields

from threadkeep.records import UserInfo
from threadkeep.storage.database import Database, Session
from threadkeep.storage.moments import time_at

_TABLES = "statements", "vectors", "sources", "messages", "threads", "thread_owners", "changes", "segments", "jobs"


@dataclass(frozen=True)
class User:
    id: int
    name: str
    last_seq: int
    rewrites: int  # the number of the last entry in the log of changes
    erasures: int  # new whenever something is forgotten, so a checkpoint can tell that it is older
    facts_revision: int
    embedded_seq: int  # messages up to here have their vectors
    profile_revision: int
    last_seen: int | None
    embedder: str | None
    embedder_probe: bytes | None


def nobody(name: str) -> User:
    """Stands for a user who has stored nothing, and can still read what is shared."""
    return User(0, name, 0, 0, 0, 0, 0, 0, None, None, None)


COLUMNS = [f"users.{column.name}" for column in fields(User)]
_SELECT = f"SELECT {', '.join(COLUMNS)} FROM users"


def find(session: Session, name: str) -> User | None:
    return next((User(*row) for row in session.run(f"{_SELECT} WHERE name = ?", name)), None)


def everyone(session: Session) -> list[User]:
    return [User(*row) for row in session.run(f"{_SELECT} ORDER BY id")]


def lock(database: Database, session: Session, name: str) -> User | None:
    """Every write to a user's memory begins here, so their messages are numbered in the order of commits."""
    return next((User(*row) for row in session.run(f"{_SELECT} WHERE name = ?{database.row_lock}", name)), None)


def lock_or_create(database: Database, session: Session, name: str) -> User:
    while (user := lock(database, session, name)) is None:
        create(session, name)
    return user


def create(session: Session, name: str) -> None:
    session.run("INSERT INTO users (name, erasures) VALUES (?, ?) ON CONFLICT DO NOTHING", name, _unique())


def outdated(session: Session) -> list[str]:
    """Those whose facts and traits were derived by an earlier release's rules."""
    return [name for (name,) in session.run("SELECT name FROM users WHERE outdated = 1")]


def is_outdated(session: Session, user_id: int) -> bool:
    return bool(session.run("SELECT 1 FROM users WHERE id = ? AND outdated = 1", user_id))


def listed(session: Session, after: str, count: int) -> list[UserInfo]:
    """By name, with what they and the assistant have said."""
    return _described(session, "name > ?", after, count)


def named(session: Session, name: str) -> list[UserInfo]:
    return _described(session, "name = ?", name, 1)


def _described(session: Session, condition: str, value: str, count: int) -> list[UserInfo]:
    said = "FROM messages WHERE user_id = users.id AND aside = 0 AND role IN ('user', 'assistant', 'system', 'tool')"
    sql = f"SELECT name, (SELECT count(*) {said}), (SELECT max(moment) {said}) FROM users WHERE {condition}"
    has_any = "EXISTS (SELECT 1 FROM messages WHERE user_id = users.id)"
    rows = session.run(f"{sql} AND {has_any} ORDER BY name LIMIT ?", value, count)
    return [UserInfo(name, said, None if last is None else time_at(last).astimezone()) for name, said, last in rows]


def holding_older(session: Session, moment: int) -> list[str]:
    sql = "SELECT name FROM users WHERE EXISTS (SELECT 1 FROM messages WHERE user_id = users.id AND moment < ?)"
    return [name for (name,) in session.run(sql, moment)]


def update(session: Session, user_id: int, **values: object) -> None:
    assignments = ", ".join(f"{column} = ?" for column in values)
    session.run(f"UPDATE users SET {assignments} WHERE id = ?", *values.values(), user_id)


def note_new_facts(session: Session, user_id: int) -> None:
    # Random, so that facts cached inside a transaction that was then rolled back are never taken for current.
    update(session, user_id, facts_revision=_unique())


def note_new_profile(session: Session, user_id: int) -> None:
    update(session, user_id, profile_revision=_unique())


def note_erasure(session: Session, user_id: int) -> None:
    update(session, user_id, erasures=_unique())


def _unique() -> int:
    return 1 + secrets.randbits(52)


def delete(session: Session, user_id: int) -> None:
    for table in _TABLES:
        session.run(f"DELETE FROM {table} WHERE user_id = ?", user_id)
    session.run("DELETE FROM users WHERE id = ?", user_id)
