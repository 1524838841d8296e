"""The archive's table."""

import json
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import astuple, dataclass
from enum import IntFlag
from typing import Any

from threadkeep.records import Message
from threadkeep.storage.database import Database, Row, Session, run_for_each
from threadkeep.storage.moments import moment_of, time_at, zone_of

_PAGE = 2_000
_FROM = "FROM messages JOIN threads ON threads.id = thread_id"
_SELECT = f"SELECT messages.id, text, role, speaker, name, moment, zone, details, seq {_FROM}"
_OF_USER = f"{_SELECT} WHERE messages.user_id = ?"


class Trait(IntFlag):
    SEARCHED = 1
    EMBEDDED = 2
    ASKS = 4
    NAMES_SOMETHING = 8
    ABOUT_WRITER = 16


@dataclass(frozen=True)
class Derived:
    """What recall needs of a message and would be slow to work out on every load."""

    traits: int
    first_day: int = 0  # the ordinals of the days that it speaks of; 0 for none
    last_day: int = 0


def insert(session: Session, user_id: int, rows: Iterable[tuple[int, int, Message, Derived]]) -> None:
    """Each row is a message's number, its thread's ID, the message, and what is derived from it."""
    session.run_many(
        """INSERT INTO messages (user_id, seq, thread_id, id, role, speaker, text, moment, zone, details,
                                 traits, first_day, last_day) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)""",
        (
            (
                *(user_id, seq, thread_id, message.id, message.role, message.speaker, message.text),
                *(moment_of(message.at), zone_of(message.at), _json(message.details)),
                *(derived.traits, derived.first_day, derived.last_day),
            )
            for seq, thread_id, message, derived in rows
        ),
    )


def _json(details: Any) -> str | None:
    return json.dumps(details, ensure_ascii=False, separators=(",", ":")) if details else None


def _messages(rows: Iterable[Row]) -> list[Message]:
    return [
        Message(
            id=message_id,
            text=text,
            role=role,
            speaker=speaker,
            thread=thread,
            at=time_at(moment, zone),
            details=json.loads(details) if details else {},
            seq=seq,
        )
        for message_id, text, role, speaker, thread, moment, zone, details, seq in rows
    ]


def by_id(session: Session, user_id: int, ids: Iterable[str]) -> dict[str, Message]:
    rows = run_for_each(session, f"{_OF_USER} AND messages.id IN ({{}})", user_id, values=ids)
    return {message.id: message for message in _messages(rows)}


def by_seq(session: Session, user_id: int, seqs: Iterable[int]) -> dict[int, Message]:
    rows = run_for_each(session, f"{_OF_USER} AND seq IN ({{}})", user_id, values=seqs)
    return {message.seq: message for message in _messages(rows)}


def with_roles(session: Session, user_id: int, roles: Collection[str], last: int | None = None) -> list[Message]:
    return _last(session, f"{_OF_USER} AND role IN ({','.join('?' * len(roles))})", last, user_id, *roles)


def in_thread(session: Session, thread_id: int, last: int | None = None) -> list[Message]:
    return _last(session, f"{_SELECT} WHERE thread_id = ?", last, thread_id)


def dialogue(session: Session, thread_id: int, last: int) -> list[Message]:
    return _last(session, f"{_SELECT} WHERE thread_id = ? AND role IN ('user', 'assistant')", last, thread_id)


def _last(session: Session, sql: str, count: int | None, *parameters: object) -> list[Message]:
    """The last messages that `sql` selects, oldest first."""
    rows = session.run(f"{sql} ORDER BY moment DESC, seq DESC LIMIT ?", *parameters, 2**62 if count is None else count)
    return _messages(reversed(rows))


def after(session: Session, user_id: int, seq: int, count: int) -> list[Message]:
    return _messages(session.run(f"{_OF_USER} AND seq > ? ORDER BY seq LIMIT ?", user_id, seq, count))


def pages(database: Database, user_id: int) -> Iterator[list[Message]]:
    """All of a user's messages in the order they were stored, a few thousand at a time."""
    seq = 0
    while True:
        with database.read() as session:
            page = after(session, user_id, seq, _PAGE)
        if not page:
            return
        yield page
        seq = page[-1].seq


def texts_to_embed(session: Session, user_id: int, seq: int, last_seq: int, count: int) -> list[Row]:
    sql = f"SELECT seq, id, text FROM messages WHERE user_id = ? AND seq > ? AND seq <= ? AND {_has(Trait.EMBEDDED)}"
    return session.run(f"{sql} ORDER BY seq LIMIT ?", user_id, seq, last_seq, count)


def rows_to_index(session: Session, user_id: int, seq: int, last_seq: int, count: int) -> list[Row]:
    """The fields of `recall.index.Entry`, then a passage's details."""
    return session.run(
        f"""SELECT seq, text, name, COALESCE(speaker, role), moment, zone, traits, first_day, last_day,
                   CASE WHEN role = 'document' THEN details END {_FROM}
            WHERE messages.user_id = ? AND seq > ? AND seq <= ? AND {_has(Trait.SEARCHED)} ORDER BY seq LIMIT ?""",
        *(user_id, seq, last_seq, count),
    )


def _has(trait: Trait) -> str:
    return f"(traits & {trait.value}) <> 0"


def set_derived(session: Session, user_id: int, rows: Iterable[tuple[int, Derived]]) -> None:
    sql = "UPDATE messages SET traits = ?, first_day = ?, last_day = ? WHERE user_id = ? AND seq = ?"
    session.run_many(sql, ((*astuple(derived), user_id, seq) for seq, derived in rows))


def delete(session: Session, user_id: int, seqs: Sequence[int]) -> None:
    for table in ("statements", "vectors", "messages"):
        run_for_each(session, f"DELETE FROM {table} WHERE user_id = ? AND seq IN ({{}})", user_id, values=seqs)


def count(session: Session, user_id: int) -> int:
    return int(session.run("SELECT count(*) FROM messages WHERE user_id = ?", user_id)[0][0])
