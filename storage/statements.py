"""What messages claim. Facts are worked out from these rows, so a fact goes when its source does."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from threadkeep.records import Statement
from threadkeep.storage.database import Session
from threadkeep.storage.moments import time_at

BY_RULE = "rule"
BY_MODEL = "model"


@dataclass(frozen=True)
class Sourced:
    statement: Statement
    origin: str
    source: str  # the message's ID
    seq: int
    at: datetime


def insert(session: Session, user_id: int, rows: Iterable[tuple[int, Statement, str]]) -> None:
    """Each row is a message's number, a statement and its origin. A message that is gone gets none."""
    session.run_many(
        """INSERT INTO statements (user_id, seq, subject, relation, value, holds, origin)
           SELECT user_id, seq, ?, ?, ?, ?, ? FROM messages WHERE user_id = ? AND seq = ?""",
        ((s.subject, s.relation, s.value, int(s.holds), origin, user_id, seq) for seq, s, origin in rows),
    )


def in_order(session: Session, user_id: int, set_aside_too: bool = False) -> list[Sourced]:
    """By the date of their message, not by when they were stored: an old import never overrides newer news."""
    rows = session.run(
        """SELECT subject, relation, value, holds, origin, messages.id, seq, moment, zone
           FROM statements JOIN messages USING (user_id, seq) WHERE user_id = ? AND aside <= ?
           ORDER BY moment, position, seq, statements.id""",
        *(user_id, int(set_aside_too)),
    )
    return [
        Sourced(Statement(subject, relation, value, bool(holds)), origin, source, seq, time_at(moment, zone))
        for subject, relation, value, holds, origin, source, seq, moment, zone in rows
    ]


def delete_by_origin(session: Session, user_id: int, origin: str) -> None:
    session.run("DELETE FROM statements WHERE user_id = ? AND origin = ?", user_id, origin)


def delete_values(session: Session, user_id: int, seq: int, values: Iterable[str]) -> None:
    sql = "DELETE FROM statements WHERE user_id = ? AND seq = ? AND value = ?"
    session.run_many(sql, ((user_id, seq, value) for value in values))
