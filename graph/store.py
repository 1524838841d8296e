"""A LangGraph store in our database, with our recall behind `search`."""

import asyncio
import json
import os
import secrets
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice, takewhile
from typing import Any, Self

from langgraph.store.base import (
    BaseStore,
    GetOp,
    Item,
    ListNamespacesOp,
    MatchCondition,
    Op,
    PutOp,
    Result,
    SearchItem,
    SearchOp,
)
from langgraph.store.base.embed import get_text_at_path

from threadkeep import limits
from threadkeep.errors import InputError
from threadkeep.memory.archive.inputs import checked_json, checked_text, now
from threadkeep.memory.search.conditions import checked_where
from threadkeep.memory.search.items import ItemRecaller
from threadkeep.models.embedding.embedder import Embeddings, open_embedder
from threadkeep.settings import load_settings, whole_number
from threadkeep.storage import items
from threadkeep.storage.items import Namespace, StoredItem
from threadkeep.storage.moments import moment_of, time_at
from threadkeep.storage.opening import open_database


class ThreadkeepStore(BaseStore):
    def __init__(self, db: str | os.PathLike[str] | None = None, *, embeddings: Embeddings | str | None = None) -> None:
        settings = load_settings()
        embedder = open_embedder(settings.embedder if embeddings is None else embeddings)
        self._database = open_database(settings.db if db is None else db)
        self._recaller = ItemRecaller(self._database, embedder)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        self._database.close()

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        """As in LangGraph's own stores, a batch reads first and then writes, here in one transaction."""
        listed = list(ops)
        results = [None if isinstance(op, PutOp) else self._read(op) for op in listed]
        if puts := {(op.namespace, op.key): op for op in listed if isinstance(op, PutOp)}:
            self._write(list(puts.values()))
        return results

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        return await asyncio.to_thread(self.batch, list(ops))

    def _read(self, op: Op) -> Result:
        if isinstance(op, GetOp):
            checked_json([op.namespace, op.key], "A namespace with its key")
            with self._database.read() as session:
                found = items.get(session, op.namespace, op.key)
            return Item(**_fields(found)) if found else None
        if not isinstance(op, SearchOp | ListNamespacesOp):
            raise InputError(f"A store knows no operation {type(op).__name__}.")
        start, limit = whole_number(op.offset, "offset", least=0), whole_number(op.limit, "limit", 0, 10**18)
        if isinstance(op, SearchOp):
            return list(islice(self._search(op, start + limit), start, start + limit))
        return self._namespaces(op)[start : start + limit]

    def _search(self, op: SearchOp, count: int) -> Iterator[SearchItem]:
        checked_json(op.namespace_prefix, "A namespace")
        checked_where({} if op.filter is None else op.filter, "A filter")
        scores: dict[int, float] = {}
        if op.query and op.query.strip():
            query = checked_text(op.query, "The query", limits.QUERY_CHARS)
            scores, is_strict = self._recaller.find(op.namespace_prefix, query, count, op.filter)
            found = items.each(self._database, list(scores))
            yield from (SearchItem(**_fields(item), score=scores[item.id]) for item in found)
            if is_strict:
                return
        if op.filter:
            ids = self._recaller.meeting(op.namespace_prefix, op.filter)
        else:
            with self._database.read() as session:
                ids = items.ids_in_order(session, op.namespace_prefix)
        yield from (SearchItem(**_fields(item)) for item in items.each(self._database, ids) if item.id not in scores)

    def _namespaces(self, op: ListNamespacesOp) -> list[Namespace]:
        conditions = op.match_conditions or ()
        prefix = next((condition.path for condition in conditions if condition.match_type == "prefix"), ())
        checked_json(prefix, "A namespace")
        with self._database.read() as session:
            under = items.namespaces(session, tuple(takewhile(lambda label: label != "*", prefix)))
        return sorted({found[: op.max_depth] for found in under if all(_matches(found, c) for c in conditions)})

    def _write(self, puts: Sequence[PutOp]) -> None:
        with self._database.write() as session:
            if len(puts) > 1:
                items.lock_for_several(self._database, session)
            for op in puts:
                checked_text(f"{'.'.join(op.namespace)}:{op.key}", "A namespace with its key", limits.NAME_CHARS)
                if op.value is None:
                    items.delete(session, op.namespace, op.key)
                    continue
                if not isinstance(op.value, Mapping):
                    raise InputError(f"An item's value must be a dict, not {type(op.value).__name__}.")
                value = checked_json(dict(op.value), "An item's value")
                text = _searched_text(json.loads(value), op.index)
                moment = moment_of(now())  # a revision rises with the time, and two of one moment still differ
                items.put(session, op.namespace, op.key, value, text, moment, moment << 10 | secrets.randbits(10))


def _fields(item: StoredItem) -> dict[str, Any]:
    times = {"created_at": time_at(item.created), "updated_at": time_at(item.updated)}
    return {"namespace": item.namespace, "key": item.key, "value": item.value, **times}


def _searched_text(value: dict[str, Any], index: Sequence[str] | bool | None) -> str | None:
    if index is False:
        return None
    by_path = isinstance(index, Sequence) and "$" not in index
    found = [text for path in index for text in get_text_at_path(value, path)] if by_path else _leaves(value)  # type: ignore[union-attr]
    return "\n".join(found).strip() or None


def _leaves(value: Any) -> list[str]:
    if isinstance(value, dict | list):
        return [leaf for child in (value.values() if isinstance(value, dict) else value) for leaf in _leaves(child)]
    return [] if value is None or isinstance(value, bool) else [str(value)]


def _matches(namespace: Namespace, condition: MatchCondition) -> bool:
    length = len(condition.path)
    part = namespace[:length] if condition.match_type == "prefix" else namespace[len(namespace) - length :]
    return length <= len(namespace) and all(
        want in ("*", label) for want, label in zip(condition.path, part, strict=True)
    )
