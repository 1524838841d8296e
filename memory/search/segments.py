"""A user's messages as batches, from the segments that are saved in the database where there are any.

A change to a message deletes its segment in the same transaction, so forgetting leaves none of its words there.
"""

import json
from contextlib import suppress

from threadkeep.memory.search.batch import LAYOUT, Batch, Entry
from threadkeep.storage import changes, messages, users
from threadkeep.storage.changes import SEGMENT
from threadkeep.storage.database import Database, Row
from threadkeep.storage.users import User


def batch_after(database: Database, user: User, seq: int) -> tuple[Batch, int, bool]:
    """The messages up to the end of the next segment, the number that they reach, and whether to save that segment."""
    last = min(user.last_seq, (seq // SEGMENT + 1) * SEGMENT)
    is_whole = last - seq == SEGMENT
    with database.read() as session:
        if is_whole and (saved := changes.segment(session, user.id, seq // SEGMENT, LAYOUT)):
            with suppress(ValueError, EOFError):  # a damaged one is read anew from the archive
                return Batch.from_bytes(saved), last, False
        rows = messages.rows_to_index(session, user.id, seq, last)
    return Batch.of([_entry(row) for row in rows]), last, is_whole


def save_missing(database: Database, user: User) -> None:
    if user.last_seq < SEGMENT:
        return
    with database.read() as session:
        saved = changes.saved_segments(session, user.id, LAYOUT)
    for number in sorted(set(range(user.last_seq // SEGMENT)) - saved):
        if not save(database, user, number, batch_after(database, user, number * SEGMENT)[0]):
            return


def save(database: Database, user: User, number: int, batch: Batch) -> bool:
    """False if a message has changed since `user` was read, as the batch may then hold what was forgotten."""
    with database.write(flush=False) as session:
        current = users.lock(database, session, user.name)
        if is_same := current is not None and (current.id, current.rewrites) == (user.id, user.rewrites):
            changes.save_segment(session, user.id, number, LAYOUT, batch.to_bytes())
    return is_same


def _entry(row: Row) -> Entry:
    entry = Entry(*row[:-1])
    if row[-1] is None:
        return entry
    passage = json.loads(row[-1])
    headings = " ".join([*passage.get("parents", ()), passage.get("place") or ""])
    return entry._replace(document=passage.get("document", ""), heading=headings)
