"""Work that waits for a model: a row for each user, and a mark on each message that the model has yet to read.

Times are the database's own, and only say when to try. The counter `lease` decides whose result is stored.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum

from threadkeep.storage.database import Database, Session, run_for_each

PROFILE = "profile"
FIRST_WAIT_MS = 20_000
# A call costs as much for one message as for a few, so a user who goes on talking is read in batches.
_MS_BETWEEN, _FULL_BATCH = 600_000, 12
_LEASE_MS = 180_000
_UNREAD = "unread > 0 AND aside = 0"
_THIS = f"user_id = ? AND kind = '{PROFILE}'"


class Priority(IntEnum):
    READ = 0
    BACKLOG = 1
    LIVE = 2
    LEFT_OUT = 3  # the model kept failing on it, so it waits for `catch_up`


@dataclass(frozen=True)
class Lease:
    user_id: int
    user: str
    number: int
    failures: int  # in a row


@dataclass(frozen=True)
class Progress:
    waiting: int  # messages
    left_out: int
    calls: int
    tokens: int


def add(database: Database, session: Session, user_id: int, live: int) -> None:
    """`live` counts the new messages that are no backlog."""
    when = f"""CASE WHEN excluded.live = 0 OR jobs.live + excluded.live >= {_FULL_BATCH}
                         OR jobs.last_run + {_MS_BETWEEN} < excluded.due THEN excluded.due
                    ELSE jobs.last_run + {_MS_BETWEEN} END"""
    session.run(
        f"""INSERT INTO jobs (user_id, kind, live, due) VALUES (?, '{PROFILE}', ?, {database.now} + ?)
            ON CONFLICT (user_id, kind) DO UPDATE
            SET live = jobs.live + excluded.live, due = CASE WHEN jobs.due < {when} THEN jobs.due ELSE {when} END""",
        *(user_id, live, FIRST_WAIT_MS),
    )


def lease_next(database: Database, session: Session) -> Lease | None:
    """Users with live messages first, and of those the one who has waited longest since their last turn here."""
    free = f"kind = '{PROFILE}' AND due <= {database.now} AND leased_until <= {database.now}"
    for (user_id,) in session.run(f"SELECT user_id FROM jobs WHERE {free} ORDER BY live = 0, last_run, due LIMIT 4"):
        if taken := _lease(database, session, user_id, free):
            return taken
    return None


def take_over(database: Database, session: Session, user_id: int) -> Lease | None:
    """Now, although another worker may hold it. That one's result will be dropped."""
    return _lease(database, session, user_id, f"kind = '{PROFILE}' AND due IS NOT NULL")


def _lease(database: Database, session: Session, user_id: int, condition: str) -> Lease | None:
    sql = f"""UPDATE jobs SET lease = lease + 1, leased_until = {database.now} + {_LEASE_MS}
              WHERE user_id = ? AND {condition}
              RETURNING (SELECT name FROM users WHERE users.id = jobs.user_id), lease, failures"""
    return next((Lease(user_id, *row) for row in session.run(sql, user_id)), None)


def holds(session: Session, lease: Lease) -> bool:
    return bool(session.run(f"SELECT 1 FROM jobs WHERE {_THIS} AND lease = ?", lease.user_id, lease.number))


def release(database: Database, session: Session, lease: Lease, failures: int = 0, wait_ms: int = 0) -> None:
    """It stays due while messages wait. The caller has locked the user."""
    waiting = f"FROM messages WHERE user_id = ? AND {_UNREAD} AND unread < {Priority.LEFT_OUT.value}"
    session.run(
        f"""UPDATE jobs SET leased_until = {database.now} + ?, last_run = {database.now}, failures = ?,
                live = (SELECT count(*) {waiting} AND unread = {Priority.LIVE.value}),
                due = CASE WHEN EXISTS (SELECT 1 {waiting}) THEN {database.now} END
            WHERE {_THIS} AND lease = ?""",
        *(wait_ms, failures, *[lease.user_id] * 3, lease.number),
    )


def note_call(session: Session, user_id: int, tokens: int) -> None:
    session.run(f"UPDATE jobs SET calls = calls + 1, tokens = tokens + ? WHERE {_THIS}", tokens, user_id)


def seconds_until_next(database: Database, session: Session) -> float | None:
    starts = "CASE WHEN due > leased_until THEN due ELSE leased_until END"
    [(wait,)] = session.run(f"SELECT min({starts}) - {database.now} FROM jobs WHERE due IS NOT NULL")
    return None if wait is None else max(0, wait) / 1_000


def set_priority(session: Session, user_id: int, seqs: Iterable[int], priority: Priority) -> None:
    sql = "UPDATE messages SET unread = ? WHERE user_id = ? AND seq IN ({})"
    run_for_each(session, sql, priority.value, user_id, values=seqs)


def retry_left_out(database: Database, session: Session, user_id: int) -> None:
    sql = f"UPDATE messages SET unread = ? WHERE user_id = ? AND {_UNREAD} AND unread = ? RETURNING seq"
    if session.run(sql, Priority.BACKLOG.value, user_id, Priority.LEFT_OUT.value):
        add(database, session, user_id, 0)


def unread_among(session: Session, user_id: int, ids: Iterable[str]) -> set[str]:
    """Those of the messages that no model has read. It never reads a setting."""
    sql = "SELECT id FROM messages WHERE user_id = ? AND (unread > 0 OR role = 'setting') AND id IN ({})"
    return {message_id for (message_id,) in run_for_each(session, sql, user_id, values=ids)}


def progress(session: Session, user_id: int | None = None) -> Progress:
    """Of one user, or of all."""
    whose, given = ("1 = 1", ()) if user_id is None else ("user_id = ?", (user_id,))
    sql = f"SELECT unread, count(*) FROM messages WHERE {whose} AND {_UNREAD} GROUP BY unread"
    counts: dict[int, int] = dict(session.run(sql, *given))
    left_out = counts.pop(Priority.LEFT_OUT, 0)
    [(calls, tokens)] = session.run(f"SELECT sum(calls), sum(tokens) FROM jobs WHERE {whose}", *given)
    return Progress(sum(counts.values()), left_out, int(calls or 0), int(tokens or 0))
