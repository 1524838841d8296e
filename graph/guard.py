"""Checks before and after a run.

Before it: the input is sound, and the thread is the caller's. After it: the question is kept although the run broke
off, and no checkpoint holds what was forgotten meanwhile.
"""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from langchain_core.messages import AnyMessage, RemoveMessage
from langchain_core.runnables import RunnableConfig, ensure_config
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.runtime import get_runtime
from langgraph.types import Command, StateSnapshot

from threadkeep.errors import InputError, ThreadkeepError
from threadkeep.graph.checkpoints import Checkpoints, holds_forgotten, saved_for
from threadkeep.graph.inputs import checked_input
from threadkeep.memory.api import turns_of
from threadkeep.memory.turn.writing import ALL_MESSAGES
from threadkeep.nodes import beginning, updating
from threadkeep.nodes.setup import RUN, Run, RunLog, Setup, names_in

_NOTHING_WAITS = (
    "Nothing in this thread is waiting to be resumed: a later message withdrew the call, or forgetting ended the run. "
    "The tool was not run. Send a new message."
)


@dataclass(frozen=True)
class Guard:
    setup: Setup
    checkpoints: Checkpoints
    given: RunnableConfig
    place: dict[str, Any]  # `configurable`, with what the graph and an outer run add to it
    thread: str
    user: str | None

    @classmethod
    def of(
        cls,
        setup: Setup,
        saver: BaseCheckpointSaver[Any],
        graphs: RunnableConfig | None,
        given: RunnableConfig | None,
        context: Any,
        loop: asyncio.AbstractEventLoop | None,
    ) -> "Guard":
        place = (graphs or {}).get("configurable", {}) | (given or {}).get("configurable", {})
        if "thread_id" not in place:
            place = ensure_config()["configurable"] | place
        if context is None and place.get("checkpoint_ns"):
            with suppress(RuntimeError):  # there is no outer run when a subgraph's state is read
                context = get_runtime().context
        thread, user = names_in({"configurable": place}, context)
        setup = setup.for_run({"configurable": place}, context)
        return cls(setup, Checkpoints(setup.memory, saver, thread, loop), given or {}, place, thread, user)

    def enter(self, input: Any, options: dict[str, Any]) -> "AdmittedRun":
        resumes = input is None or isinstance(input, Command)
        typed, has_ids = ([], True) if resumes else checked_input(input)
        run = self._admit(stands_for_owner=resumes or bool(self.place.get("checkpoint_id")))
        run.log.has_ids, state = has_ids, run.log.thread_state
        erasures = state.user.erasures if state and state.user else None
        self._check_removals(run, [str(message.id) for message in typed if isinstance(message, RemoveMessage)])
        if not run.is_nested:
            erasures = None if self.checkpoints.drop_if_stale(run, resumes) else erasures
            if getattr(input, "resume", None) is not None and self.checkpoints.interrupt_was_cancelled(run):
                raise InputError(_NOTHING_WAITS)
            if options.get("durability") is None and "checkpoint_during" not in options and self.checkpoints.exist:
                options = options | {"durability": "exit"}  # one checkpoint a turn, written before the run returns
        input = input if resumes else {"messages": typed, "arrived": [message.id for message in typed]}
        return AdmittedRun(self.checkpoints, run, typed, erasures, input, self._config(run, input is None), options)

    def enter_to_edit(self, named: Sequence[AnyMessage]) -> "StateEdit":
        run = self._admit(stands_for_owner=True)
        self._check_removals(run, [str(message.id) for message in named if isinstance(message, RemoveMessage)])
        if not run.is_nested:
            self.checkpoints.drop_if_stale(run, resumes=False)
        config = self._config(run)
        return StateEdit(
            run, config, [str(m.id) for m in named if m.id], bool(config["configurable"].get("checkpoint_id"))
        )

    def shown(self, snapshot: StateSnapshot) -> StateSnapshot:
        """The latest state has the window that the archive has, whoever changed that."""
        if (run := self._viewer([snapshot])) is None:
            return snapshot
        values = {} if holds_forgotten(snapshot.values, run) else snapshot.values
        if self.place.get("checkpoint_id") or (held := updating.current_window(snapshot.values, run)) is None:
            return snapshot._replace(values=values)
        return snapshot._replace(values=values | {"messages": held} if held or values else {})

    def shown_of(self, history: Sequence[StateSnapshot]) -> list[StateSnapshot]:
        run = self._viewer(history)
        return [] if run and self.checkpoints.are_stale(run) else list(history)

    @property
    def _is_nested(self) -> bool:
        return bool(self.place.get("checkpoint_ns"))

    def _admit(self, stands_for_owner: bool) -> Run:
        """A snapshot's config names no user, so a checkpoint's ID, like a resume, stands for the thread's owner."""
        turns = turns_of(self.setup.memory)
        state = turns.state(self.user, self.thread)
        saved = None if state.owner or self._is_nested else self.checkpoints.user()
        user = self.user or ((state.owner or saved) if stands_for_owner else None)
        name, state = turns.admit(self.thread, user, saved, state=state)
        return Run(self.setup, name, self.thread, log=RunLog(state), is_nested=self._is_nested)

    def _check_removals(self, run: Run, ids: list[str]) -> None:
        stored = {ALL_MESSAGES, *run.turns.numbers_of(run.user, ids)} if ids else set()
        if unknown := [key for key in ids if key not in stored and key not in self.checkpoints.message_ids()]:
            raise InputError(
                f"There is no message with the ID {unknown[0]!r:.60} to remove. It may have been forgotten."
            )

    def _viewer(self, snapshots: Sequence[StateSnapshot]) -> Run | None:
        """Another user may not look at a thread. A caller who names no user, as Studio does, may."""
        saved = next((saved_for(s.values, s.metadata, self.thread) for s in snapshots if s.metadata), None)
        turns = turns_of(self.setup.memory)
        if self.user is None:
            name = turns.state(None, self.thread).owner or saved
        else:
            name = turns.admit(self.thread, self.user, saved, claim=False)[0]
        return Run(self.setup, name, self.thread) if name and not self._is_nested else None

    def _config(self, run: Run, replays: bool = False) -> RunnableConfig:
        place: dict[str, Any] = self.place | {RUN: run}
        if (named := place.get("checkpoint_id")) and not run.is_nested:
            place["checkpoint_id"] = self.checkpoints.resolve_resume_checkpoint(run, named, replays)
            if place["checkpoint_id"] is None:
                del place["checkpoint_id"]  # pruned or forgotten: from nothing, a fork would set the whole thread aside
        return {**self.given, "configurable": place}


@dataclass(frozen=True)
class AdmittedRun:
    checkpoints: Checkpoints
    run: Run
    sent: list[AnyMessage]
    erasures: int | None  # the user's, as of the checkpoints that the run starts from; None if those are older
    input: Any
    config: RunnableConfig
    options: dict[str, Any]

    def leave(self) -> None:
        run, log = self.run, self.run.log
        with suppress(ThreadkeepError):  # the run's own error is the one to report
            if log.begun is None and (said := [m for m in self.sent if not isinstance(m, RemoveMessage)]):
                beginning.begin_with({"messages": said}, run, [str(message.id) for message in said], forked=False)
            if log.begun and log.begun.pending and not log.is_stored:
                run.turns.commit(log.begun.turn, log.begun.pending)
        met_forgotten = log.begun and log.begun.dropped_forgotten and self.options.get("durability") != "exit"
        if not run.is_nested and (met_forgotten or run.turns.erasures(run.user) != self.erasures):
            self.checkpoints.scrub(run)


@dataclass(frozen=True)
class StateEdit:
    run: Run
    config: RunnableConfig
    named: list[str]
    forked: bool

    def store(self, values: dict[str, Any]) -> None:
        updating.store_update(values, self.run, self.named, self.forked)
