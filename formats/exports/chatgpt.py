"""ChatGPT's data export: a list of conversations, each a tree of messages."""

from collections.abc import Iterator
from datetime import datetime
from operator import attrgetter
from typing import Any

from threadkeep.formats.exports.branches import last_branch
from threadkeep.formats.exports.chatgpt_marks import without_marks
from threadkeep.formats.exports.conversations import AnyConversation, read_conversations
from threadkeep.formats.exports.json_values import Values
from threadkeep.formats.exports.shapes import OptionalTime, Shape, checked, fingerprint
from threadkeep.records import Message
from threadkeep.transfer import UNDATED, Entry

NAME = "chatgpt"

_SPOKEN = ("text", "multimodal_text")  # the rest are thoughts, code for tools and custom instructions


class _Author(Shape):
    role: str


class _Content(Shape):
    content_type: str = "text"
    parts: list[str | dict[str, Any] | None] | None = None


class _Message(Shape):
    author: _Author
    content: _Content | None = None
    create_time: OptionalTime = None
    recipient: str | None = None
    metadata: dict[str, Any] | None = None


class _Node(Shape):
    parent: str | None = None
    message: _Message | None = None


class _Conversation(AnyConversation):
    mapping: dict[str, Any] | None
    conversation_id: str | None = None
    id: str | None = None
    title: str | None = None
    current_node: str | None = None
    create_time: OptionalTime = None
    update_time: OptionalTime = None


def recognises(first: dict[str, Any]) -> bool:
    return "mapping" in first


def read(values: Values) -> Iterator[Entry]:
    return read_conversations(values, _Conversation, _messages, attrgetter("title"))


def _messages(conversation: _Conversation, place: str) -> Iterator[Message]:
    nodes = {key: checked(_Node, node, f"{place}, message {key}") for key, node in (conversation.mapping or {}).items()}
    own_id = conversation.conversation_id or conversation.id
    thread = f"{NAME}:{own_id or fingerprint(conversation.title, conversation.create_time, list(nodes)[:1])}"
    at = began = conversation.create_time or conversation.update_time or UNDATED

    def written(key: str) -> datetime:
        message = nodes[key].message
        return (message.create_time if message else None) or began

    parents = {key: node.parent for key, node in nodes.items()}
    for key in last_branch(parents, conversation.current_node, written, place):
        if (message := nodes[key].message) and (text := _shown_text(message)).strip():
            at = message.create_time or at
            # A conversation that was branched off another repeats its message IDs, and is whole only with them.
            yield Message(id=f"{thread}:{key}", text=text, role=message.author.role, speaker=None, thread=thread, at=at)


def _shown_text(message: _Message) -> str:
    hidden = (message.metadata or {}).get("is_visually_hidden_from_conversation")
    said = message.author.role in ("user", "assistant") and message.recipient in (None, "all")
    if hidden or not said or not message.content or message.content.content_type not in _SPOKEN:
        return ""
    parts = (part.get("text") if isinstance(part, dict) else part for part in message.content.parts or ())
    return without_marks("\n".join(part for part in parts if part and isinstance(part, str)))
