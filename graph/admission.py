"""A turn's input, checked before anything changes."""

from collections.abc import Mapping
from typing import Any, cast

from langchain_core.messages import AnyMessage, BaseMessage, convert_to_messages

from threadkeep import limits
from threadkeep.errors import InputError
from threadkeep.memory.inputs import checked_name, checked_text, new_id
from threadkeep.nodes.run import Run

_SHAPE = 'Pass {"messages": [("user", "your text")]}.'


def checked_input(given: Any) -> list[AnyMessage]:
    listed = given.get("messages") if isinstance(given, Mapping) else None
    if not listed:
        raise InputError(f"The input has no message, or an empty one. {_SHAPE}")
    one_pair = isinstance(listed, tuple) and len(listed) == 2 and isinstance(listed[0], str)
    listed = list(listed) if isinstance(listed, list | tuple) and not one_pair else [listed]
    if len(listed) > limits.WINDOW_MESSAGES:
        raise InputError(f"A turn takes {limits.WINDOW_MESSAGES:,} messages at most. Store a history with Memory.add.")
    try:
        messages = [_as_text(message) for message in convert_to_messages(listed)]
    except InputError:
        raise
    except (ValueError, TypeError, KeyError, NotImplementedError) as error:
        raise InputError(f"A message is not in a shape that LangChain reads. {_SHAPE}") from error
    if messages[-1].type != "human":
        raise InputError(f"The last message must be the user's. {_SHAPE}")
    return messages


def _as_text(message: BaseMessage) -> AnyMessage:
    blocks = [message.content] if isinstance(message.content, str) else message.content
    texts = [block if isinstance(block, str) else block.get("text") for block in blocks]
    if message.type == "human" and not all(isinstance(text, str) for text in texts):
        raise InputError("A message has a part that is not text. Send text, or read a file with `threadkeep learn`.")
    text = "\n".join(text for text in texts if isinstance(text, str))
    if text.strip() or message.type == "human":
        checked_text(text, "The message", limits.MESSAGE_CHARS)
    message_id = checked_name(message.id, "A message's id") if message.id else None
    return cast(AnyMessage, message.model_copy(update={"content": text, "id": message_id}))


def with_ids(messages: list[AnyMessage], run: Run) -> list[AnyMessage]:
    """A question under an ID that is taken would replace that message in the window, so it gets another."""
    if messages[-1].id and _is_taken(messages[-1], run):
        messages[-1].id = None
    for message in messages:
        message.id = message.id or new_id()
    return messages


def _is_taken(question: AnyMessage, run: Run) -> bool:
    user = run.archive.user(run.user)
    taken = run.archive.by_id(user, [str(question.id)]).get(str(question.id)) if user else None
    if taken is None:
        return False
    return not (taken.details.get("unanswered") and (taken.text, taken.thread) == (question.content, run.thread))
