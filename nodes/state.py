"""The graph's state and its settings."""

from typing import Annotated, Any

from langchain_core.messages import AnyMessage
from langgraph.graph import add_messages
from pydantic import BaseModel, Field
from typing_extensions import TypedDict  # with typing's, Pydantic gives Studio no schema on Python 3.11

Update = dict[str, Any]


class Archived(TypedDict):
    """How the window stands to the archive."""

    revision: int | None  # the thread's, when the two last agreed
    checksums: dict[str, int]  # of the window's archived messages, by ID


class Turn(TypedDict, total=False):
    """What one node hands the next. Each turn begins with a new one."""

    question: str  # its ID
    language: str
    began: float
    rewrites: int
    context: int  # how many characters of `memory` come before the window
    window_tokens: int
    why: dict[str, Any]  # what the model was shown, and what the turn cost
    best: str | None  # which messages answer the question, for a turn with no model
    command: bool  # the question was a request to us, and states no facts
    tool: str
    tool_input: Any
    reading: str | None
    shown: str
    problem: str
    answer: str
    answer_id: str
    details: dict[str, Any]  # stored with the reply


class Input(TypedDict):
    messages: Annotated[list[AnyMessage], add_messages]


class Output(Input, total=False):
    tool: str
    result: str | None
    memory: str


class MemoryState(Input, total=False):
    """All that `render_memory` and `remember` need, so another graph that takes them gains no more than this."""

    memory: str
    archived_window: Archived
    this_turn: Turn


class State(MemoryState, total=False):
    tool: str
    result: str | None


class Context(BaseModel):
    """The settings that Studio shows. Each may also be given under `configurable`."""

    user_id: str | None = Field(None, description="Whose memory to use. Without it, the thread is its own user.")
    model: str | None = Field(
        None, description="A Groq model, ollama:NAME, the URL of an OpenAI-compatible server, or none."
    )
    window: int | None = Field(None, description="How many messages the thread keeps in view. Older ones are recalled.")
