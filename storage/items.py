"""The items of the LangGraph store. A namespace is stored as its labels, each ending in a full stop."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from threadkeep.storage.database import Database, Row, Session, run_for_each

Namespace = tuple[str, ...]

_SELECT = "SELECT id, namespace, key, value, created, updated FROM items"
_UNDER = "namespace >= ? AND namespace < ?"
_PAGE = 100
CHECKSUM_MODULUS = 2**32


@dataclass(frozen=True)
class StoredItem:
    id: int
    namespace: Namespace
    key: str
    value: dict[str, Any]
    created: int
    updated: int


def _joined(namespace: Namespace) -> str:
    # LangGraph allows no full stop in a label. One that comes all the same must not pass for two labels.
    return "".join(label.replace("%", "%25").replace(".", "%2E") + "." for label in namespace)


def _split(joined: str) -> Namespace:
    return tuple(label.replace("%2E", ".").replace("%25", "%") for label in joined.split(".")[:-1])


def _range(prefix: Namespace) -> tuple[str, str]:
    """The bounds of all namespaces that begin with these whole labels."""
    joined = _joined(prefix)
    return joined, f"{joined[:-1]}/" if prefix else "\U0010ffff" * 8


def _items(rows: Iterable[Row]) -> list[StoredItem]:
    return [StoredItem(row[0], _split(row[1]), row[2], json.loads(row[3]), *row[4:]) for row in rows]


def get(session: Session, namespace: Namespace, key: str) -> StoredItem | None:
    return next(iter(_items(session.run(f"{_SELECT} WHERE namespace = ? AND key = ?", _joined(namespace), key))), None)


def by_id(session: Session, ids: Iterable[int]) -> dict[int, StoredItem]:
    return {item.id: item for item in _items(run_for_each(session, f"{_SELECT} WHERE id IN ({{}})", values=ids))}


def lock_for_several(database: Database, session: Session) -> None:
    """Two transactions that each write several items could wait for each other, so they take turns."""
    session.run(f"SELECT 1 FROM format{database.row_lock}")


def put(
    session: Session, namespace: Namespace, key: str, value: str, text: str | None, moment: int, revision: int
) -> None:
    session.run(
        """INSERT INTO items (namespace, key, value, text, created, updated, revision) VALUES (?, ?, ?, ?, ?, ?, ?)
           ON CONFLICT (namespace, key) DO UPDATE SET value = excluded.value, text = excluded.text,
           updated = excluded.updated, revision = excluded.revision, embedder = NULL, vector = NULL""",
        *(_joined(namespace), key, value, text, moment, moment, revision),
    )


def delete(session: Session, namespace: Namespace, key: str) -> None:
    session.run("DELETE FROM items WHERE namespace = ? AND key = ?", _joined(namespace), key)


def ids_in_order(session: Session, prefix: Namespace) -> list[int]:
    """Namespace by namespace as each was first used, and within one as the items were first put."""
    sql = f"SELECT id FROM items WHERE {_UNDER} ORDER BY min(id) OVER (PARTITION BY namespace), id"
    return [item_id for (item_id,) in session.run(sql, *_range(prefix))]


def each(database: Database, ids: Sequence[int]) -> Iterator[StoredItem]:
    for start in range(0, len(ids), _PAGE):
        with database.read() as session:
            page = by_id(session, ids[start : start + _PAGE])
        yield from (page[item_id] for item_id in ids[start : start + _PAGE] if item_id in page)


def namespaces(session: Session, prefix: Namespace) -> list[Namespace]:
    return [
        _split(joined)
        for (joined,) in session.run(f"SELECT DISTINCT namespace FROM items WHERE {_UNDER}", *_range(prefix))
    ]


def state(session: Session, prefix: Namespace) -> tuple[int, int]:
    """How many items there are, and a checksum of their revisions."""
    sql = f"SELECT count(*), COALESCE(sum(revision & {CHECKSUM_MODULUS - 1}), 0) FROM items WHERE {_UNDER}"
    count, checksum = session.run(sql, *_range(prefix))[0]
    return count, int(checksum)


def revisions(session: Session, prefix: Namespace, after: int) -> list[tuple[int, int]]:
    return session.run(f"SELECT id, revision FROM items WHERE {_UNDER} AND revision > ?", *_range(prefix), after)


def values(session: Session, ids: Iterable[int]) -> list[Row]:
    sql = "SELECT id, revision, namespace, value FROM items WHERE id IN ({}) ORDER BY id"
    return run_for_each(session, sql, values=sorted(ids))


def rows_to_index(database: Database, session: Session, ids: Iterable[int]) -> list[Row]:
    sql = f"SELECT id, revision, text, updated, embedder, {database.vector_bytes} FROM items WHERE text IS NOT NULL"
    return run_for_each(session, f"{sql} AND id IN ({{}})", values=ids)


def texts(session: Session, ids: Iterable[int]) -> list[Row]:
    return run_for_each(session, "SELECT id, COALESCE(text, '') FROM items WHERE id IN ({})", values=ids)


def set_vectors(
    database: Database, session: Session, embedder: str, versions: Sequence[Row], vectors: NDArray[np.int8]
) -> None:
    """`versions` are IDs with the revisions that were embedded."""
    session.run_many(
        f"UPDATE items SET embedder = ?, vector = {database.vector_parameter} WHERE id = ? AND revision = ?",
        (
            (embedder, database.pack_vector(vector), *version[:2])
            for version, vector in zip(versions, vectors, strict=True)
        ),
    )
