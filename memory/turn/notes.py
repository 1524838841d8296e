"""What the steps of a turn hand each other. It lives in a graph's state, so a turn can pause and go on elsewhere."""

from typing import Any

from langchain_core.messages import AnyMessage
from langchain_core.messages.ai import UsageMetadata
from typing_extensions import TypedDict  # with typing's, Pydantic gives Studio no schema on Python 3.11

from threadkeep.details import Details, Why


class WindowNote(TypedDict, total=False):
    """How the window stood to the archive when they last agreed."""

    user: str
    revision: int | None  # the thread's
    erasures: int  # the user's
    checksums: dict[str, int]  # of the window's archived messages, by ID
    overtaken: bool  # the thread changed during the turn, so the window must be read again


class TurnNote(TypedDict, total=False):
    """Each turn begins with a new one."""

    # From `begin`.
    question: str  # its ID
    language: str
    began: float
    # From `context`.
    recalled: str
    conversation: list[AnyMessage]  # the dialogue before the question, as the model gets it
    why: Why
    # From whoever answers.
    command: bool  # the question was a request to us, and states no facts
    tool: str  # the one that a rule chose
    tool_input: Any
    loops: bool  # the results of the model's calls go back to it
    answer: AnyMessage
    usage: UsageMetadata | None  # of a call whose tools' output is the reply
    details: Details  # stored with the reply


class TurnState(TypedDict, total=False):
    messages: list[AnyMessage]
    archived_window: WindowNote
    this_turn: TurnNote


def with_turn(state: TurnState, more: TurnNote) -> TurnState:
    return {**state, "this_turn": {**state.get("this_turn", {}), **more}}


def until(state: TurnState, at: int) -> TurnState:
    """Without the messages after that place, as if the window had never held them: they were not removed."""
    held, note = state["messages"], state.get("archived_window", {})
    cut = TurnState(messages=held[: at + 1])
    if note:
        later = {message.id for message in held[at + 1 :]}
        kept = {key: checksum for key, checksum in note.get("checksums", {}).items() if key not in later}
        cut["archived_window"] = note | {"checksums": kept}
    return cut
