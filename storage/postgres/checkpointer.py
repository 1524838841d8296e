"""LangGraph's PostgresSaver, on our pool."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, ClassVar

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver, ChannelVersions, Checkpoint, CheckpointMetadata
from langgraph.checkpoint.postgres import PostgresSaver
from psycopg import Cursor
from psycopg.rows import DictRow, dict_row

from threadkeep.storage.checkpointer import Checkpointer
from threadkeep.storage.database import Database, Session
from threadkeep.storage.postgres.connections import escaped

_DELETE_UNUSED_BLOBS = """
DELETE FROM checkpoint_blobs WHERE thread_id = ? AND checkpoint_ns = ? AND (channel, version) NOT IN (
    SELECT key, value FROM checkpoints, jsonb_each_text(checkpoint -> 'channel_versions')
    WHERE thread_id = ? AND checkpoint_ns = ?
)"""


@dataclass(frozen=True)
class _AsBlob:
    """The stock saver puts a text into JSONB, which cannot hold NUL, and anything else into a blob."""

    text: str


class PostgresCheckpointer(Checkpointer, PostgresSaver):
    writes_table = "checkpoint_writes"
    run_id = "metadata ->> 'run_id'"
    columns: ClassVar = {
        "checkpoints": "checkpoint_ns, checkpoint_id, parent_checkpoint_id, type, checkpoint, metadata",
        "checkpoint_blobs": "checkpoint_ns, channel, version, type, blob",
        "checkpoint_writes": "checkpoint_ns, checkpoint_id, task_id, task_path, idx, channel, type, blob",
    }

    def __init__(self, database: Database, keep: int) -> None:
        BaseCheckpointSaver.__init__(self)
        self.database, self.keep = database, keep

    def put(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> RunnableConfig:
        values = {
            channel: _AsBlob(value) if isinstance(value, str) and "\0" in value else value
            for channel, value in checkpoint["channel_values"].items()
        }
        # Unchanged values are written too: another worker may have pruned the checkpoint that held them.
        versions = checkpoint["channel_versions"] | new_versions
        return super().put(config, {**checkpoint, "channel_values": values}, metadata, versions)

    def _dump_blobs(self, thread_id: str, checkpoint_ns: str, values: dict[str, Any], versions: ChannelVersions) -> Any:
        plain = {channel: value.text if isinstance(value, _AsBlob) else value for channel, value in values.items()}
        return super()._dump_blobs(thread_id, checkpoint_ns, plain, versions)

    @contextmanager
    def _cursor(self, *, pipeline: bool = False) -> Iterator[Cursor[DictRow]]:
        with self.database.read() as session, session.connection.cursor(binary=True, row_factory=dict_row) as cursor:
            yield cursor

    def _lock(self, session: Session, thread: str) -> None:
        session.connection.execute("SELECT pg_advisory_xact_lock(hashtextextended(%s, 0))", [escaped(thread)])

    def _delete(self, session: Session, thread: str, namespace: str, comparison: str, *values: object) -> None:
        super()._delete(session, thread, namespace, comparison, *values)
        session.run(_DELETE_UNUSED_BLOBS, thread, namespace, thread, namespace)
