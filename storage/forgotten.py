"""Marks of what was forgotten, so that an old copy does not bring it back. They are digests of IDs, never of text."""

from collections.abc import Iterable
from enum import StrEnum
from hashlib import blake2b

from threadkeep.storage.database import Session, run_for_each


class Kind(StrEnum):
    MESSAGE = "message"
    THREAD = "thread"
    PART_OF_THREAD = "part of thread"
    REFUSED = "refused"  # another user brought it into this one's thread


def _digest(*parts: str) -> str:
    return blake2b("\0".join(parts).encode(), digest_size=12).hexdigest()


def mark(session: Session, user: str, kind: Kind, names: Iterable[str], moment: int) -> None:
    session.run_many(
        """INSERT INTO forgotten (owner, mark, moment) VALUES (?, ?, ?)
           ON CONFLICT (owner, mark) DO UPDATE SET moment = excluded.moment""",
        ((_digest(user, kind), _digest(user, kind, name), moment) for name in names),
    )


def among(session: Session, user: str, kind: Kind, names: Iterable[str]) -> dict[str, int]:
    """Those of the names that are marked, with the moment at which each was forgotten."""
    by_digest = {_digest(user, kind, name): name for name in names}
    sql = "SELECT mark, moment FROM forgotten WHERE owner = ? AND mark IN ({})"
    return {
        by_digest[found]: moment for found, moment in run_for_each(session, sql, _digest(user, kind), values=by_digest)
    }


def clear(session: Session, user: str, but: Kind) -> None:
    session.run_many("DELETE FROM forgotten WHERE owner = ?", ([_digest(user, kind)] for kind in Kind if kind != but))
