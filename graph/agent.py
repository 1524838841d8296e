"""The compiled graph. It adds no logic of a turn: each way in passes the thread's guard, and goes on to LangGraph."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import aclosing
from typing import Any, cast

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import StateSnapshot

from threadkeep.graph.guard import Guard
from threadkeep.graph.inputs import named_in
from threadkeep.nodes.setup import Setup
from threadkeep.nodes.state import Context, Input, Output, State


class Agent(CompiledStateGraph[State, Context, Input, Output]):
    """`invoke`, `batch`, `update_state` and their async twins all go through these methods."""

    def __init__(self, *, setup: Setup, saver: BaseCheckpointSaver[Any], **compiled: Any) -> None:
        super().__init__(**compiled)
        self.setup, self.saver = setup, saver  # Studio's server swaps `checkpointer` for a wrapper of it

    def stream(self, input: Any, config: RunnableConfig | None = None, **options: Any) -> Iterator[Any]:
        admitted = self._guard(config, options).enter(input, options)
        try:
            yield from super().stream(admitted.input, admitted.config, **admitted.options)
        finally:
            admitted.leave()

    async def astream(self, input: Any, config: RunnableConfig | None = None, **options: Any) -> AsyncIterator[Any]:
        admitted = await asyncio.to_thread(self._aguard(config, options).enter, input, options)
        try:
            async with aclosing(
                cast(Any, super().astream(admitted.input, admitted.config, **admitted.options))
            ) as chunks:
                async for chunk in chunks:
                    yield chunk
        finally:
            await asyncio.shield(asyncio.to_thread(admitted.leave))

    def get_state(self, config: RunnableConfig, **options: Any) -> StateSnapshot:
        return self._guard(config).shown(super().get_state(config, **options))

    async def aget_state(self, config: RunnableConfig, **options: Any) -> StateSnapshot:
        return await asyncio.to_thread(self._aguard(config).shown, await super().aget_state(config, **options))

    def get_state_history(self, config: RunnableConfig, **options: Any) -> Iterator[StateSnapshot]:
        return iter(self._guard(config).shown_of(list(super().get_state_history(config, **options))))

    async def aget_state_history(self, config: RunnableConfig, **options: Any) -> AsyncIterator[StateSnapshot]:
        snapshots = [snapshot async for snapshot in super().aget_state_history(config, **options)]
        for snapshot in await asyncio.to_thread(self._aguard(config).shown_of, snapshots):
            yield snapshot

    def bulk_update_state(self, config: RunnableConfig, *updates: Any, **options: Any) -> RunnableConfig:
        edit = self._guard(config).enter_to_edit(named_in(*updates[:1] or [options["supersteps"]]))
        updated = super().bulk_update_state(edit.config, *updates, **options)
        edit.store(super().get_state(updated).values)
        return updated

    async def abulk_update_state(self, config: RunnableConfig, *updates: Any, **options: Any) -> RunnableConfig:
        edit = await asyncio.to_thread(
            self._aguard(config).enter_to_edit, named_in(*updates[:1] or [options["supersteps"]])
        )
        updated = await super().abulk_update_state(edit.config, *updates, **options)
        await asyncio.to_thread(edit.store, (await super().aget_state(updated)).values)
        return updated

    def _guard(self, config: RunnableConfig | None, options: dict[str, Any] | None = None, loop: Any = None) -> Guard:
        return Guard.of(self.setup, self.saver, self.config, config, (options or {}).get("context"), loop)

    def _aguard(self, config: RunnableConfig | None, options: dict[str, Any] | None = None) -> Guard:
        return self._guard(config, options, asyncio.get_running_loop())
