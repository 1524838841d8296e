"""A plain list of {role, content}, as chat APIs take it, or objects that each hold one as `messages`."""

from collections.abc import Iterator
from typing import Any

from pydantic import AliasChoices, Field

from threadkeep.errors import FormatError
from threadkeep.formats.exports.json_values import Values
from threadkeep.formats.exports.shapes import OptionalTime, Shape, checked, fingerprint
from threadkeep.formats.exports.transcripts import joined, texts_in
from threadkeep.records import Message
from threadkeep.transfer import UNDATED, Entry

NAME = "messages"

_ROLES = {
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("assistant", "ai", "model", "bot"), "assistant"),
    **dict.fromkeys(("system", "developer", "tool", "function")),
}


class _Message(Shape):
    role: str
    content: str | list[Any] | None = None
    name: str | None = None
    at: OptionalTime = Field(None, validation_alias=AliasChoices("timestamp", "created_at", "at"))


def recognises(first: dict[str, Any]) -> bool:
    listed = first.get("messages")
    message = listed[0] if isinstance(listed, list) and listed else first
    return isinstance(message, dict) and message.keys() >= {"role", "content"}


def read(values: Values) -> Iterator[Entry]:
    loose = []
    for line, value in values:
        if isinstance(value, dict) and isinstance(listed := value.get("messages"), list):
            yield from _conversation([(f"line {line}, message {n}", each) for n, each in enumerate(listed, 1)])
        else:
            loose.append((f"line {line}", value))
    yield from _conversation(loose)


def _conversation(placed: list[tuple[str, Any]]) -> Iterator[Message]:
    """With no IDs, a list is known by its first two messages, and a message by all that came before it."""
    turns = []
    for place, value in placed:
        message = checked(_Message, value, place)
        if (given := message.role.strip().lower()) not in _ROLES:
            raise FormatError(f"{place}: the role {message.role[:40]!r} is not user, assistant, system or tool")
        if (role := _ROLES[given]) and (text := joined(texts_in(message.content))):
            turns.append((role, text, message.name, message.at))
    thread, key, at = f"{NAME}:{fingerprint(turns[:2])}", "", UNDATED
    for role, text, name, written in turns:
        key, at = fingerprint(key, role, text, name, written), written or at
        yield Message(
            id=f"{thread}:{key}",
            text=text,
            role=role,
            speaker=name or None,
            thread=thread,
            at=at,
            details={"undated": True} if at == UNDATED else {},
        )
