"""The indexes of recent users, each brought up to date with the database before it is used."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator, Sized
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from threadkeep.memory.search import segments
from threadkeep.memory.search.batch import Batch
from threadkeep.memory.search.conditions import Where
from threadkeep.memory.search.index import Index
from threadkeep.memory.search.labels import Labels, Mask
from threadkeep.storage import changes, messages, vectors
from threadkeep.storage.database import Database
from threadkeep.storage.users import User

MOST_ROWS = 300_000
MOST_INDEXES = 2_000
_PAGE = 10_000


@dataclass
class Cached:
    index: Index = field(default_factory=Index)
    version: int | None = None
    last_key: int = 0
    last_embedded: int = 0
    labels: Labels = field(default_factory=Labels)  # the messages' metadata, read when a filter first needs it
    last_labelled: int = 0
    unsaved: dict[int, Batch | None] = field(default_factory=dict)  # segments to save, each whole if it is at hand

    def __len__(self) -> int:
        return len(self.index)


Held = TypeVar("Held", bound=Sized)


@dataclass
class Slot(Generic[Held]):
    held: Held
    lock: threading.Lock = field(default_factory=threading.Lock)


class IndexCache(Generic[Held]):
    def __init__(self, empty: Callable[[], Held]) -> None:
        self._empty = empty
        self._cached: OrderedDict[Hashable, Slot[Held]] = OrderedDict()
        self._rows: dict[Hashable, int] = {}
        self._lock = threading.Lock()

    def __contains__(self, key: Hashable) -> bool:
        return key in self._cached

    @contextmanager
    def holding(self, key: Hashable) -> Iterator[Slot[Held]]:
        with self._lock:
            slot = self._cached.get(key) or self._cached.setdefault(key, Slot(self._empty()))
            self._cached.move_to_end(key)
        with slot.lock:
            try:
                yield slot
            except BaseException:
                slot.held = self._empty()  # it may be half loaded
                raise
        with self._lock:
            if key in self._cached:
                self._rows[key] = len(slot.held)
            while len(self._cached) > 1 and (len(self._cached) > MOST_INDEXES or sum(self._rows.values()) > MOST_ROWS):
                self._rows.pop(self._cached.popitem(last=False)[0], None)

    def drop(self, key: Hashable) -> None:
        with self._lock:
            self._cached.pop(key, None)
            self._rows.pop(key, None)


def catch_up(slot: Slot[Cached], database: Database, user: User) -> Cached:
    """Read only what is new or has changed."""
    if not _take_changes(slot.held, database, user):
        slot.held = Cached(version=user.rewrites)
    cached, index = slot.held, slot.held.index
    while cached.last_key < user.last_seq:
        number, offset = divmod(cached.last_key, changes.SEGMENT)
        batch, is_due = segments.batch_after(database, user, cached.last_key)
        index.extend(batch)
        cached.last_key = batch.last_key
        if is_due:
            cached.unsaved[number] = None if offset else batch
    index.link()
    while cached.last_embedded < user.embedded_seq:
        with database.read() as session:
            found = vectors.between(database, session, user, cached.last_embedded, _PAGE)
        if found:
            index.set_vectors(*found)
        cached.last_embedded = found[0][-1] if found and len(found[0]) == _PAGE else user.embedded_seq
    return cached


def meeting_where(cached: Cached, database: Database, user: User, where: Where) -> Mask:
    """For each row of the index."""
    if cached.last_labelled < user.last_seq:
        with database.read() as session:
            for seq, metadata in messages.metadata_between(session, user.id, cached.last_labelled, user.last_seq):
                cached.labels.put(seq, metadata)
        cached.last_labelled = user.last_seq
    return cached.labels.meeting(where, cached.last_key + 1)[cached.index.key.values]


def _take_changes(cached: Cached, database: Database, user: User) -> bool:
    """False if the index must start anew."""
    if cached.version is None or cached.version >= user.rewrites:
        return cached.version is not None
    with database.read() as session:
        changed = changes.between(session, user.id, cached.version, user.rewrites)
        current = {seq: m for seq, m in messages.by_seq(session, user.id, changed or ()).items() if not m.aside}
    if changed is None:
        return False
    cached.index.remove(sorted(changed - current.keys()))
    for seq in changed:
        cached.labels.put(seq, current[seq].metadata if seq in current else {})
    cached.version = user.rewrites
    return bool(2 * cached.index.alive.values.sum() >= len(cached.index))
