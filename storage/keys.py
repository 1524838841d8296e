"""The server's keys. Only a digest of each is kept."""

from dataclasses import dataclass
from datetime import datetime

from threadkeep.storage.database import Row, Session
from threadkeep.storage.moments import moment_of, time_at

_SELECT = "SELECT id, user_name, per_minute, created FROM api_keys"


@dataclass(frozen=True)
class Key:
    id: str
    user: str | None  # None acts for any
    per_minute: int  # requests
    created: datetime


def insert(session: Session, key: Key, digest: str) -> None:
    sql = "INSERT INTO api_keys (id, digest, user_name, per_minute, created) VALUES (?, ?, ?, ?, ?)"
    session.run(sql, key.id, digest, key.user, key.per_minute, moment_of(key.created))


def find(session: Session, digest: str) -> Key | None:
    return next(map(_key, session.run(f"{_SELECT} WHERE digest = ?", digest)), None)


def listed(session: Session) -> list[Key]:
    return [_key(row) for row in session.run(f"{_SELECT} ORDER BY created, id")]


def exist(session: Session) -> bool:
    return bool(session.run("SELECT 1 FROM api_keys LIMIT 1"))


def delete(session: Session, key_id: str, digest: str) -> bool:
    return bool(session.run("DELETE FROM api_keys WHERE id = ? OR digest = ? RETURNING id", key_id, digest))


def _key(row: Row) -> Key:
    return Key(row[0], row[1], row[2], time_at(row[3]))
