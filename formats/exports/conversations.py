"""The walk through an export that is a list of conversations."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import TypeVar

from threadkeep.formats.exports.json_values import Values
from threadkeep.formats.exports.shapes import Shape, checked
from threadkeep.records import Message
from threadkeep.transfer import UNDATED, Entry, LeftOut, Reason, ThreadTitle


class AnyConversation(Shape):
    is_do_not_remember: bool | None = None


Conversation = TypeVar("Conversation", bound=AnyConversation)


def read_conversations(
    values: Values,
    shape: type[Conversation],
    messages_of: Callable[[Conversation, str], Iterable[Message]],
    title_of: Callable[[Conversation], str | None],
) -> Iterator[Entry]:
    for number, (line, value) in enumerate(values, 1):
        place = f"conversation {number} (line {line})"
        conversation = checked(shape, value, place)
        if conversation.is_do_not_remember:
            yield LeftOut(Reason.DO_NOT_REMEMBER)
        elif messages := linked(messages_of(conversation, place)):
            yield from messages
            if title := title_of(conversation):
                yield ThreadTitle(messages[0].thread, title)
        else:
            yield LeftOut(Reason.EMPTY)


def linked(branch: Iterable[Message]) -> list[Message]:
    """Each message with the one before it as its parent, so that a wrong clock cannot change their order."""
    messages: list[Message] = []
    for message in branch:
        details = message.details | {"undated": True} if message.at == UNDATED else message.details
        messages.append(replace(message, parent=messages[-1].id if messages else None, details=details))
    return messages
