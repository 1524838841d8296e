"""One thread's checkpoints, in our saver or in a user's, as far as owners and forgetting are concerned.

Forgetting clears ours itself, but not one that a running turn writes afterwards, and it cannot reach another saver.
"""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, cast

from langgraph.checkpoint.base import BaseCheckpointSaver, CheckpointTuple

from threadkeep.memory.api import Memory
from threadkeep.memory.inputs import OWN_USER
from threadkeep.memory.turn.notes import TurnState
from threadkeep.memory.turn.records import saw_forgotten
from threadkeep.storage import upkeep, users
from threadkeep.storage.checkpointer import Checkpointer

_WITHDRAWN_REACH = 100  # messages


def our_saver(memory: Memory, keep: int) -> BaseCheckpointSaver[Any]:
    return memory._archive.database.checkpointer(keep)


def saved_for(values: Mapping[str, Any], metadata: Mapping[str, Any] | None, thread: str) -> str:
    """The user that a checkpoint was written for, by us or by another graph."""
    user = values.get("archived_window", {}).get("user") or (metadata or {}).get("user_id")
    return OWN_USER + thread if user in (None, "") else str(user)


@dataclass(frozen=True)
class Checkpoints:
    memory: Memory
    saver: BaseCheckpointSaver[Any]
    thread: str
    loop: asyncio.AbstractEventLoop | None = None  # that of an async run; these methods then run in another thread

    @property
    def exist(self) -> bool:
        return isinstance(self.saver, BaseCheckpointSaver)

    def to_go_on_from(self, name: str, checkpoint_id: str, replays: bool) -> str | None:
        """None if it is gone. A replay of a reply that is stored already starts a step earlier, to get a new one."""
        if (saved := self._saved(checkpoint_id=checkpoint_id)) is None:
            return None
        archive, answer = self.memory._archive, _state(saved).get("this_turn", {}).get("answer")
        if replays and answer and saved.parent_config and all(m.id != answer.id for m in _state(saved)["messages"]):
            user, parent = archive.user(name), saved.parent_config["configurable"]["checkpoint_id"]
            if user and archive.by_id(user, [str(answer.id)]) and self._saved(checkpoint_id=parent):
                return str(parent)
        return checkpoint_id

    def user(self) -> str | None:
        saved = self._saved()
        return saved_for(_state(saved), saved.metadata, self.thread) if saved else None

    def erasures(self, name: str) -> int:
        """It waits for a forgetting that is under way, which may have passed this thread's checkpoints already."""
        database = self.memory._archive.database
        with database.read() as session:
            user = users.lock(database, session, name)
        return user.erasures if user else -1

    def are_stale(self, name: str) -> bool:
        """Whether they are in another saver, and older than the user's last forgetting."""
        if self._are_ours or not (state := _state(self._saved())).get("archived_window"):
            return False
        user, turn = self.memory._archive.user(name), cast(dict[str, Any], state.get("this_turn", {}))
        if user is None or turn.get("rewrites", user.rewrites) != user.rewrites:  # format 1 counted rewrites
            return True
        return state["archived_window"].get("erasures", 0) != user.erasures

    def hold_forgotten(self, name: str, state: TurnState) -> bool:
        archive = self.memory._archive
        user, question = archive.user(name), state.get("this_turn", {}).get("question")
        if saw_forgotten(archive, user, state):
            return True
        is_older = user and state.get("archived_window", {}).get("erasures", user.erasures) != user.erasures
        return bool(user and is_older and question and not archive.by_id(user, [question]))

    def prepare(self, name: str, resumes: bool) -> bool:
        """Before a run, drop stale ones; the window comes back from the archive. True if a resume still needs them."""
        if not self.are_stale(name):
            return False
        if resumes and not self.hold_forgotten(name, _state(self._saved())):
            return True
        self._call("delete_thread", self.thread)
        return False

    def lost_its_pause(self, name: str) -> bool:
        if (saved := self._saved()) is None:
            return self.exist
        if any(channel == "__interrupt__" for _, channel, _ in saved.pending_writes or ()):
            return False
        user = self.memory._archive.user(name)
        said = self.memory._archive.history(user, self.thread, _WITHDRAWN_REACH) if user else []
        return any(message.details.get("withdrawn") for message in said)

    def scrub(self, name: str) -> None:
        """After a run during which the user forgot something. The latest stays if it is clean and can."""
        state = _state(self._saved())
        is_clean = "archived_window" in state and not self.hold_forgotten(name, state)
        if not self._are_ours:
            if self.exist and not (is_clean and "question" in state.get("this_turn", {})):
                self._call("delete_thread", self.thread)
            return
        database = self.memory._archive.database
        with database.write() as session:
            self.saver.prune([self.thread], strategy="keep_latest" if is_clean else "delete")
            upkeep.note_erasure(session)
        upkeep.finish_wipe(database)

    @property
    def _are_ours(self) -> bool:
        return isinstance(self.saver, Checkpointer) and self.saver.database is self.memory._archive.database

    def _saved(self, **place: str) -> CheckpointTuple | None:
        config = {"configurable": {"thread_id": self.thread, "checkpoint_ns": "", **place}}
        return cast(CheckpointTuple | None, self._call("get_tuple", config)) if self.exist else None

    def _call(self, method: str, argument: object) -> object:
        if self.loop is None or self._are_ours:
            return getattr(self.saver, method)(argument)
        return asyncio.run_coroutine_threadsafe(getattr(self.saver, f"a{method}")(argument), self.loop).result()


def _state(saved: CheckpointTuple | None) -> TurnState:
    return cast(TurnState, saved.checkpoint["channel_values"] if saved else {})
