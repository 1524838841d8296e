"""The compiled graph, with what must happen around a run: checks before it, and keeping the input if it stops."""

import asyncio
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import aclosing, closing, suppress
from dataclasses import dataclass
from typing import Any, Self, cast

from langchain_core.messages import AnyMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool
from langgraph._internal._config import ensure_config
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import Command, StateSnapshot

from threadkeep.errors import ThreadkeepError
from threadkeep.graph.admission import checked_input, with_ids
from threadkeep.memory.api import Memory
from threadkeep.memory.turn import turns
from threadkeep.models.chat.model import Chat, open_chat
from threadkeep.nodes import window
from threadkeep.nodes.remember import as_records
from threadkeep.nodes.run import RUN, Run, names_in, setting
from threadkeep.nodes.state import Context, Input, MemoryState, Output, State
from threadkeep.settings import Settings, window_size
from threadkeep.storage import upkeep
from threadkeep.storage.checkpointer import IN_ARCHIVE, Checkpointer


@dataclass(frozen=True)
class Setup:
    """What `build_graph` was given."""

    memory: Memory
    settings: Settings
    chat: Chat | None
    window: int
    tools: Mapping[str, BaseTool]
    checkpointer: Checkpointer | None  # ours, unless the user brought their own


@dataclass(frozen=True)
class _Begun:
    run: Run
    typed: list[AnyMessage]
    input: Any
    config: RunnableConfig


