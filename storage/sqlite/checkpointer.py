"""LangGraph's SqliteSaver, on our connections."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import ClassVar

from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.checkpoint.sqlite import SqliteSaver

from threadkeep.storage.checkpointer import Checkpointer
from threadkeep.storage.database import Database


class SqliteCheckpointer(Checkpointer, SqliteSaver):
    writes_table = "writes"
    run_id = "json_extract(CAST(metadata AS TEXT), '$.run_id')"
    columns: ClassVar = {
        "checkpoints": "checkpoint_ns, checkpoint_id, parent_checkpoint_id, type, checkpoint, metadata",
        "writes": "checkpoint_ns, checkpoint_id, task_id, task_path, idx, channel, type, value",
    }

    def __init__(self, database: Database, keep: int) -> None:
        BaseCheckpointSaver.__init__(self)
        self.database, self.keep = database, keep
        self.is_setup = True  # our migrations make the tables

    def get_next_version(self, current: str | None, channel: None) -> str:
        """The stock form, but for its random ending: a checkpoint here holds its own values, so forks cannot clash."""
        return f"{int(str(current or 0).partition('.')[0]) + 1:032}"

    @property
    def conn(self) -> sqlite3.Connection:  # type: ignore[override]
        return self.database.current_connection  # type: ignore[no-any-return]

    @contextmanager
    def cursor(self, transaction: bool = True) -> Iterator[sqlite3.Cursor]:
        with self.database.read() as session, closing(session.connection.cursor()) as cursor:
            yield cursor
