"""The graph's state and its settings."""

import operator
from typing import Annotated, Any, NotRequired, cast

from langchain_core.messages import AnyMessage, ToolCall
from langgraph.graph import add_messages
from langgraph.types import Overwrite
from pydantic import BaseModel, ConfigDict, Field
from pydantic.json_schema import SkipJsonSchema
from typing_extensions import TypedDict  # with typing's, Pydantic gives Studio no schema on Python 3.11

from threadkeep.details import Details
from threadkeep.memory.turn.notes import TurnNote, TurnState, WindowNote

Update = dict[str, Any]


class Outcome(TypedDict):
    """What came of one call to a tool."""

    call_id: str | None
    tool: str
    output: str | None  # None if it failed
    wording: str  # for the user, if it ends the turn
    details: Details


class Messages(TypedDict):
    messages: Annotated[list[AnyMessage], add_messages]


class Input(Messages):
    arrived: NotRequired[SkipJsonSchema[list[str]]]  # the IDs of this run's input, which the graph fills in


class Output(Messages, total=False):
    tool: str
    result: str | None
    memory: str


class MemoryState(Messages, total=False):
    """All that `render_memory` and `remember` need, so another graph that takes them gains no more than this."""

    memory: str
    archived_window: WindowNote
    this_turn: TurnNote


class State(Input, MemoryState, total=False):
    tool: str
    result: str | None
    outcomes: Annotated[list[Outcome], operator.add]  # of the calls that ran last, side by side


class ToolInput(TypedDict):
    """A tool's node gets one call of the model's, or else the state, in which a rule has left its input."""

    call: NotRequired[ToolCall]
    archived_window: WindowNote
    this_turn: TurnNote


class Context(BaseModel):
    """The settings that Studio shows. Each may also be given under `configurable`."""

    model_config = ConfigDict(extra="allow")  # for a user's tools

    user_id: str | None = Field(None, description="Whose memory to use. Without it, the thread is its own user.")
    model: str | None = Field(
        None, description="A Groq model, ollama:NAME, the URL of an OpenAI-compatible server, or none."
    )
    window: int | None = Field(None, description="How many messages the thread's state keeps.")
    system_prompt: str | None = Field(None, description="Who the assistant is, in place of our persona.")
    prompt_tokens: int | None = Field(None, description="The prompt's size, for memory and the conversation.")
    reply_tokens: int | None = Field(None, description="The most that the model may write, its reasoning included.")
    max_steps: int | None = Field(None, description="Model calls a turn. With it, tools' results go back to the model.")

    def __getitem__(self, name: str) -> Any:
        return dict(self)[name]


def turn_state(state: Any) -> TurnState:
    return cast(TurnState, {key: state[key] for key in TurnState.__annotations__ if key in state})


def changes(old: Any, new: TurnState) -> Update:
    """The update that makes a state into what a step of the turn returned."""
    update: Update = {key: value for key, value in new.items() if key != "messages"}
    held, now = old.get("messages", []), new["messages"]
    if len(now) < len(held) or any(map(operator.is_not, held, now)):
        return update | {"messages": Overwrite(now)}
    return update | ({"messages": now[len(held) :]} if len(now) > len(held) else {})
