"""The tables of a file that LangGraph's own SqliteSaver wrote."""

import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from threadkeep.errors import FormatError
from threadkeep.storage.sqlite.database import APPLICATION_ID

_OF_THREAD = "thread_id = ? AND checkpoint_ns = ''"  # the other namespaces are subgraphs'


class Saved(NamedTuple):
    parent: str | None
    kind: str | None
    content: bytes
    metadata: bytes | str | None


def open_unchanged(path: Path) -> sqlite3.Connection:
    """One snapshot of it."""
    path = path.resolve()
    # Even a reader makes a log beside a file that has none, unless it is told that the file is at rest.
    in_use = any(Path(f"{path}-{log}").exists() for log in ("wal", "journal"))
    with ExitStack() as unless_usable:
        connection = sqlite3.connect(f"{path.as_uri()}?mode=ro&immutable={int(not in_use)}", uri=True)
        unless_usable.callback(connection.close)
        connection.execute("BEGIN")
        if connection.execute("PRAGMA application_id").fetchone() == (APPLICATION_ID,):
            raise FormatError(f"Cannot import {path}: it is a Threadkeep database. Export from it, and import that.")
        if "checkpoint_ns" not in [column[1] for column in connection.execute("PRAGMA table_info(checkpoints)")]:
            raise FormatError(
                f"Cannot import {path}: it is a SQLite file without the checkpoints of LangGraph's SqliteSaver. "
                "Name the file that your graph's checkpointer writes."
            )
        unless_usable.pop_all()
    return connection


def threads(connection: sqlite3.Connection) -> list[str]:
    sql = "SELECT thread_id FROM checkpoints GROUP BY thread_id ORDER BY min(checkpoint_id)"
    return [str(thread) for (thread,) in connection.execute(sql)]


def current_branch(connection: sqlite3.Connection, thread: str) -> Iterator[Saved]:
    """The newest checkpoint with its ancestors, oldest first. Where a parent was pruned, the one before stands in."""
    sql = f"SELECT checkpoint_id, parent_checkpoint_id FROM checkpoints WHERE {_OF_THREAD} ORDER BY 1 DESC"
    parents = dict(connection.execute(sql, [thread]))
    branch: list[str] = []
    for checkpoint in parents:
        if not branch or parents[branch[-1]] == checkpoint or parents[branch[-1]] not in parents:
            branch.append(checkpoint)
    sql = f"SELECT parent_checkpoint_id, type, checkpoint, metadata FROM checkpoints WHERE {_OF_THREAD}"
    for checkpoint in reversed(branch):
        yield Saved(*connection.execute(f"{sql} AND checkpoint_id = ?", [thread, checkpoint]).fetchone())


def writes(
    connection: sqlite3.Connection, thread: str, checkpoint: str | None, channel: str
) -> list[tuple[str, bytes]]:
    sql = f"SELECT type, value FROM writes WHERE {_OF_THREAD} AND checkpoint_id = ? AND channel = ? ORDER BY rowid"
    return connection.execute(sql, [thread, checkpoint, channel]).fetchall()
