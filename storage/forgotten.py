"""Marks of what was forgotten, so that an old copy does not bring it back. Each is a digest."""

from collections.abc import Iterable
from enum import StrEnum
from hashlib import blake2b
from typing import NamedTuple

from threadkeep.storage.database import Session, run_for_each


class Kind(StrEnum):
    MESSAGE = "message"
    THREAD = "thread"
    PART_OF_THREAD = "part of thread"
    RESENT = "resent"  # how a message is known if a client sends it again
    REFUSED = "refused"  # another user brought it into this one's thread


def _digest(*parts: str) -> str:
    return blake2b("\0".join(parts).encode(), digest_size=12).hexdigest()


class Mark(NamedTuple):
    moment: int  # when it was forgotten, to compare with the dates in an export
    seq: int  # the number of the user's last message then


def mark(session: Session, user: str, kind: Kind, names: Iterable[str], when: Mark) -> None:
    session.run_many(
        """INSERT INTO forgotten (owner, mark, moment, seq) VALUES (?, ?, ?, ?)
           ON CONFLICT (owner, mark) DO UPDATE SET moment = excluded.moment, seq = excluded.seq""",
        ((_digest(user, kind), _digest(user, kind, name), *when) for name in names),
    )


def among(session: Session, user: str, kind: Kind, names: Iterable[str]) -> dict[str, Mark]:
    """Those of the names that are marked."""
    by_digest = {_digest(user, kind, name): name for name in names}
    sql = "SELECT mark, moment, seq FROM forgotten WHERE owner = ? AND mark IN ({})"
    rows = run_for_each(session, sql, _digest(user, kind), values=by_digest)
    return {by_digest[digest]: Mark(moment, seq) for digest, moment, seq in rows}


def start_afresh(session: Session, user: str) -> None:
    """An import is taken whole again, but a client's copy of a thread is not. Messages are numbered from 1 again."""
    dropped = Kind.MESSAGE, Kind.THREAD, Kind.REFUSED
    session.run_many("DELETE FROM forgotten WHERE owner = ?", ([_digest(user, kind)] for kind in dropped))
    session.run("UPDATE forgotten SET seq = 0 WHERE owner = ?", _digest(user, Kind.PART_OF_THREAD))
