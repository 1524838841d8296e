"""The archive's table."""

import json
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import astuple, dataclass
from enum import IntFlag
from typing import Any

from threadkeep.details import Details
from threadkeep.records import Message, made
from threadkeep.storage.database import Database, Row, Session, run_for_each
from threadkeep.storage.moments import moment_of, written_at, zone_of

_PAGE = 2_000
_FROM = "FROM messages JOIN threads ON threads.id = thread_id"
COLUMNS = """messages.id, text, role, speaker, threads.name, moment, zone, details, metadata,
             seq, position, parent, aside, removed, version_of"""
_SELECT = f"SELECT {COLUMNS} {_FROM}"
_OF_USER = f"{_SELECT} WHERE messages.user_id = ?"
_ON_BRANCH = f"{_SELECT} WHERE thread_id = ? AND aside = 0"
_ALL = 2**62
_DIALOGUE = "removed = 0 AND role IN ('user', 'assistant', 'tool')"


class Trait(IntFlag):
    SEARCHED = 1
    EMBEDDED = 2
    ASKS = 4
    NAMES_SOMETHING = 8
    ABOUT_WRITER = 16
    INSTRUCTS = 32  # it gives a standing instruction, or takes one back
    PREFERS = 64
    ONLY_ASKS = 128
    ONLY_POINTS = 256  # a table of contents, or a bare heading


@dataclass(frozen=True)
class Derived:
    """What recall needs of a message and would be slow to work out on every load."""

    traits: int
    first_day: int = 0  # the ordinals of the days that it speaks of; 0 for none
    last_day: int = 0


def insert(session: Session, user_id: int, rows: Iterable[tuple[int, Message, Derived, int]]) -> None:
    """Each row is a thread's ID, a message with its place, what is derived from it, and its `jobs.Priority`."""
    session.run_many(
        """INSERT INTO messages (user_id, seq, thread_id, id, role, speaker, text, moment, zone, details, metadata,
                                 position, parent, aside, removed, version_of, traits, first_day, last_day, unread)
           VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)""",
        (
            (
                *(user_id, message.seq, thread_id, message.id, message.role, message.speaker, message.text),
                *(moment_of(message.at), zone_of(message.at), _json(message.details), _json(message.metadata)),
                *(message.position, message.parent_seq or None, int(message.aside), int(message.removed)),
                *(message.version_of, derived.traits, derived.first_day, derived.last_day, int(unread)),
            )
            for thread_id, message, derived, unread in rows
        ),
    )


def _json(value: Mapping[str, Any]) -> str | None:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")) if value else None


def _messages(rows: Iterable[Row]) -> list[Message]:
    return [from_row(row) for row in rows]


def from_row(row: Row) -> Message:
    """A row of `COLUMNS`."""
    message_id, text, role, speaker, thread, moment, zone, details, metadata, seq, position, parent, *flags = row
    fields = {
        "id": message_id,
        "text": text,
        "role": role,
        "speaker": speaker,
        "thread": thread,
        "at": written_at(moment, zone),
        "metadata": json.loads(metadata) if metadata else {},
        "owner": None,
        "details": json.loads(details) if details else {},
        "seq": seq,
        "parent": None,
        "parent_seq": parent or 0,
        "position": position,
        "aside": bool(flags[0]),
        "version_of": flags[2],
        "removed": bool(flags[1]),
        "sources": (),
    }
    return made(Message, fields)


def by_id(session: Session, user_id: int, ids: Iterable[str]) -> dict[str, Message]:
    rows = run_for_each(session, f"{_OF_USER} AND messages.id IN ({{}})", user_id, values=ids)
    return {message.id: message for message in _messages(rows)}


def by_seq(session: Session, user_id: int, seqs: Iterable[int]) -> dict[int, Message]:
    rows = run_for_each(session, f"{_OF_USER} AND seq IN ({{}})", user_id, values=seqs)
    return {message.seq: message for message in _messages(rows)}


def seqs_of(session: Session, user_id: int, ids: Iterable[str]) -> dict[str, int]:
    return dict(
        run_for_each(session, "SELECT id, seq FROM messages WHERE user_id = ? AND id IN ({})", user_id, values=ids)
    )


def ids_of(session: Session, user_id: int, seqs: Iterable[int]) -> dict[int, str]:
    return dict(
        run_for_each(session, "SELECT seq, id FROM messages WHERE user_id = ? AND seq IN ({})", user_id, values=seqs)
    )


def with_roles(session: Session, user_id: int, roles: Collection[str], last: int | None = None) -> list[Message]:
    sql = f"{_OF_USER} AND aside = 0 AND role IN ({','.join('?' * len(roles))})"
    return _last(session, sql, last, user_id, *roles)


