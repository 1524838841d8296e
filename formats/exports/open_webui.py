"""Open WebUI's export: a list of chats, each a tree of messages."""

import re
from collections.abc import Iterator
from typing import Any

from pydantic import Field

from threadkeep.formats.exports.branches import last_branch
from threadkeep.formats.exports.conversations import AnyConversation, read_conversations
from threadkeep.formats.exports.json_values import Values
from threadkeep.formats.exports.shapes import OptionalTime, Shape, checked, fingerprint
from threadkeep.formats.exports.transcripts import joined, texts_in
from threadkeep.records import Message
from threadkeep.transfer import UNDATED, Entry

NAME = "open-webui"

# Before version 0.10, thinking and the results of tools stood within a reply's text.
_FOLDED = re.compile(
    r'<details\s+type="(?:reasoning|tool_calls|code_interpreter)".*?(?:</details>|\Z)|\A\s*<think>.*?</think>',
    re.DOTALL,
)


class _Message(Shape):
    role: str = ""
    parent: str | None = Field(None, alias="parentId")
    content: Any = None
    output: list[dict[str, Any]] | None = None
    timestamp: OptionalTime = None


class _History(Shape):
    messages: dict[str, Any] = Field(default_factory=dict)
    current: str | None = Field(default=None, alias="currentId")


class _Chat(Shape):
    title: str | None = None
    history: _History | None = None
    messages: list[Any] | None = None


class _Conversation(AnyConversation):
    chat: _Chat
    id: str | None = None
    title: str | None = None
    created_at: OptionalTime = None


def recognises(first: dict[str, Any]) -> bool:
    chat = first.get("chat", first)
    return isinstance(chat, dict) and (
        isinstance(chat.get("history"), dict) or ("chat" in first and "messages" in chat)
    )


def read(values: Values) -> Iterator[Entry]:
    # The older form is the chat alone.
    wrapped = ((line, {"chat": value} | value if isinstance(value, dict) else value) for line, value in values)
    return read_conversations(wrapped, _Conversation, _messages, lambda each: each.title or each.chat.title)


def _messages(conversation: _Conversation, place: str) -> Iterator[Message]:
    history, at = conversation.chat.history or _History(), conversation.created_at or UNDATED
    given = history.messages or {str(n): value for n, value in enumerate(conversation.chat.messages or ())}
    nodes = {key: checked(_Message, value, f"{place}, message {key}") for key, value in given.items()}
    parents = {key: node.parent for key, node in nodes.items()}
    keys = (
        last_branch(parents, history.current, lambda key: nodes[key].timestamp or at, place)
        if history.messages
        else nodes
    )
    opening = [(key, node.content, node.timestamp) for key, node in list(nodes.items())[:1]]
    thread = f"{NAME}:{conversation.id or fingerprint(opening)}"
    for key in keys:
        if (node := nodes[key]).role in ("user", "assistant") and (text := _shown_text(node)):
            at = node.timestamp or at
            yield Message(id=f"{thread}:{key}", text=text, role=node.role, speaker=None, thread=thread, at=at)


def _shown_text(message: _Message) -> str:
    items = (item.get("content") for item in message.output or () if item.get("type") == "message")
    text = joined(text for content in items for text in texts_in(content)) or joined(texts_in(message.content))
    return _FOLDED.sub("", text).strip() if message.role == "assistant" else text
