"""The indexes of recent users, each brought up to date with the database before it is used."""

import json
import threading
from collections import OrderedDict
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from threadkeep.memory.recall.index import Entry, Index
from threadkeep.storage import messages, vectors
from threadkeep.storage.database import Database, Row
from threadkeep.storage.users import User

MOST_ROWS = 300_000
MOST_INDEXES = 2_000
_PAGE = 10_000


@dataclass
class Cached:
    index: Index = field(default_factory=Index)
    version: Hashable = None
    last_key: int = 0
    last_embedded: int = 0
    lock: threading.Lock = field(default_factory=threading.Lock)

    def clear(self, version: Hashable) -> None:
        self.index, self.version, self.last_key, self.last_embedded = Index(), version, 0, 0


class IndexCache:
    def __init__(self) -> None:
        self._cached: OrderedDict[Hashable, Cached] = OrderedDict()
        self._rows: dict[Hashable, int] = {}
        self._lock = threading.Lock()

    @contextmanager
    def holding(self, key: Hashable) -> Iterator[Cached]:
        with self._lock:
            cached = self._cached.get(key) or self._cached.setdefault(key, Cached())
            self._cached.move_to_end(key)
        with cached.lock:
            try:
                yield cached
            except BaseException:
                cached.clear(None)  # it may be half loaded
                raise
        with self._lock:
            if key in self._cached:
                self._rows[key] = len(cached.index)
            while len(self._cached) > 1 and (len(self._cached) > MOST_INDEXES or sum(self._rows.values()) > MOST_ROWS):
                self._rows.pop(self._cached.popitem(last=False)[0], None)

    def drop(self, key: Hashable) -> None:
        with self._lock:
            self._cached.pop(key, None)
            self._rows.pop(key, None)


def catch_up(cached: Cached, database: Database, user: User) -> Index:
    """Read only what is new, unless something was erased."""
    if cached.version != user.rewrites:
        cached.clear(user.rewrites)
    index = cached.index
    while cached.last_key < user.last_seq:
        with database.read() as session:
            rows = messages.rows_to_index(session, user.id, cached.last_key, user.last_seq, _PAGE)
        if rows:
            index.extend([_entry(row) for row in rows])
        cached.last_key = rows[-1][0] if len(rows) == _PAGE else user.last_seq
    index.link()
    while cached.last_embedded < user.embedded_seq:
        with database.read() as session:
            found = vectors.between(database, session, user, cached.last_embedded, _PAGE)
        if found:
            index.set_vectors(*found)
        cached.last_embedded = found[0][-1] if found and len(found[0]) == _PAGE else user.embedded_seq
    return index


def _entry(row: Row) -> Entry:
    entry = Entry(*row[:-1])
    if row[-1] is None:
        return entry
    passage = json.loads(row[-1])
    return entry._replace(document=passage.get("document", ""), heading=passage.get("place") or "")
