"""What a node needs beyond the state: the memory, the model, and whose turn it is."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool
from langgraph.runtime import get_runtime

from threadkeep.errors import InputError
from threadkeep.memory.api import Memory
from threadkeep.memory.archive import Archive
from threadkeep.memory.inputs import checked_name
from threadkeep.memory.turn import turns
from threadkeep.models.chat.model import Chat
from threadkeep.settings import load_settings, window_size

RUN = "__threadkeep_run"  # LangGraph keeps keys with two underscores out of checkpoints and traces


@dataclass
class Run:
    memory: Memory
    user: str
    thread: str
    window: int
    chat: Chat | None = None
    tools: Mapping[str, BaseTool] = field(default_factory=dict)
    in_our_graph: bool = False
    in_our_checkpointer: bool = False
    forked: bool = False  # it goes on from an earlier checkpoint, not from the thread's end
    paused: bool = False  # it was interrupted, and may resume
    # The nodes set these for the graph around them.
    replied: bool = False
    stored: bool = False
    held_forgotten_text: bool = False

    @property
    def archive(self) -> Archive:
        return self.memory._archive


def run_of(config: RunnableConfig) -> Run:
    """Our graph hands its nodes a run. In a user's own graph, it is made from the config."""
    given = config.get("configurable", {})
    if isinstance(run := given.get(RUN), Run):
        return run
    settings, context = load_settings(), get_runtime().context
    db = setting("db", config, context) or settings.db
    memory = db if isinstance(db, Memory) else _shared_memory(db)
    thread, user = names_in(config, context)
    window = window_size(setting("window", config, context) or settings.window)
    return Run(memory, turns.admit(memory._archive, thread, user), thread, window)


def setting(name: str, config: RunnableConfig, context: Any) -> Any:
    from_context = context.get(name) if isinstance(context, Mapping) else getattr(context, name, None)
    given = (from_context, config.get("configurable", {}).get(name))
    return next((value for value in given if value is not None and value != ""), None)


def names_in(config: RunnableConfig, context: Any) -> tuple[str, str | None]:
    """The thread's ID and the user's."""
    thread, user = setting("thread_id", config, None), setting("user_id", config, context)
    if thread is None:
        raise InputError('A thread_id is needed. Pass config={"configurable": {"thread_id": "t1"}}.')
    return checked_name(thread, "thread_id"), None if user is None else checked_name(user, "user_id")


@lru_cache(maxsize=8)
def _shared_memory(db: str) -> Memory:
    return Memory(db)
