"""Recall over the items of the LangGraph store."""

from collections.abc import Collection, Sequence
from hashlib import blake2b

import numpy as np

from threadkeep.memory.recall import stages
from threadkeep.memory.recall.cache import Cached, IndexCache
from threadkeep.memory.recall.embedding import BATCH
from threadkeep.memory.recall.filters import Filters
from threadkeep.memory.recall.index import Entry
from threadkeep.memory.recall.search import Result, search
from threadkeep.models.embedding.embedder import Embedder
from threadkeep.storage import items
from threadkeep.storage.database import Database, Row
from threadkeep.storage.items import Namespace

_PIPELINE = stages.words, stages.meaning  # items have no neighbours and no speakers


class ItemRecaller:
    def __init__(self, database: Database, embedder: Embedder | None) -> None:
        self._database, self._embedder = database, embedder
        self._indexes = IndexCache()

    def find(self, prefix: Namespace, query: str, k: int, among: Collection[int] | None) -> Result:
        """Like LangGraph's own stores, it fills the page with the nearest items, however far they are."""
        embedder = self._embedder if self._embedder and self._embedder.available() else None
        with self._indexes.holding(prefix) as cached:
            self._catch_up(cached, prefix, embedder)
            allowed = Filters().mask(cached.index)
            if among is not None:
                allowed &= np.isin(cached.index.key.values, list(among))
            return search(
                cached.index, embedder, self._texts, query, allowed, k, pipeline=_PIPELINE, related_only=False
            )

    def _texts(self, ids: Sequence[int]) -> list[Row]:
        with self._database.read() as session:
            return items.texts(session, ids)

    def _catch_up(self, cached: Cached, prefix: Namespace, embedder: Embedder | None) -> None:
        """New items are appended. If an older one has changed or gone, the index starts anew."""
        with self._database.read() as session:
            count, revisions = items.state(session, prefix, cached.last_key)
            if cached.version != (count, revisions):
                cached.clear(None)
                count, revisions = 0, 0
            rows = items.rows_to_index(self._database, session, prefix, cached.last_key)
        cached.version = count + len(rows), revisions + sum(row[1] for row in rows)
        cached.last_key = rows[-1][0] if rows else cached.last_key
        if searched := [row for row in rows if row[2]]:
            cached.index.extend([Entry(key, text, str(key), "user", moment) for key, _, text, moment, *_ in searched])
            cached.index.link()
        if embedder:
            self._add_vectors(cached, embedder, searched)

    def _add_vectors(self, cached: Cached, embedder: Embedder, rows: list[Row]) -> None:
        model = f"{embedder.name} {blake2b(embedder.probe, digest_size=4).hexdigest()}"
        if ready := [row for row in rows if row[4] == model]:
            cached.index.set_vectors(
                [row[0] for row in ready], self._database.unpack_vectors([row[5] for row in ready])
            )
        due = [row for row in rows if row[4] != model]
        for start in range(0, len(due), BATCH):
            batch = due[start : start + BATCH]
            vectors = embedder.documents([row[2] for row in batch])
            cached.index.set_vectors([row[0] for row in batch], vectors)
            with self._database.write() as session:
                items.set_vectors(self._database, session, model, batch, vectors)
