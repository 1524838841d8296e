"""The window: a thread's system messages and its last turns, as LangChain has them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from zlib import crc32

from langchain_core.messages import AnyMessage, BaseMessage, ToolCall, ToolMessage

from threadkeep import limits
from threadkeep.memory.turn.converting import as_message, calls_in, is_passing, text_of
from threadkeep.memory.turn.notes import TurnState
from threadkeep.records import Message
from threadkeep.storage import messages
from threadkeep.storage.database import Session

_MOST_SYSTEM_MESSAGES = 8
_NO_RESULT = "No result was recorded for this call."
_DATE_OR_TIME = re.compile(
    r"\d\d?(:\d\d){1,2}(\.\d+)?|\d{1,4}[-/.]\d\d?[-/.]\d{1,4}|\d{1,4}[年月日]"
    r"|\b\d\d?(st|nd|rd|th)?,? ([A-Z][a-z]{2,8},? )?(19|20)\d\d\b"
)


def question_at(held: Sequence[BaseMessage], question: str | None = None) -> int:
    """Where the turn begins: at the message with that ID, or else at the user's last. With neither, past the end."""
    places = range(len(held) - 1, -1, -1)
    if question is not None:
        return next((at for at in places if held[at].id == question), len(held))
    return next((at for at in places if held[at].type == "human" and not is_passing(held[at])), len(held))


def last_question(held: Sequence[BaseMessage]) -> str | None:
    return next((str(message.id) for message in held[question_at(held) :]), None)


def edited_question(state: TurnState) -> int | None:
    """Where the first question stands that was sent again with another text, unless a new one came too."""
    held, noted = state.get("messages", []), state.get("archived_window", {}).get("checksums", {})
    asked = [at for at, message in enumerate(held) if message.type == "human" and not is_passing(message)]
    if any(held[at].id not in noted for at in asked):
        return None
    return next((at for at in asked if noted[str(held[at].id)] != checksum(held[at])), None)


def trimmed(held: Sequence[AnyMessage], size: int) -> list[AnyMessage]:
    """Whole turns only, so no reply loses its question and no result its call. The last turn always stays."""
    said = [message for message in held if message.type != "system"]
    turns = [at for at, message in enumerate(said) if message.type == "human"]
    start = next((at for at in turns if at >= len(said) - size), turns[-1] if turns else max(0, len(said) - size))
    return [*pinned(held), *said[start:]]


def pinned(held: Sequence[AnyMessage]) -> list[AnyMessage]:
    """The system messages that hold. One replaces an earlier that differs only in a date or a time, or not at all."""
    latest = {_DATE_OR_TIME.sub("0", message.text): message for message in held if message.type == "system"}
    holding = set(map(id, latest.values()))
    kept = [message for message in held if id(message) in holding]
    return [*kept[:1], *kept[1:][1 - _MOST_SYSTEM_MESSAGES :]]


def read(session: Session, thread_id: int, size: int, before: Message | None = None) -> list[Message]:
    """At least the last `size` messages of the dialogue, and back to the question if the last turn is longer."""
    said = messages.dialogue(session, thread_id, size, before)
    if len(said) == size and all(message.role != "user" for message in said):
        said = messages.dialogue(session, thread_id, limits.WINDOW_MESSAGES, before)
    return [*messages.system_messages(session, thread_id), *said]


def restored(records: Iterable[Message], held: Iterable[AnyMessage] = ()) -> list[AnyMessage]:
    """A message that is held already stays as it is, with its pictures and metadata."""
    same = {message.id: message for message in held}
    found = (same[r.id] if r.id in same and text_of(same[r.id]) == r.text else as_message(r) for r in records)
    return [message for message in found if message is not None]


def paired(held: Sequence[AnyMessage], close_last: bool = True) -> list[AnyMessage]:
    """Servers refuse a call without its result, and a result without its call. Forgetting can take either."""
    kept: list[AnyMessage] = []
    waiting: dict[str, str] = {}
    for message in held:
        if isinstance(message, ToolMessage):
            if waiting.pop(message.tool_call_id, None) is not None:
                kept.append(message)
            continue
        kept += [*_stand_ins(waiting, kept), message]
        waiting = {call["id"]: call["name"] for call in calls_in(message)}
    return [*kept, *_stand_ins(waiting, kept)] if close_last else kept


def _stand_ins(waiting: dict[str, str], before: Sequence[AnyMessage]) -> Iterator[ToolMessage]:
    for call_id, name in waiting.items():
        mark = {"lc_source": "threadkeep"}
        yield ToolMessage(
            _NO_RESULT, id=f"{before[-1].id}:{call_id}", tool_call_id=call_id, name=name, additional_kwargs=mark
        )


def open_calls(held: Sequence[AnyMessage]) -> list[ToolCall]:
    """The calls at the end that have no result yet."""
    done = set()
    for message in reversed(held):
        if not isinstance(message, ToolMessage):
            return [call for call in calls_in(message) if call["id"] not in done]
        done.add(message.tool_call_id)
    return []


def checksum(message: BaseMessage) -> int:
    return crc32(text_of(message).encode())
