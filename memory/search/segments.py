"""A user's messages as batches, from the segments that are saved in the database where there are any.

A change to a message deletes its segment in the same transaction, so forgetting leaves none of its words there.
"""

import json
from contextlib import suppress

from threadkeep.memory.search.batch import LAYOUT, Batch, Entry
from threadkeep.storage import changes, messages, users
from threadkeep.storage.changes import SEGMENT
from threadkeep.storage.database import Database, Row, Session
from threadkeep.storage.users import User

STEP = 64  # a segment that is not full is saved anew each time that the messages' numbers pass a multiple of this


def batch_after(database: Database, user: User, seq: int) -> tuple[Batch, bool]:
    """The next messages, within one segment, and whether that segment is due to be saved."""
    last = min(user.last_seq, (seq // SEGMENT + 1) * SEGMENT)
    is_due = _passes_a_step(seq, last)
    with database.read() as session:
        if is_due and seq % SEGMENT == 0 and (saved := _saved(session, user, seq // SEGMENT)):
            return saved, False
        rows = messages.rows_to_index(session, user.id, seq, last)
    return Batch.of([_entry(row) for row in rows], last), is_due


def save_new(database: Database, user: User, new: int) -> None:
    """After `new` messages: their segments, and any that are missing."""
    if not _passes_a_step(user.last_seq - new, user.last_seq):
        return
    with database.read() as session:
        saved = changes.saved_segments(session, user.id, LAYOUT)
    for number in range(user.last_seq // SEGMENT + 1):
        if number not in saved or number >= (user.last_seq - new) // SEGMENT:
            save(database, user, number)


def save(database: Database, user: User, number: int, batch: Batch | None = None) -> None:
    """Unless a message has changed since `user` was read, as the batch may then hold what was forgotten."""
    if batch := batch or _brought_up_to_date(database, user, number):
        data = batch.to_bytes()
        with database.write(flush=False) as session:
            current = users.lock(database, session, user.name)
            if current is not None and (current.id, current.rewrites) == (user.id, user.rewrites):
                changes.save_segment(session, user.id, number, LAYOUT, data)


def _brought_up_to_date(database: Database, user: User, number: int) -> Batch | None:
    """None if the saved segment lacks too little."""
    last = min(user.last_seq, (number + 1) * SEGMENT)
    with database.read() as session:
        saved = _saved(session, user, number) or Batch.of([], number * SEGMENT)
        if not _passes_a_step(saved.last_key, last):
            return None
        rows = messages.rows_to_index(session, user.id, saved.last_key, last)
    return saved.followed_by(Batch.of([_entry(row) for row in rows], last))


def _saved(session: Session, user: User, number: int) -> Batch | None:
    with suppress(ValueError, EOFError):  # a damaged one is read anew from the archive
        if data := changes.segment(session, user.id, number, LAYOUT):
            return Batch.from_bytes(data)
    return None


def _passes_a_step(seq: int, last: int) -> bool:
    return seq // STEP < last // STEP


def _entry(row: Row) -> Entry:
    entry = Entry(*row[:-1])
    if row[-1] is None:
        return entry
    passage = json.loads(row[-1])
    headings = " ".join([*passage.get("parents", ()), passage.get("place") or ""])
    return entry._replace(document=passage.get("document", ""), heading=headings)
