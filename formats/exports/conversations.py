"""The walk through an export that is a list of conversations."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from threadkeep.formats.exports.json_values import Values
from threadkeep.formats.exports.shapes import Shape, checked
from threadkeep.records import Message
from threadkeep.transfer import Entry, ThreadTitle

Conversation = TypeVar("Conversation", bound=Shape)


def read_conversations(
    values: Values,
    shape: type[Conversation],
    messages_of: Callable[[Conversation, str], Iterable[Message]],
    title_of: Callable[[Conversation], str | None],
) -> Iterator[Entry]:
    for number, (line, value) in enumerate(values, 1):
        place = f"conversation {number} (line {line})"
        conversation = checked(shape, value, place)
        if messages := list(messages_of(conversation, place)):
            yield from messages
            if title := title_of(conversation):
                yield ThreadTitle(messages[0].thread, title)
