"""One thread's checkpoints, in our saver or in a user's, as far as owners and forgetting are concerned.

Forgetting clears ours itself, but not one that a running turn writes afterwards, and it cannot reach another saver.
"""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, cast

from langgraph.checkpoint.base import BaseCheckpointSaver, CheckpointTuple

from threadkeep.memory.api import Memory, turns_of, wipe
from threadkeep.memory.archive.inputs import OWN_USER
from threadkeep.nodes.setup import Run
from threadkeep.nodes.steps import has_lost
from threadkeep.storage import upkeep
from threadkeep.storage.checkpointer import Checkpointer

_WITHDRAWN_REACH = 100  # messages


def saved_for(values: Mapping[str, Any], metadata: Mapping[str, Any] | None, thread: str) -> str:
    """The user that a checkpoint was written for, by us or by another graph."""
    user = values.get("archived_window", {}).get("user") or (metadata or {}).get("user_id")
    return OWN_USER + thread if user in (None, "") else str(user)


def holds_forgotten(state: Mapping[str, Any], run: Run) -> bool:
    """Also if a question that it has yet to store was stored by a failed run, and forgotten since."""
    if has_lost(state, run):
        return True
    record, progress = state.get("archived_window", {}), state.get("this_turn", {})
    question = progress.get("turn", progress).get("question")
    is_older = question and record.get("erasures") not in (None, run.turns.erasures(run.user))
    return bool(is_older and not run.turns.numbers_of(run.user, [question]))


@dataclass(frozen=True)
class Checkpoints:
    memory: Memory
    saver: BaseCheckpointSaver[Any]
    thread: str
    loop: asyncio.AbstractEventLoop | None = None  # that of an async run; these methods then run in another thread

    @property
    def exist(self) -> bool:
        return isinstance(self.saver, BaseCheckpointSaver)

    def resolve_resume_checkpoint(self, run: Run, checkpoint_id: str, replays: bool) -> str | None:
        """None if it is gone. A replay of a reply that is stored already starts a step earlier, to get a new one."""
        if (saved := self._saved(checkpoint_id=checkpoint_id)) is None:
            return None
        answer = _state(saved).get("this_turn", {}).get("answer")
        if replays and answer and saved.parent_config and all(m.id != answer.id for m in _state(saved)["messages"]):
            parent = saved.parent_config["configurable"]["checkpoint_id"]
            if run.turns.numbers_of(run.user, [str(answer.id)]) and self._saved(checkpoint_id=parent):
                return str(parent)
        return checkpoint_id

    def user(self) -> str | None:
        saved = self._saved()
        return saved_for(_state(saved), saved.metadata, self.thread) if saved else None

    def message_ids(self) -> set[str]:
        return {message.id for message in _state(self._saved()).get("messages", ())}

    def are_stale(self, run: Run) -> bool:
        """Whether they are in another saver, and older than the user's last forgetting."""
        if self._are_ours or not (state := _state(self._saved())).get("archived_window"):
            return False
        user = run.turns.archive.user(run.user)
        if user is None or state.get("this_turn", {}).get("rewrites", user.rewrites) != user.rewrites:  # format 1's
            return True
        return bool(state["archived_window"].get("erasures", 0) != user.erasures)

    def drop_if_stale(self, run: Run, resumes: bool) -> bool:
        """The window comes back from the archive. True if they are stale, but a resume still needs them."""
        if not self.are_stale(run):
            return False
        if resumes and not holds_forgotten(_state(self._saved()), run):
            return True
        self._call("delete_thread", self.thread)
        return False

    def interrupt_was_cancelled(self, run: Run) -> bool:
        if (saved := self._saved()) is None:
            return self.exist
        if any(channel == "__interrupt__" for _, channel, _ in saved.pending_writes or ()):
            return False
        latest = self.memory.history(run.user, self.thread, last=_WITHDRAWN_REACH)
        return any(message.details.get("withdrawn") for message in latest)

    def scrub(self, run: Run) -> None:
        """After a run that met something forgotten. The latest stays if it is clean and can."""
        state = _state(self._saved())
        progress = state.get("this_turn", {})
        is_paused = progress.get("phase") != "closed"
        is_clean = "archived_window" in state and not holds_forgotten(state, run) and not progress.get("instructions")
        if not self._are_ours:
            if self.exist and not (is_clean and is_paused):
                self._call("delete_thread", self.thread)
            return
        database = run.turns.archive.database
        with database.write() as session:
            self.saver.prune([self.thread], strategy="keep_latest" if is_clean else "delete")
            upkeep.note_erasure(database, session)
        wipe(self.memory)

    @property
    def _are_ours(self) -> bool:
        return isinstance(self.saver, Checkpointer) and self.saver.database is turns_of(self.memory).archive.database

    def _saved(self, **place: str) -> CheckpointTuple | None:
        config = {"configurable": {"thread_id": self.thread, "checkpoint_ns": "", **place}}
        return cast(CheckpointTuple | None, self._call("get_tuple", config)) if self.exist else None

    def _call(self, method: str, argument: object) -> object:
        if self.loop is None or self._are_ours:
            return getattr(self.saver, method)(argument)
        return asyncio.run_coroutine_threadsafe(getattr(self.saver, f"a{method}")(argument), self.loop).result()


def _state(saved: CheckpointTuple | None) -> dict[str, Any]:
    return saved.checkpoint["channel_values"] if saved else {}
