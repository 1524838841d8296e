"""What a node needs beyond the state: the memory, the model, the settings, and whose turn it is."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool
from langgraph.runtime import get_runtime

from threadkeep.errors import InputError
from threadkeep.memory.api import Memory, turns_of
from threadkeep.memory.archive.inputs import checked_name
from threadkeep.memory.turn.records import Begun
from threadkeep.memory.turn.steps import Turns
from threadkeep.models.chat.model import Chat, open_chat
from threadkeep.settings import DEFAULT_PROMPT_TOKENS, Settings, load_settings, overridden
from threadkeep.storage.threads import ThreadState

RUN = "__threadkeep_run"  # LangGraph keeps keys with two underscores out of checkpoints and traces
_FOR_ONE_RUN = "window", "system_prompt", "prompt_tokens", "reply_tokens", "max_steps"


@dataclass(frozen=True)
class Setup:
    """What `build_graph` was given."""

    memory: Memory
    settings: Settings
    chat: Chat | None = None
    tools: Mapping[str, BaseTool] = field(default_factory=dict)  # the user's own
    builtin_tools: tuple[str, ...] = ()
    shared: tuple[str, ...] = ()

    def for_run(self, config: RunnableConfig, context: Any) -> "Setup":
        """With the settings of one run."""
        given = {name: value for name in _FOR_ONE_RUN if (value := setting(name, config, context)) is not None}
        if (model := setting("model", config, context)) is None and not given:
            return self
        chat = self.chat if model is None else open_chat(model, self.settings)
        return replace(self, chat=chat, settings=overridden(self.settings, **given))

    @property
    def prompt_tokens(self) -> int:
        return self.settings.prompt_tokens or (self.chat.habits.prompt_tokens if self.chat else DEFAULT_PROMPT_TOKENS)


@dataclass
class RunLog:
    """What our graph's guard and its nodes tell each other during one run."""

    thread_state: ThreadState | None = None  # as the guard read it, which saves `begin` a read
    has_ids: bool = True  # whether the caller gave any message an ID
    begun: Begun | None = None
    is_stored: bool = False  # the question

    def take_thread_state(self) -> ThreadState | None:
        state, self.thread_state = self.thread_state, None
        return state


@dataclass(frozen=True)
class Run:
    """What each node is given: an admitted user on a thread."""

    setup: Setup
    user: str
    thread: str
    config: RunnableConfig = field(default_factory=RunnableConfig)
    log: RunLog = field(default_factory=RunLog)
    is_nested: bool = False  # our graph is a node of another

    @property
    def turns(self) -> Turns:
        return turns_of(self.setup.memory)

    @property
    def chat(self) -> Chat:
        assert self.setup.chat is not None, "with no model, a rule takes every turn"
        return self.setup.chat

    @classmethod
    def of(cls, config: RunnableConfig) -> "Run":
        """In our graph, whose guard has let the run in."""
        run = config["configurable"][RUN]
        return cls(run.setup, run.user, run.thread, config, run.log, run.is_nested)


def setup_in_another_graph(config: RunnableConfig, setup: Setup | None = None) -> Setup:
    """Without one, the database is a setting too."""
    context = get_runtime().context
    if setup is None:
        settings = load_settings()
        db = setting("db", config, context) or settings.db
        setup = Setup(db if isinstance(db, Memory) else shared_memory(db), settings)
    sizes = {name: setting(name, config, context) for name in ("window", "prompt_tokens")}
    return replace(setup, settings=overridden(setup.settings, **sizes))


def is_fork(config: RunnableConfig) -> bool:
    """Whether the caller named the checkpoint that the run goes on from."""
    return bool(config.get("metadata", {}).get("checkpoint_id"))


def setting(name: str, config: RunnableConfig, context: Any) -> Any:
    value = None
    if context is not None:
        value = context.get(name) if isinstance(context, Mapping) else getattr(context, name, None)
    if value is None or value == "":
        value = config.get("configurable", {}).get(name)
    return None if value == "" else value


def names_in(config: RunnableConfig, context: Any) -> tuple[str, str | None]:
    """The thread's ID and the user's."""
    thread, user = setting("thread_id", config, None), setting("user_id", config, context)
    if thread is None:
        raise InputError('A thread_id is needed. Pass config={"configurable": {"thread_id": "t1"}}.')
    return checked_name(thread, "thread_id"), None if user is None else checked_name(user, "user_id")


@lru_cache(maxsize=8)
def shared_memory(db: str) -> Memory:
    return Memory(db)