def page_after(
    session: Session, user_id: int, thread_id: int | None, roles: Collection[str], place: tuple[int, int], count: int
) -> list[Message]:
    """Of a thread or else with these roles, in order, after a position and a number."""
    sql = _ON_BRANCH if thread_id else f"{_OF_USER} AND aside = 0 AND role IN ({','.join('?' * len(roles))})"
    sql += " AND (position, seq) > (?, ?) ORDER BY position, seq LIMIT ?"
    return _messages(session.run(sql, *([thread_id] if thread_id else [user_id, *roles]), *place, count))


def in_thread(session: Session, thread_id: int, last: int | None = None) -> list[Message]:
    return _last(session, _ON_BRANCH, last, thread_id)


def dialogue(session: Session, thread_id: int, last: int, until: Message | None = None) -> list[Message]:
    """Questions, replies, and the calls and results between them, up to the message `until`."""
    sql = f"{_ON_BRANCH} AND {_DIALOGUE}"
    if until is None:
        return _last(session, sql, last, thread_id)
    return _last(session, f"{sql} AND (position, seq) <= (?, ?)", last, thread_id, until.position, until.seq)


def whole_thread(session: Session, thread_id: int) -> list[Message]:
    """With what is off the head's path."""
    return _last(session, f"{_SELECT} WHERE thread_id = ?", None, thread_id)


def current_or_marked(session: Session, thread_id: int, detail: str) -> list[Message]:
    """The head's path, and what is off it with this detail."""
    sql = f"{_SELECT} WHERE thread_id = ? AND (aside = 0 OR details LIKE ?)"
    return _last(session, sql, None, thread_id, f'%"{detail}"%')


def older_than(session: Session, user_id: int, moment: int) -> list[Message]:
    return _last(session, f"{_OF_USER} AND moment < ?", None, user_id, moment)


def holding_any(session: Session, user_id: int, needles: Sequence[str]) -> list[Message]:
    """Those whose text has one of these, whatever the case of its ASCII letters."""
    holds = " OR ".join(["lower(text) LIKE ?"] * len(needles))
    return _messages(session.run(f"{_OF_USER} AND ({holds})", user_id, *(f"%{needle}%" for needle in needles)))


def threads_asking(session: Session, user_id: int, text: str, after_seq: int, count: int) -> list[str]:
    """The threads in which the user said just this, the latest first."""
    sql = f"SELECT name {_FROM} WHERE messages.user_id = ? AND seq > ? AND role = 'user' AND text = ?"
    rows = session.run(f"{sql} ORDER BY seq DESC LIMIT ?", user_id, after_seq, text, count)
    return list(dict.fromkeys(name for (name,) in rows))


def with_trait(session: Session, user_id: int, trait: Trait) -> list[Message]:
    return _last(session, f"{_OF_USER} AND aside = 0 AND {_has(trait)}", None, user_id)


def unread(session: Session, user_id: int, priority: int, count: int) -> list[Message]:
    """The oldest that the profile's model has yet to read."""
    sql = f"{_OF_USER} AND unread > 0 AND unread = ? AND aside = 0 ORDER BY moment, seq LIMIT ?"
    return _messages(session.run(sql, user_id, int(priority), count))


def requests(session: Session, thread_id: int, count: int, first: bool = False) -> list[Message]:
    """The user's last messages in the dialogue, or their `first`."""
    sql = f"{_ON_BRANCH} AND removed = 0 AND role = 'user'"
    if first:
        return _messages(session.run(f"{sql} ORDER BY position, seq LIMIT ?", thread_id, count))
    return _last(session, sql, count, thread_id)


def last_conversation(session: Session, user_id: int, but: str, count: int) -> list[Message]:
    """The user's last messages in the thread, other than `but`, in which something was said last."""
    thread = """SELECT other.id FROM threads AS other
        JOIN messages AS head ON head.user_id = other.user_id AND head.seq = other.head
        WHERE other.user_id = ? AND other.name <> ? AND head.role IN ('user', 'assistant', 'tool')
        ORDER BY head.moment DESC, head.seq DESC LIMIT 1"""
    sql = f"{_SELECT} WHERE thread_id = ({thread}) AND aside = 0 AND removed = 0 AND role = 'user'"
    return _last(session, sql, count, user_id, but)


def system_messages(session: Session, thread_id: int) -> list[Message]:
    return _last(session, f"{_ON_BRANCH} AND role = 'system' AND removed = 0", None, thread_id)


