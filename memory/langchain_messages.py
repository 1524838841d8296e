"""LangChain's messages as the archive's, and back."""

import json
from collections.abc import Sequence
from datetime import datetime
from typing import Any, cast

from langchain_core.messages import AIMessage, AnyMessage, BaseMessage, HumanMessage, SystemMessage, ToolMessage

from threadkeep import limits
from threadkeep.details import Call, Details
from threadkeep.memory.archive.inputs import new_id
from threadkeep.records import THREAD_END, Link, Message, Source

PICTURE = "[picture]"
PICTURE_TYPES = "image", "image_url", "input_image"
SYNTHETIC = {"lc_source": "threadkeep"}  # as `additional_kwargs`
_RECALLED, _NUMBERS = "threadkeep_recalled", "threadkeep_numbers"
_CUT = "\n[cut: the rest was too long to store]"
_BY_MODEL = "ai", "AIMessageChunk"  # comparing the type is many times quicker than `isinstance` on a message
_ROLES = {"human": "user", "system": "system", **dict.fromkeys(_BY_MODEL, "assistant")}


def words_of(message: BaseMessage) -> str:
    if isinstance(message.content, str):
        return message.content
    texts = (block if isinstance(block, str) else block.get("text") for block in message.content)
    return "\n".join(text for text in texts if isinstance(text, str))


def pictures_in(message: BaseMessage) -> int:
    blocks = () if isinstance(message.content, str) else message.content
    return sum(isinstance(block, dict) and block.get("type") in PICTURE_TYPES for block in blocks)


def calls_in(message: BaseMessage) -> list[Any]:
    return cast(AIMessage, message).tool_calls if message.type in _BY_MODEL else []


def text_of(message: BaseMessage) -> str:
    """As the archive has it: the words, then a line for each picture and for each call to a tool."""
    if type(text := message.content) is str and not (message.type in _BY_MODEL and calls_in(message)):
        return text if len(text) < limits.STORED_TEXT_CHARS and text.isascii() else _storable(_within_limit(text))
    calls = (f"{call['name']}({_json(call['args'])})" for call in calls_in(message))
    text = "\n".join(filter(None, [words_of(message), *[PICTURE] * pictures_in(message), *calls]))
    return _storable(_within_limit(text))


def role_of(message: BaseMessage) -> str:
    return "tool" if calls_in(message) else _ROLES.get(message.type, "tool")


def is_synthetic(message: BaseMessage) -> bool:
    """It may stand in a window, but nobody said it: a middleware's summary, a stand-in, or nothing at all."""
    is_empty = not (message.type == "tool" or text_of(message).strip())
    return is_empty or message.additional_kwargs.get("lc_source") in ("summarization", "threadkeep")


def with_ids(listed: Sequence[BaseMessage]) -> list[AnyMessage]:
    """Some agents' states give a message no ID. It gets one in place, as from LangGraph's `add_messages`."""
    for message in listed:
        message.id = message.id or new_id()
    return cast(list[AnyMessage], list(listed))


def as_record(message: BaseMessage, thread: str, at: datetime, details: Details | None = None) -> Message:
    return Message(
        id=str(message.id),
        text=text_of(message),
        role=role_of(message),
        speaker=None,
        thread=thread,
        at=at,
        parent=THREAD_END,
        details=_details_of(message) | (details or {}),
        sources=tuple(recalled_in(message) or ()),
    )


def _details_of(message: BaseMessage) -> Details:
    details = Details(pictures=pictures) if (pictures := pictures_in(message)) else Details()
    if isinstance(message, SystemMessage):
        details["pinned"] = True
    elif isinstance(message, ToolMessage):
        details |= {"call_id": _storable(message.tool_call_id), "tool": message.name or ""}
        if recalled_in(message) is not None:
            details["stock"] = True
        if message.status == "error":
            details["failed"] = True
    elif calls := calls_in(message):
        details["calls"] = [
            Call(id=_storable(c["id"] or ""), name=c["name"], args=json.loads(_json(c["args"]))) for c in calls
        ]
        if said := words_of(message):
            details["said"] = _storable(said)
    return details


def recall_artifact(quoted: Sequence[Source]) -> dict[str, Any]:
    """Marks a tool's result as recalled text, which is no news and goes with its sources, in whichever graph."""
    own = {source.id: source.seq for source in quoted if source.seq}
    return {_RECALLED: list(own), _NUMBERS: own}


def recalled_in(message: BaseMessage) -> list[Source] | None:
    artifact = cast(ToolMessage, message).artifact if message.type == "tool" else None
    if not (isinstance(artifact, dict) and _RECALLED in artifact):
        return None
    return [Source(Link.QUOTE, key, artifact.get(_NUMBERS, {}).get(key, 0)) for key in artifact[_RECALLED]]


def as_message(record: Message) -> AnyMessage | None:
    """None for a tool's text that was stored without its call, and for a system message that no turn brought."""
    details = record.details
    if record.role == "system":
        return SystemMessage(record.text, id=record.id) if details.get("pinned") else None
    if "calls" in details:
        return AIMessage(details.get("said", ""), id=record.id, tool_calls=[dict(call) for call in details["calls"]])
    if "call_id" in details:
        result = ToolMessage(
            record.text, id=record.id, tool_call_id=details["call_id"], name=details.get("tool") or None
        )
        result.status = "error" if details.get("failed") else "success"
        return result
    if record.role == "tool":
        return None
    return (HumanMessage if record.role == "user" else AIMessage)(record.text, id=record.id)


def _json(arguments: Any) -> str:
    return _storable(json.dumps(arguments, default=str, ensure_ascii=False))


def _within_limit(text: str) -> str:
    """A tool has acted by the time that its result is too long, so that is cut, and says so."""
    return text if len(text) <= limits.STORED_TEXT_CHARS else text[: limits.STORED_TEXT_CHARS - len(_CUT)] + _CUT


def _storable(text: str) -> str:
    return text if text.isascii() else text.encode(errors="replace").decode()
