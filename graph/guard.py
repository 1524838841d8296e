"""What must hold around a run, since no node can see to it.

Before it: the input is sound, and the thread is the caller's. After it: the question is kept although the run broke
off, and no checkpoint holds what was forgotten meanwhile.
"""

import asyncio
import time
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
from threadkeep.graph.inputs import checked_input
from threadkeep.memory.turn import owners
from threadkeep.memory.turn.checkpoints import Checkpoints, saved_for
from threadkeep.memory.turn.turn import Turn
from threadkeep.nodes.setup import ADMITTED_USER, Setup, names_in
from threadkeep.nodes.state import turn_state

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

    def enter(self, input: Any, options: dict[str, Any]) -> "Entry":
        began, resumes = time.time(), input is None or isinstance(input, Command)
        typed = [] if resumes else checked_input(input)
        turn = self._admit(stands_for_owner=resumes or bool(self.place.get("checkpoint_id")))
        erasures, is_stale = self.checkpoints.erasures(turn.user), False
        if not self._is_nested:
            is_stale = self.checkpoints.prepare(turn.user, resumes)
            if getattr(input, "resume", None) is not None and self.checkpoints.lost_its_pause(turn.user):
                raise InputError(_NOTHING_WAITS)
            if options.get("durability") is None and "checkpoint_during" not in options and self.checkpoints.exist:
                options = options | {"durability": "exit"}  # one checkpoint a turn, written before the run returns
        said = [message for message in typed if not isinstance(message, RemoveMessage)]
        input = input if resumes else {"messages": typed, "arrived": [message.id for message in said]}
        config = self._config(turn, replays=input is None)
        return Entry(self, turn, said, began, None if is_stale else erasures, input, config, options)

    def enter_to_edit(self) -> "Edit":
        turn = self._admit(stands_for_owner=True)
        if not self._is_nested:
            self.checkpoints.prepare(turn.user, resumes=False)
        config = self._config(turn)
        return Edit(turn, config, forked=bool(config["configurable"].get("checkpoint_id")))

    def shown(self, snapshot: StateSnapshot) -> StateSnapshot:
        """The latest state has the window that the archive has, whoever changed that."""
        user = self._viewer([snapshot])
        if user is None or self._is_nested:
            return snapshot
        state = turn_state(snapshot.values)
        values = {} if self.checkpoints.hold_forgotten(user, state) else snapshot.values
        if self.place.get("checkpoint_id") or (held := self.setup.turn(user, self.thread).view(state)) is None:
            return snapshot._replace(values=values)
        return snapshot._replace(values=values | {"messages": held} if held or values else {})

    def shown_of(self, history: Sequence[StateSnapshot]) -> list[StateSnapshot]:
        user = self._viewer(history)
        return [] if user and self.checkpoints.are_stale(user) and not self._is_nested else list(history)

    @property
    def _is_nested(self) -> bool:
        return bool(self.place.get("checkpoint_ns"))

    def _admit(self, stands_for_owner: bool) -> Turn:
        """A snapshot's config names no user, so a checkpoint's ID, like a resume, stands for the thread's owner."""
        memory = self.setup.memory
        owner = owners.owner(memory, self.thread)
        saved = None if owner or self._is_nested else self.checkpoints.user()
        user = self.user or ((owner or saved) if stands_for_owner else None)
        name = owner if owner and owner == user else owners.admit(memory, self.thread, user, saved_for=saved)
        return self.setup.turn(name, self.thread)

    def _viewer(self, snapshots: Sequence[StateSnapshot]) -> str | None:
        """Another user may not look at a thread. A caller who names no user, as Studio does, may."""
        saved = next((saved_for(s.values, s.metadata, self.thread) for s in snapshots if s.metadata), None)
        if self.user is None:
            return owners.owner(self.setup.memory, self.thread) or saved
        return owners.admit(self.setup.memory, self.thread, self.user, claim=False, saved_for=saved)

    def _config(self, turn: Turn, replays: bool = False) -> RunnableConfig:
        place = self.place | {ADMITTED_USER: turn.user}
        if (named := place.get("checkpoint_id")) and not self._is_nested:
            place["checkpoint_id"] = self.checkpoints.to_go_on_from(turn.user, named, replays)
            if place["checkpoint_id"] is None:
                del place["checkpoint_id"]  # pruned or forgotten: from nothing, a fork would set the whole thread aside
        return {**self.given, "configurable": place}


@dataclass(frozen=True)
class Entry:
    """A run that has been let in."""

    guard: Guard
    turn: Turn
    said: list[AnyMessage]
    began: float
    erasures: int | None  # the user's, as of the checkpoints that the run starts from; None if those are older
    input: Any
    config: RunnableConfig
    options: dict[str, Any]

    def leave(self) -> None:
        with suppress(ThreadkeepError):  # the run's own error is the one to report
            if self.said:
                self.turn.abort(self.said, self.began)
        checkpoints = self.guard.checkpoints
        if not self.guard.place.get("checkpoint_ns") and checkpoints.erasures(self.turn.user) != self.erasures:
            checkpoints.scrub(self.turn.user)


@dataclass(frozen=True)
class Edit:
    turn: Turn
    config: RunnableConfig
    forked: bool

    def store(self, values: dict[str, Any]) -> None:
        self.turn.update(turn_state(values), self.forked)
