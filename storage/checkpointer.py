"""What we add to LangGraph's savers: async twins, pruning, copying and deleting by run."""

import asyncio
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any, ClassVar

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import (
    BaseCheckpointSaver,
    ChannelVersions,
    Checkpoint,
    CheckpointMetadata,
    CheckpointTuple,
)

from threadkeep.errors import InputError, StorageError
from threadkeep.storage import checkpoints, threads
from threadkeep.storage.database import Database, Session, run_for_each

_IN_NAMESPACE = "thread_id = ? AND checkpoint_ns = ?"


class Checkpointer(BaseCheckpointSaver[str]):
    """Mixin: list it before the upstream saver class. It runs that saver on the database's own connections."""

    database: Database
    keep: int  # checkpoints a thread; 0 keeps all
    writes_table: ClassVar[str]
    run_id: ClassVar[str]
    columns: ClassVar[dict[str, str]]  # of each table, without thread_id

    def get_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        with self.database.read(), self._decoding(config):
            return super().get_tuple(config)

    def list(self, config: RunnableConfig | None, **selection: Any) -> Iterator[CheckpointTuple]:
        # A bad filter is a ValueError too.
        with self.database.read(), nullcontext() if selection.get("filter") else self._decoding(config):
            return iter([*super().list(config, **selection)])  # to the end, so that a slow caller holds no connection

    @contextmanager
    def _decoding(self, config: RunnableConfig | None) -> Iterator[None]:
        try:
            yield
        except (ValueError, NotImplementedError) as error:
            thread = (config or {}).get("configurable", {}).get("thread_id", "ID")
            raise StorageError(
                f"{self.database.name} has a damaged checkpoint. Run `threadkeep doctor`. If that finds nothing, "
                f'graph.checkpointer.delete_thread("{thread}") drops it, and the window comes back from the archive.'
            ) from error

    def put(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> RunnableConfig:
        thread, namespace = str(config["configurable"]["thread_id"]), config["configurable"]["checkpoint_ns"]
        with self.database.write(flush=not _is_in_archive(checkpoint)) as session:
            self._lock(session, thread)
            saved = super().put(config, checkpoint, metadata, new_versions)
            if self.keep:
                self._keep_newest(session, thread, namespace, self.keep)
                if namespace:
                    self._drop_old_subgraphs(session, thread)
        return saved

    def put_writes(
        self, config: RunnableConfig, writes: Sequence[tuple[str, Any]], task_id: str, task_path: str = ""
    ) -> None:
        with self.database.write():
            super().put_writes(config, writes, task_id, task_path)

    def delete_thread(self, thread_id: str) -> None:
        with self.database.write() as session:
            checkpoints.delete_threads(self.database, session, [str(thread_id)])

    def prune(self, thread_ids: Sequence[str], *, strategy: str = "keep_latest") -> None:
        if strategy not in ("keep_latest", "delete", "delete_all"):
            raise InputError(f'The pruning strategy must be "keep_latest" or "delete", not {strategy!r}.')
        names = sorted(map(str, thread_ids))
        with self.database.write() as session:
            if strategy != "keep_latest":
                checkpoints.delete_threads(self.database, session, names)
            sql = "SELECT thread_id, checkpoint_ns, max(checkpoint_id) FROM checkpoints WHERE thread_id IN ({})"
            for thread, namespace, latest in run_for_each(session, f"{sql} GROUP BY 1, 2 ORDER BY 1", values=names):
                self._lock(session, thread)
                self._delete(session, thread, namespace, "< ?", latest)

    def copy_thread(self, source_thread_id: str, target_thread_id: str) -> None:
        source, target = str(source_thread_id), str(target_thread_id)
        with self.database.write() as session:
            threads.share_owner(session, source, target)  # so that forgetting finds the copy
            for table, columns in self.columns.items():
                copies = f"SELECT ?, {columns} FROM {table} WHERE thread_id = ?"
                session.run(
                    f"INSERT INTO {table} (thread_id, {columns}) {copies} ON CONFLICT DO NOTHING", target, source
                )

    def delete_for_runs(self, run_ids: Sequence[str]) -> None:
        sql = f"SELECT thread_id, checkpoint_ns, checkpoint_id FROM checkpoints WHERE {self.run_id} IN ({{}})"
        with self.database.write() as session:
            for thread, namespace, checkpoint in sorted(run_for_each(session, sql, values=map(str, run_ids))):
                self._lock(session, thread)
                self._delete(session, thread, namespace, "= ?", checkpoint)

    def _keep_newest(self, session: Session, thread: str, namespace: str, count: int) -> None:
        sql = f"SELECT checkpoint_id FROM checkpoints WHERE {_IN_NAMESPACE} ORDER BY 1 DESC LIMIT 1 OFFSET ?"
        self._delete(session, thread, namespace, f"<= ({sql})", thread, namespace, count)

    def _drop_old_subgraphs(self, session: Session, thread: str) -> None:
        """Each run of a subgraph has a namespace of its own, which goes once it is older than all that is kept."""
        sql = f"""SELECT checkpoint_ns, max(checkpoint_id) FROM checkpoints
                  WHERE thread_id = ? AND checkpoint_ns LIKE ? GROUP BY 1
                  HAVING max(checkpoint_id) < (SELECT min(checkpoint_id) FROM checkpoints WHERE {_IN_NAMESPACE})"""
        for namespace, newest in session.run(sql, thread, "%:%", thread, ""):
            self._delete(session, thread, namespace, "<= ?", newest)

    def _delete(self, session: Session, thread: str, namespace: str, comparison: str, *values: object) -> None:
        for table in (self.writes_table, "checkpoints"):
            sql = f"DELETE FROM {table} WHERE {_IN_NAMESPACE} AND checkpoint_id {comparison}"
            session.run(sql, thread, namespace, *values)

    def _lock(self, session: Session, thread: str) -> None:
        """Keep other writers off this thread's checkpoints until the transaction ends."""

    async def aget_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        return await asyncio.to_thread(self.get_tuple, config)

    async def alist(self, config: RunnableConfig | None, **selection: Any) -> AsyncIterator[CheckpointTuple]:
        for saved in await asyncio.to_thread(self.list, config, **selection):
            yield saved

    async def aput(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> RunnableConfig:
        return await asyncio.to_thread(self.put, config, checkpoint, metadata, new_versions)

    async def aput_writes(
        self, config: RunnableConfig, writes: Sequence[tuple[str, Any]], task_id: str, task_path: str = ""
    ) -> None:
        await asyncio.to_thread(self.put_writes, config, writes, task_id, task_path)

    async def adelete_thread(self, thread_id: str) -> None:
        await asyncio.to_thread(self.delete_thread, thread_id)

    async def aprune(self, thread_ids: Sequence[str], *, strategy: str = "keep_latest") -> None:
        await asyncio.to_thread(self.prune, thread_ids, strategy=strategy)

    async def acopy_thread(self, source_thread_id: str, target_thread_id: str) -> None:
        await asyncio.to_thread(self.copy_thread, source_thread_id, target_thread_id)

    async def adelete_for_runs(self, run_ids: Sequence[str]) -> None:
        await asyncio.to_thread(self.delete_for_runs, run_ids)


def _is_in_archive(checkpoint: Checkpoint) -> bool:
    """A finished turn has been flushed with the archive, from which its window can be read again."""
    values = checkpoint["channel_values"]
    return values.get("this_turn", {}).get("phase") == "closed" and not values.get("arrived")
