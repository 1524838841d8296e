"""Claude's data export: a list of conversations, whose messages may name their parents."""

import re
from collections.abc import Iterator
from datetime import datetime
from operator import attrgetter
from typing import Any

from threadkeep.errors import FormatError
from threadkeep.formats.documents.passages import cut
from threadkeep.formats.exports.branches import last_branch
from threadkeep.formats.exports.conversations import AnyConversation, read_conversations
from threadkeep.formats.exports.json_values import Values
from threadkeep.formats.exports.shapes import OptionalTime, Shape, checked, fingerprint
from threadkeep.records import Message, Passage
from threadkeep.transfer import UNDATED, Entry

NAME = "claude"

_ROLES = {"human": "user", "user": "user", "assistant": "assistant"}
# Thinking, and the tags around an artifact's text.
_MARKUP = re.compile(r"<antThinking>(?:(?!<antThinking>).)*?</antThinking>|(</?antArtifact\b[^<>]*>)", re.DOTALL)


class _Block(Shape):
    type: str = "text"
    text: str | None = None


class _Attachment(Shape):
    file_name: str | None = None
    extracted_content: str | None = None


class _Message(Shape):
    sender: str
    uuid: str | None = None
    parent_message_uuid: str | None = None
    created_at: OptionalTime = None
    text: str | None = None
    content: list[_Block] | None = None
    attachments: list[_Attachment] | None = None


class _Conversation(AnyConversation):
    chat_messages: list[Any] | None
    uuid: str | None = None
    name: str | None = None
    created_at: OptionalTime = None
    current_leaf_message_uuid: str | None = None


def recognises(first: dict[str, Any]) -> bool:
    return "chat_messages" in first


def read(values: Values) -> Iterator[Entry]:
    return read_conversations(values, _Conversation, _messages, attrgetter("name"))


def _messages(conversation: _Conversation, place: str) -> Iterator[Message]:
    messages = _by_id(conversation, place)
    own_id = conversation.uuid or fingerprint(conversation.name, conversation.created_at, list(messages)[:1])
    thread = f"{NAME}:{own_id}"
    at = began = conversation.created_at or UNDATED
    current = conversation.current_leaf_message_uuid
    for key in last_branch(_parents(messages), current, lambda key: messages[key].created_at or began, place):
        message = messages[key]
        at = message.created_at or at
        if (role := _ROLES.get(message.sender.lower())) and (text := _without_markup(message)).strip():
            yield Message(id=f"{thread}:{key}", text=text, role=role, speaker=None, thread=thread, at=at)
        yield from _attached_passages(message, f"{thread}:{key}", thread, at)


def _by_id(conversation: _Conversation, place: str) -> dict[str, _Message]:
    messages: dict[str, _Message] = {}
    for number, value in enumerate(conversation.chat_messages or (), 1):
        message = checked(_Message, value, f"{place}, message {number}")
        key = message.uuid or fingerprint(message.sender, _shown_text(message), message.created_at, number)
        if messages.setdefault(key, message) != message:
            raise FormatError(f"{place}, message {number}: another message has the same uuid")
    return messages


def _parents(messages: dict[str, _Message]) -> dict[str, str | None]:
    """Older exports name no parents: there each message follows the one before it."""
    linked = any(message.parent_message_uuid in messages for message in messages.values())
    return {
        key: message.parent_message_uuid if linked and "parent_message_uuid" in message.model_fields_set else before
        for (key, message), before in zip(messages.items(), [None, *messages], strict=False)
    }


def _shown_text(message: _Message) -> str:
    """Where there are blocks, `text` also holds the thinking and a placeholder for each use of a tool."""
    if not message.content:
        return message.text or ""
    return "\n\n".join(block.text for block in message.content if block.type == "text" and block.text)


def _without_markup(message: _Message) -> str:
    text = _shown_text(message)
    if message.sender.lower() != "assistant" or not _MARKUP.search(text):
        return text
    return _MARKUP.sub(lambda found: "\n" if found[1] else "", text).strip()


def _attached_passages(message: _Message, message_id: str, thread: str, at: datetime) -> Iterator[Message]:
    """As a document, so that what a file says is not taken for what the user says of themselves."""
    files = (Passage(file.extracted_content or "", file.file_name) for file in message.attachments or ())
    for number, passage in enumerate(cut(files), 1):
        yield Message(
            id=f"{message_id}:{number}",
            text=passage.text,
            role="document",
            speaker=None,
            thread=thread,
            at=at,
            details={"document": passage.place or "pasted text"},
        )
