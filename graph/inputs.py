"""A turn's input, checked before anything changes."""

from collections.abc import Mapping, Sequence
from typing import Any, cast

from langchain_core.messages import AnyMessage, BaseMessage, RemoveMessage, convert_to_messages
from langgraph.types import Command, Overwrite

from threadkeep import limits
from threadkeep.errors import InputError
from threadkeep.memory.archive.inputs import checked_name, checked_text, new_id
from threadkeep.memory.langchain_messages import PICTURE_TYPES, pictures_in, words_of

_SHAPE = 'Pass {"messages": [("user", "your text")]}.'


def checked_input(given: Any) -> tuple[list[AnyMessage], bool]:
    """The messages, each with an ID, and whether any came with one.

    They end in the user's, or only remove some, which asks for another reply.
    """
    listed = given.get("messages") if isinstance(given, Mapping) else None
    if not listed:
        raise InputError(f"The input has no message, or an empty one. {_SHAPE}")
    one_pair = isinstance(listed, tuple) and len(listed) == 2 and isinstance(listed[0], str)
    listed = list(listed) if isinstance(listed, list | tuple) and not one_pair else [listed]
    if len(listed) > limits.INPUT_MESSAGES:
        raise InputError(f"A turn takes {limits.INPUT_MESSAGES:,} messages at most. Store a history with Memory.add.")
    try:
        converted = convert_to_messages(listed)
        messages = [_checked(message) for message in converted]
    except InputError:
        raise
    except (ValueError, TypeError, KeyError, NotImplementedError) as error:
        raise InputError(f"A message is not in a shape that LangChain reads. {_SHAPE}") from error
    said = [message for message in messages if not isinstance(message, RemoveMessage)]
    if said and said[-1].type != "human":
        raise InputError(f"The last message must be the user's. {_SHAPE}")
    return messages, any(message.id for message in converted)


def named_in(supersteps: Sequence[Sequence[Any]]) -> list[AnyMessage]:
    """The messages of the updates that `update_state` is given."""
    values = (
        update[0].update if isinstance(update[0], Command) else update[0] for step in supersteps for update in step
    )
    given = [each["messages"] for each in values if isinstance(each, Mapping) and each.get("messages")]
    given = [each.value if isinstance(each, Overwrite) else each for each in given]
    listed = [message for each in given for message in (each if isinstance(each, list) else [each])]
    return cast(list[AnyMessage], convert_to_messages(listed))


def _checked(message: BaseMessage) -> AnyMessage:
    text, pictures = words_of(message), pictures_in(message)
    if message.type == "human" and not isinstance(message.content, str):
        blocks = [block for block in message.content if isinstance(block, dict)]
        if not all(block.get("type") in PICTURE_TYPES or isinstance(block.get("text"), str) for block in blocks):
            raise InputError("A message has a part that is not text or a picture. Read a file with `threadkeep learn`.")
        if pictures and len(str(blocks)) > limits.PICTURE_CHARS:
            raise InputError(f"A message's pictures take over {limits.PICTURE_CHARS:,} characters. Send smaller ones.")
    if text.strip() or (message.type == "human" and not pictures):
        is_typed = message.type in ("human", "system")
        checked_text(text, "The message", limits.MESSAGE_CHARS if is_typed else limits.STORED_TEXT_CHARS)
    message_id = checked_name(message.id, "A message's id") if message.id else new_id()
    content = text if message.type == "human" and not pictures else message.content
    return cast(AnyMessage, message.model_copy(update={"content": content, "id": message_id}))
