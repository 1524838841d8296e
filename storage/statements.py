"""What messages state. Facts are worked out from these rows, so a fact goes when its source does."""

import secrets
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from threadkeep.records import Statement
from threadkeep.storage import users
from threadkeep.storage.database import Row, Session, run_for_each
from threadkeep.storage.moments import written_at

BY_RULE = "rule"
BY_MODEL = "model"

_SELECT = """SELECT subject, relation, value, holds, sure, kin, replaces, origin, messages.id, seq, moment, zone,
                    position, thread_id, statements.id, fact_id, follows, revision, details
             FROM statements JOIN messages USING (user_id, seq) WHERE user_id = ?"""


@dataclass(frozen=True, slots=True)
class Sourced:
    statement: Statement
    origin: str
    source: str  # the message's ID
    seq: int
    at: datetime
    order: tuple[int, int, int]  # of its message: by date, not by when it was stored
    thread: int
    row: int
    fact_id: str | None  # taken over from a statement of the same fact that was deleted
    follows: int  # the user's `facts_revision` before and after it was stored
    revision: int
    edited: bool


def insert(session: Session, user_id: int, rows: Iterable[tuple[int, Statement, str]]) -> None:
    """Each row is a message's number, a statement and its origin. A message that is gone gets none.

    The rows link the user's old revision to the new one, so a cache can tell that nothing else has changed.
    """
    old, new = revision(session, user_id), 1 + secrets.randbits(52)
    session.run_many(
        """INSERT INTO statements (user_id, seq, subject, relation, value, holds, sure, kin, replaces, origin,
                                   follows, revision)
           SELECT user_id, seq, ?, ?, ?, ?, ?, ?, ?, ?, ?, ? FROM messages WHERE user_id = ? AND seq = ?""",
        (
            (s.subject, s.relation, s.value, int(s.holds), int(s.sure), s.kin, s.replaces, by, old, new, user_id, seq)
            for seq, s, by in rows
        ),
    )
    users.update(session, user_id, facts_revision=new)


def revision(session: Session, user_id: int) -> int:
    return next((int(found) for (found,) in session.run("SELECT facts_revision FROM users WHERE id = ?", user_id)), 0)


def in_order(session: Session, user_id: int, set_aside_too: bool = False) -> list[Sourced]:
    """By the date of their message, not by when they were stored: an old import never overrides newer news."""
    sql = f"{_SELECT} AND aside <= ? ORDER BY moment, position, seq, statements.id"
    return [_sourced(row) for row in session.run(sql, user_id, int(set_aside_too))]


def of_messages(session: Session, user_id: int, seqs: Iterable[int]) -> list[Sourced]:
    rows = run_for_each(session, f"{_SELECT} AND statements.seq IN ({{}})", user_id, values=seqs)
    return [_sourced(row) for row in rows]


def stored_after(session: Session, user_id: int, row: int) -> list[Sourced]:
    sql = f"{_SELECT} AND statements.id > ? AND aside = 0 ORDER BY statements.id"
    return [_sourced(found) for found in session.run(sql, user_id, row)]


def _sourced(row: Row) -> Sourced:
    subject, relation, value, holds, sure, kin, replaces, origin, source, seq, moment, zone, position = row[:13]
    thread, number, fact_id, follows, revised, details = row[13:]
    statement = Statement(subject, relation, value, bool(holds), bool(sure), kin, replaces)
    at, order, edited = written_at(moment, zone), (moment, position, seq), '"edited":true' in (details or "")
    return Sourced(statement, origin, source, seq, at, order, thread, number, fact_id, follows, revised, edited)


def set_fact_ids(session: Session, rows: Iterable[tuple[str, int]]) -> None:
    """Each is a fact's ID and a row's number."""
    session.run_many("UPDATE statements SET fact_id = ? WHERE id = ?", rows)


def all_replaces(session: Session, user_id: int) -> list[str]:
    sql = "SELECT replaces FROM statements WHERE user_id = ? AND replaces <> ''"
    return [replaces for (replaces,) in session.run(sql, user_id)]


def set_replaces(session: Session, row: int, replaces: str) -> None:
    session.run("UPDATE statements SET replaces = ? WHERE id = ?", replaces, row)


def delete_by_origin(session: Session, user_id: int, origin: str) -> None:
    session.run("DELETE FROM statements WHERE user_id = ? AND origin = ?", user_id, origin)
    users.note_new_facts(session, user_id)


def delete_of_message(session: Session, user_id: int, seq: int) -> None:
    if session.run("DELETE FROM statements WHERE user_id = ? AND seq = ? RETURNING id", user_id, seq):
        users.note_new_facts(session, user_id)


def blank_values(session: Session, user_id: int, seq: int, values: Iterable[str]) -> None:
    sql = "UPDATE statements SET value = '' WHERE user_id = ? AND seq = ? AND value = ?"
    session.run_many(sql, ((user_id, seq, value) for value in values))
    users.note_new_facts(session, user_id)
