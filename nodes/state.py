"""The graph's state and its settings."""

import operator
from typing import Annotated, Any, Literal, NotRequired, cast

from langchain_core.messages import AnyMessage, BaseMessage, RemoveMessage, ToolCall
from langchain_core.messages.ai import UsageMetadata
from langgraph.graph import add_messages
from langgraph.graph.message import REMOVE_ALL_MESSAGES
from langgraph.types import Overwrite
from pydantic import BaseModel, ConfigDict, Field
from pydantic.json_schema import SkipJsonSchema
from typing_extensions import TypedDict  # with typing's, Pydantic gives Studio no schema on Python 3.11

from threadkeep.details import Details, Usage

Update = dict[str, Any]
Phase = Literal[
    "begun",  # nobody has answered yet
    "rule_tool",  # a rule has chosen a tool
    "calls",  # the model has called tools, and their results go back to it
    "last_calls",  # the model has called tools, whose output is the reply
    "answered",
    "forgotten",  # the question was, so nothing is stored
    "closed",
]


class WindowRecord(TypedDict, total=False):
    """Which of the archive's messages the window caches."""

    user: str
    user_id: int
    revision: int | None  # the thread's at the last sync; None if the window must be read again
    erasures: int  # the user's counter then
    checksums: dict[str, int]  # by ID, to tell what a caller has changed
    seqs: dict[str, int]  # by ID: these messages' numbers
    quoted: dict[str, int]  # likewise, of all else whose text is in the state. Forgetting finds a checkpoint by the IDs
    first: str | None  # the ID of its oldest message that is no system message
    pending: dict[str, Details]  # what the turn has yet to store


class Shown(TypedDict):
    """What the model gets beside the turn itself. It stays the same within a turn."""

    today: str
    profile: str
    conversation: list[AnyMessage]
    recalled: str
    has_cut_results: bool


class Progress(TypedDict):
    """The running turn. It lives in the state, so a turn can pause and go on elsewhere."""

    phase: Phase
    turn: dict[str, Any]  # the fields of a `Turn`
    language: str
    began: float
    instructions: list[str]  # system messages that hold for this turn alone
    shown: Shown | None
    sources: list[list[Any]]  # the fields of each `Source` of the answer
    usage: Usage
    command: Details  # for the question, if it is a request to us
    tool_input: Any  # for a rule's tool
    answer: AnyMessage | None
    answer_usage: UsageMetadata | None  # of a call whose tools' output is the reply
    details: Details  # for the reply


class TurnState(TypedDict):
    messages: list[AnyMessage]
    archived_window: WindowRecord
    this_turn: Progress


class Outcome(TypedDict):
    """What came of one call to a tool."""

    call_id: str | None
    tool: str
    output: str | None  # None if it failed
    wording: str  # for the user, if it ends the turn
    details: Details


def add_to_window(window: list[AnyMessage], given: Any) -> Any:
    """`add_messages`, but the window is only a cache: a message to remove may be in the archive alone."""
    listed, held = given if isinstance(given, list) else [given], {message.id for message in window}
    if all(isinstance(m, BaseMessage) and m.type in ("human", "ai") and m.id and m.id not in held for m in listed):
        return [*window, *{message.id: message for message in listed}.values()]
    held |= {REMOVE_ALL_MESSAGES, *(m.id for m in listed if isinstance(m, BaseMessage) and m.type != "remove")}
    kept = [m for m in listed if not isinstance(m, RemoveMessage) or m.id in held]
    return add_messages(cast(Any, window), kept)


class Messages(TypedDict):
    messages: Annotated[list[AnyMessage], add_to_window]


class Input(Messages):
    arrived: NotRequired[SkipJsonSchema[list[str]]]  # the IDs of this run's input, which the graph fills in


class Output(Messages, total=False):
    tool: str
    result: str | None
    memory: str


class _Memory(TypedDict, total=False):
    memory: str
    archived_window: WindowRecord
    this_turn: Progress


class MemoryState(_Memory):
    """All that `render_memory` and `remember` need, so another graph that takes them gains no more than this."""

    messages: Annotated[list[AnyMessage], add_messages]


class State(Input, _Memory, total=False):
    tool: str
    result: str | None
    outcomes: Annotated[list[Outcome], operator.add]  # of the calls that ran last, side by side


class ToolInput(TypedDict):
    """A tool's node gets one call of the model's, or else the state, in which a rule has left its input."""

    call: NotRequired[ToolCall]
    archived_window: WindowRecord
    this_turn: Progress


class Context(BaseModel):
    """The settings that Studio shows. Each may also be given under `configurable`."""

    model_config = ConfigDict(extra="allow")  # for a user's tools

    user_id: str | None = Field(None, description="Whose memory to use. Without it, the thread is its own user.")
    model: str | None = Field(
        None, description="A Groq model, PROVIDER:NAME, the URL of an OpenAI-compatible server, or none."
    )
    window: int | None = Field(None, description="How many messages the thread's state keeps.")
    system_prompt: str | None = Field(None, description="Who the assistant is, in place of our persona.")
    prompt_tokens: int | None = Field(None, description="The prompt's size, for memory and the conversation.")
    reply_tokens: int | None = Field(None, description="The most that the model may write, its reasoning included.")
    max_steps: int | None = Field(None, description="Model calls a turn. With it, tools' results go back to the model.")

    def __getitem__(self, name: str) -> Any:
        return dict(self)[name]


def advanced(state: TurnState, **more: Any) -> TurnState:
    return {**state, "this_turn": cast(Progress, state["this_turn"] | more)}


def changes(old: Any, new: Any) -> Update:
    """The update that makes a state into what a step of the turn returned."""
    update: Update = {key: new[key] for key in ("archived_window", "this_turn") if new[key] is not old.get(key)}
    held, now = old.get("messages", []), new["messages"]
    if len(now) < len(held) or any(map(operator.is_not, held, now)):
        return update | {"messages": Overwrite(now)}
    return update | ({"messages": now[len(held) :]} if len(now) > len(held) else {})
