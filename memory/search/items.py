"""Recall over the items of the LangGraph store."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from hashlib import blake2b

import numpy as np

from threadkeep.memory.search import stages
from threadkeep.memory.search.batch import Batch, Entry
from threadkeep.memory.search.cache import IndexCache, Slot
from threadkeep.memory.search.column import Column
from threadkeep.memory.search.conditions import Where
from threadkeep.memory.search.embedding import BATCH
from threadkeep.memory.search.index import Index
from threadkeep.memory.search.labels import Labels, Mask
from threadkeep.memory.search.search import search
from threadkeep.models.embedding.embedder import Embedder
from threadkeep.storage import items
from threadkeep.storage.database import Database, Row
from threadkeep.storage.items import Namespace

_PIPELINE = stages.words, stages.meaning  # items have no neighbours and no speakers


@dataclass
class _Items:
    """Those under one prefix. Each version of an item takes the next key; key 0 is none's."""

    index: Index = field(default_factory=Index)
    labels: Labels = field(default_factory=Labels)
    ids: Column = field(default_factory=lambda: Column(np.int64))  # by key; 0 once the item has changed or gone
    spaces: Column = field(default_factory=lambda: Column(np.int32))  # by key, a number for its namespace
    space_numbers: dict[str, int] = field(default_factory=dict)
    known: dict[int, tuple[int, int]] = field(default_factory=dict)  # each ID's key and revision
    checksum: int = 0
    newest: int = -1  # revision
    last_indexed: int = 0  # key

    def __len__(self) -> int:
        return len(self.ids.values)

    def drop(self, ids: Sequence[int]) -> None:
        dropped = [self.known.pop(item) for item in ids if item in self.known]
        self.checksum -= sum(revision % items.CHECKSUM_MODULUS for _, revision in dropped)
        self.ids.values[keys := [key for key, _ in dropped]] = 0
        self.index.remove(keys)

    def take(self, rows: Sequence[Row]) -> None:
        self.drop([row[0] for row in rows])
        for key, (item, revision, _, value) in enumerate(rows, len(self)):
            self.known[item] = key, revision
            self.checksum += revision % items.CHECKSUM_MODULUS
            self.newest = max(self.newest, revision)
            self.labels.put(key, json.loads(value))
        self.ids.extend([row[0] for row in rows])
        self.spaces.extend([self.space_numbers.setdefault(row[2], len(self.space_numbers)) for row in rows])

    def meeting(self, where: Where | None) -> Mask:
        return np.asarray((self.ids.values > 0) & self.labels.meeting(where or {}, len(self)))


class ItemRecaller:
    def __init__(self, database: Database, embedder: Embedder | None) -> None:
        self._database, self._embedder = database, embedder
        self._cache = IndexCache(_Items)

    def find(self, prefix: Namespace, query: str, k: int, where: Where | None) -> tuple[dict[int, float], bool]:
        """The best items' scores by ID, and whether the query had operators.

        Like LangGraph's own stores, it fills the page with the nearest items, however far they are.
        """
        embedder = self._embedder if self._embedder and self._embedder.available() else None
        with self._cache.holding(prefix) as slot:
            held = self._caught_up(slot, prefix)
            self._index_new(held, embedder)

            def texts(keys: Sequence[int]) -> Iterator[tuple[int, str]]:
                with self._database.read() as session:
                    found = items.texts(session, held.ids.values[list(keys)].tolist())
                return ((held.known[item][0], text) for item, text in found)

            allowed = held.meeting(where)[held.index.key.values]
            result = search(held.index, embedder, texts, query, allowed, k, pipeline=_PIPELINE, related_only=False)
            return {held.ids.values.item(match.key): match.score for match in result.matches}, result.strict

    def meeting(self, prefix: Namespace, where: Where) -> list[int]:
        """The IDs of the items that pass, in the order of `items.ids_in_order`."""
        with self._cache.holding(prefix) as slot:
            held = self._caught_up(slot, prefix)
            ids, spaces = held.ids.values, held.spaces.values
            first_used = np.full(len(held.space_numbers) + 1, np.iinfo(np.int64).max)
            np.minimum.at(first_used, spaces[ids > 0], ids[ids > 0])
            keys = np.flatnonzero(held.meeting(where))
            return list(ids[keys[np.lexsort((ids[keys], first_used[spaces[keys]]))]].tolist())

    def _caught_up(self, slot: Slot[_Items], prefix: Namespace) -> _Items:
        """A revision is a time, so the newest are read first. Only a deletion or a slow clock needs all compared."""
        if len(slot.held) > 2 * len(slot.held.known) + BATCH:
            slot.held = _Items()
        held = slot.held
        with self._database.read() as session:
            if (state := items.state(session, prefix)) == (len(held.known), held.checksum):
                return held
            held.take(items.values(session, [item for item, _ in items.revisions(session, prefix, held.newest)]))
            if state != (len(held.known), held.checksum):
                current = dict(items.revisions(session, prefix, -1))
                held.drop(list(held.known.keys() - current.keys()))
                changed = [item for item, revision in current.items() if held.known.get(item, (0, -1))[1] != revision]
                held.take(items.values(session, changed))
        return held

    def _index_new(self, held: _Items, embedder: Embedder | None) -> None:
        while held.last_indexed < len(held) - 1:
            ids = held.ids.values[held.last_indexed + 1 : held.last_indexed + 1 + BATCH].tolist()
            with self._database.read() as session:
                found = {row[0]: row for row in items.rows_to_index(self._database, session, ids)}
            rows = {key: found[item] for key, item in enumerate(ids, held.last_indexed + 1) if item in found}
            held.index.extend(Batch.of([Entry(key, row[2], str(key), "user", row[3]) for key, row in rows.items()]))
            held.index.link()
            if embedder:
                self._add_vectors(held.index, embedder, rows)
            held.last_indexed += len(ids)

    def _add_vectors(self, index: Index, embedder: Embedder, rows: dict[int, Row]) -> None:
        model = f"{embedder.name} {blake2b(embedder.probe, digest_size=4).hexdigest()}"
        if ready := {key: row[5] for key, row in rows.items() if row[4] == model}:
            index.set_vectors(list(ready), self._database.unpack_vectors(list(ready.values())))
        if due := {key: row for key, row in rows.items() if row[4] != model}:
            vectors = embedder.documents([row[2] for row in due.values()])
            index.set_vectors(list(due), vectors)
            with self._database.write() as session:
                items.set_vectors(self._database, session, model, list(due.values()), vectors)