def preceding(session: Session, thread_id: int, mark: Message, count: int) -> list[Message]:
    return _last(session, f"{_ON_BRANCH} AND (position, seq) < (?, ?)", count, thread_id, mark.position, mark.seq)


def following(session: Session, thread_id: int, mark: Message | None, count: int | None = None) -> list[Message]:
    """With no mark, from the thread's beginning."""
    place = (mark.position, mark.seq) if mark else (-_ALL, 0)
    sql = f"{_ON_BRANCH} AND (position, seq) > (?, ?) ORDER BY position, seq LIMIT ?"
    return _messages(session.run(sql, thread_id, *place, _ALL if count is None else count))


def set_aside_in(session: Session, thread_id: int) -> list[Message]:
    return _messages(session.run(f"{_SELECT} WHERE thread_id = ? AND aside = 1 ORDER BY seq", thread_id))


def set_aside_by(session: Session, user_id: int) -> list[Message]:
    return _messages(session.run(f"{_OF_USER} AND aside = 1 AND role = 'user' ORDER BY seq", user_id))


def _last(session: Session, sql: str, count: int | None, *parameters: object) -> list[Message]:
    """The last messages that `sql` selects, in order."""
    rows = session.run(f"{sql} ORDER BY position DESC, seq DESC LIMIT ?", *parameters, _ALL if count is None else count)
    return _messages(reversed(rows))


def speakers(session: Session, user_id: int) -> list[str]:
    """Each name that a search's `speaker` can take."""
    sql = """SELECT DISTINCT COALESCE(speaker, role) FROM messages
             WHERE user_id = ? AND aside = 0 AND role NOT IN ('setting', 'profile')"""
    return sorted(name for (name,) in session.run(sql, user_id))


def after(session: Session, user_id: int, seq: int, count: int) -> list[Message]:
    return _messages(session.run(f"{_OF_USER} AND seq > ? ORDER BY seq LIMIT ?", user_id, seq, count))


def pages(database: Database, user_id: int, seq: int = 0) -> Iterator[list[Message]]:
    """All of a user's messages, those set aside too, in the order they were stored, a few thousand at a time."""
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


def rows_to_index(session: Session, user_id: int, seq: int, last_seq: int) -> list[Row]:
    """The fields of `search.batch.Entry`, then a passage's details."""
    return session.run(
        f"""SELECT seq, text, name, COALESCE(speaker, role), moment, zone, traits, first_day, last_day,
                   role, position, CASE WHEN role = 'document' THEN details END {_FROM}
            WHERE messages.user_id = ? AND seq > ? AND seq <= ? AND aside = 0 AND {_has(Trait.SEARCHED)}
            ORDER BY seq""",
        *(user_id, seq, last_seq),
    )


def metadata_between(session: Session, user_id: int, seq: int, last_seq: int) -> list[tuple[int, dict[str, Any]]]:
    sql = "SELECT seq, metadata FROM messages WHERE user_id = ? AND seq > ? AND seq <= ? AND metadata IS NOT NULL"
    return [(number, json.loads(metadata)) for number, metadata in session.run(sql, user_id, seq, last_seq)]


def _has(trait: Trait) -> str:
    return f"(traits & {trait.value}) <> 0"


def set_derived(session: Session, user_id: int, rows: Iterable[tuple[int, Derived]]) -> None:
    sql = "UPDATE messages SET traits = ?, first_day = ?, last_day = ? WHERE user_id = ? AND seq = ?"
    session.run_many(sql, ((*astuple(derived), user_id, seq) for seq, derived in rows))


def set_text(session: Session, user_id: int, seq: int, text: str) -> None:
    session.run("UPDATE messages SET text = ? WHERE user_id = ? AND seq = ?", text, user_id, seq)


def set_metadata(session: Session, user_id: int, seq: int, metadata: Mapping[str, Any]) -> None:
    session.run("UPDATE messages SET metadata = ? WHERE user_id = ? AND seq = ?", _json(metadata), user_id, seq)


def set_details(session: Session, user_id: int, seq: int, details: Details) -> None:
    session.run("UPDATE messages SET details = ? WHERE user_id = ? AND seq = ?", _json(details), user_id, seq)


def delete(session: Session, user_id: int, seqs: Sequence[int]) -> None:
    for table in ("statements", "vectors", "sources", "messages"):
        run_for_each(session, f"DELETE FROM {table} WHERE user_id = ? AND seq IN ({{}})", user_id, values=seqs)


def count(session: Session, user_id: int) -> int:
    return int(session.run("SELECT count(*) FROM messages WHERE user_id = ?", user_id)[0][0])