class Agent(CompiledStateGraph[State, Context, Input, Output]):
    """`invoke`, `batch` and their async twins all go through `stream` and `astream`."""

    setup: Setup

    def copy(self, update: dict[str, Any] | None = None) -> Self:
        copied = super().copy(update)
        copied.setup = self.setup
        return copied

    def stream(self, input: Any, config: RunnableConfig | None = None, **options: Any) -> Iterator[Any]:
        begun, held = self._begin(input, config, options), []
        try:
            with closing(cast(Any, super().stream(begun.input, begun.config, **options))) as chunks:
                for chunk in chunks:
                    held.append(chunk)
                    while held and _may_show(begun.run):
                        yield held.pop(0)
            begun.run.paused = not begun.run.stored
        finally:
            _keep_unanswered(begun)
            if self._scrub(begun.run):
                cast(BaseCheckpointSaver[Any], self.checkpointer).delete_thread(begun.run.thread)
        yield from held

    async def astream(self, input: Any, config: RunnableConfig | None = None, **options: Any) -> AsyncIterator[Any]:
        begun, held = await asyncio.to_thread(self._begin, input, config, options), []
        try:
            async with aclosing(cast(Any, super().astream(begun.input, begun.config, **options))) as chunks:
                async for chunk in chunks:
                    held.append(chunk)
                    while held and _may_show(begun.run):
                        yield held.pop(0)
            begun.run.paused = not begun.run.stored
        finally:
            if not begun.run.stored:
                await asyncio.shield(asyncio.to_thread(_keep_unanswered, begun))
            if begun.run.held_forgotten_text and await asyncio.to_thread(self._scrub, begun.run):
                await cast(BaseCheckpointSaver[Any], self.checkpointer).adelete_thread(begun.run.thread)
        for chunk in held:
            yield chunk

    def get_state(self, config: RunnableConfig, *, subgraphs: bool = False) -> StateSnapshot:
        return self._caught_up(config, super().get_state(config, subgraphs=subgraphs))

    async def aget_state(self, config: RunnableConfig, *, subgraphs: bool = False) -> StateSnapshot:
        return await asyncio.to_thread(self._caught_up, config, await super().aget_state(config, subgraphs=subgraphs))

    def get_state_history(self, config: RunnableConfig, **options: Any) -> Iterator[StateSnapshot]:
        self._viewer(config)
        return super().get_state_history(config, **options)

    async def aget_state_history(self, config: RunnableConfig, **options: Any) -> AsyncIterator[StateSnapshot]:
        await asyncio.to_thread(self._viewer, config)
        async for snapshot in super().aget_state_history(config, **options):
            yield snapshot

    def bulk_update_state(self, config: RunnableConfig, *updates: Any, **options: Any) -> RunnableConfig:
        self._viewer(config, claim=True)
        return super().bulk_update_state(config, *updates, **options)

    async def abulk_update_state(self, config: RunnableConfig, *updates: Any, **options: Any) -> RunnableConfig:
        await asyncio.to_thread(self._viewer, config, claim=True)
        return await super().abulk_update_state(config, *updates, **options)

    def _begin(self, input: Any, given: RunnableConfig | None, options: dict[str, Any]) -> _Begun:
        setup, config, context = self.setup, ensure_config(self.config, given), options.get("context")
        thread, user = names_in(config, context)
        resumes = input is None or isinstance(input, Command)
        typed = [] if resumes else checked_input(input)
        model, size = setting("model", config, context), setting("window", config, context)
        chat = setup.chat if model is None else open_chat(model, setup.settings)
        size = setup.window if size is None else window_size(size)
        forked = bool(config["configurable"].get("checkpoint_id"))
        if user is None and (resumes or forked):  # the config of a snapshot names no user
            user = turns.owner(setup.memory._archive, thread)
        run = self._run(turns.admit(setup.memory._archive, thread, user), thread)
        run.chat, run.window, run.forked = chat, size, forked
        if self.checkpointer and options.get("durability") is None and "checkpoint_during" not in options:
            options["durability"] = "exit"  # one checkpoint a turn, written before the run returns
        typed = with_ids(typed, run) if typed else typed
        ours = {RUN: run, IN_ARCHIVE: lambda: run.stored and not run.forked}
        with_run: RunnableConfig = {**(given or {}), "configurable": config["configurable"] | ours}
        return _Begun(run, typed, input if resumes else {"messages": typed}, with_run)

    def _run(self, user: str, thread: str) -> Run:
        setup = self.setup
        ours = setup.checkpointer is not None
        return Run(setup.memory, user, thread, setup.window, None, setup.tools, True, ours)

    def _viewer(self, config: RunnableConfig, claim: bool = False) -> Run | None:
        """Another user may not look at a thread. A caller who names no user, as Studio does, may."""
        thread, user = names_in(ensure_config(self.config, config), None)
        archive = self.setup.memory._archive
        name = turns.admit(archive, thread, user, claim) if user else turns.owner(archive, thread)
        return self._run(name, thread) if name else None

    def _caught_up(self, config: RunnableConfig, snapshot: StateSnapshot) -> StateSnapshot:
        run, place = self._viewer(config), config.get("configurable", {})
        if place.get("checkpoint_id") or place.get("checkpoint_ns"):
            return snapshot
        if run is None or (user := run.archive.user(run.user)) is None:
            was_forgotten = "this_turn" in snapshot.values  # it had a turn, so it had a user
            return snapshot._replace(values={}) if was_forgotten else snapshot
        run.window = window_size(setting("window", config, None) or run.window)
        anew = window.caught_up(cast(MemoryState, snapshot.values), run, user, answering=False)
        if anew is None:
            return snapshot
        values = {} if run.held_forgotten_text else snapshot.values
        return snapshot._replace(values=values | {"messages": anew[0]})

    def _scrub(self, run: Run) -> bool:
        """Clear forgotten text from the run's own checkpoints. True if they are the user's, and left to the caller."""
        if not run.held_forgotten_text:
            return False
        if (ours := self.setup.checkpointer) is None:
            return isinstance(self.checkpointer, BaseCheckpointSaver) and not run.paused
        with ours.database.write() as session:
            ours.prune([run.thread], strategy="keep_latest" if run.stored or run.paused else "delete")
            upkeep.note_erasure(session)
        upkeep.finish_wipe(ours.database)
        return False


def _may_show(run: Run) -> bool:
    """A finished reply is held back until it is on disk."""
    return run.stored or not run.replied


def _keep_unanswered(begun: _Begun) -> None:
    run = begun.run
    if begun.typed and not run.stored:
        with suppress(ThreadkeepError):  # the first error is the one to report
            turns.store(run.archive, run.user, as_records(begun.typed, run.thread), None, run.window, turns.Shown())
