"""OpenAI's chat messages: read as the archive's, and given memory. All else in a request stays as it was sent."""

import json
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage

from threadkeep import limits
from threadkeep.apps.api.front_ends import own_words
from threadkeep.errors import InputError
from threadkeep.memory.archive.inputs import checked_json, new_id, now
from threadkeep.memory.langchain_messages import PICTURE_TYPES, as_record
from threadkeep.memory.turn.proxied import Conversation
from threadkeep.models.chat.thinking import ThinkingFilter, after_lone_close
from threadkeep.records import Message

Json = dict[str, Any]

_INSTRUCTIONS = "system", "developer"
_ATTACHMENTS = {"input_audio": "[sound]", "file": "[file]", "video_url": "[video]"}


def checked_request(body: bytes) -> Json:
    try:
        request = json.loads(body)
    except RecursionError:
        raise InputError(f"The request is nested more than {limits.VALUE_DEPTH} levels deep. Flatten it.") from None
    except ValueError:
        raise InputError("The request is not valid JSON in UTF-8.") from None
    listed = request.get("messages") if isinstance(request, dict) else None
    if not (isinstance(listed, list) and listed):
        raise InputError('A chat request needs "messages", such as [{"role": "user", "content": "Hello"}].')
    if len(listed) > limits.INPUT_MESSAGES:
        raise InputError(f"A request takes {limits.INPUT_MESSAGES:,} messages at most. Send less.")
    for number, message in enumerate(listed, 1):
        if not (isinstance(message, dict) and isinstance(message.get("role"), str)):
            raise InputError(f'Message {number} must be an object with a "role".')
        if not isinstance(message.get("content"), str | list | None):
            raise InputError(f"Message {number}'s content must be text or a list of parts.")
    return dict(request)


def words_in(message: Json) -> str:
    content = message.get("content") or message.get("refusal")
    if isinstance(content, str):
        return content
    texts = (part.get("text") or _ATTACHMENTS.get(str(part.get("type"))) for part in _objects(content))
    return "\n".join(text for text in texts if isinstance(text, str))


def conversation_in(listed: Sequence[Json]) -> tuple[Conversation, str] | None:
    """With the beginning of a reply that the model is to go on from. None if the user says nothing."""
    moment, asked = now(), _question_at(listed)
    if asked is None or (question := record_of(listed[asked], moment)) is None:
        return None
    history, steps = (
        [record for message in part if (record := record_of(message, moment))]
        for part in (listed[:asked], listed[asked + 1 :])
    )
    begun = steps.pop().text if steps and steps[-1].role == "assistant" else ""
    return Conversation(history, question, steps), begun


def record_of(message: Json, moment: datetime) -> Message | None:
    """None for one that is empty, and for instructions, which are the app's words."""
    words, role = words_in(message), message["role"]
    read: BaseMessage
    if role == "user":
        pictures = [{"type": "image"} for part in _objects(message.get("content")) if part.get("type") in PICTURE_TYPES]
        read = HumanMessage([own_words(words), *pictures] if pictures else own_words(words))
    elif role == "assistant":
        calls = [*_objects(message.get("tool_calls")), *_objects([message.get("function_call")])]
        read = AIMessage(_without_reasoning(words), tool_calls=[_call(call) for call in calls])
    elif role in ("tool", "function"):
        read = ToolMessage(words, tool_call_id=str(message.get("tool_call_id") or ""))
    else:
        return None
    record = replace(as_record(read, "", moment), id=new_id())
    return record if record.text.strip() or "call_id" in record.details else None


def with_memory(listed: Sequence[Json], rules: str, recalled: str) -> list[Json]:
    """What changes least comes first. No message is added but a system one, as strict templates allow no other."""
    changed, asked = list(listed), _question_at(listed)
    if recalled and asked is not None:
        content = listed[asked].get("content") or ""
        joined = f"{recalled}\n\n{content}" if isinstance(content, str) else [_text_part(recalled), *content]
        changed[asked] = listed[asked] | {"content": joined}
    last = next((at for at, message in enumerate(listed) if message["role"] not in _INSTRUCTIONS), len(listed)) - 1
    if last < 0:
        return [{"role": "system", "content": rules}, *changed]
    content = listed[last].get("content") or ""
    joined = f"{content}\n\n{rules}" if isinstance(content, str) else [*content, _text_part(rules)]
    changed[last] = listed[last] | {"content": joined}
    return changed


def _question_at(listed: Sequence[Json]) -> int | None:
    return next((at for at in reversed(range(len(listed))) if listed[at]["role"] == "user"), None)


def _text_part(text: str) -> Json:
    return {"type": "text", "text": text}


def _objects(value: object) -> list[Json]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def _without_reasoning(text: str) -> str:
    thinking = ThinkingFilter()
    reply = thinking.feed(text) + thinking.flush()
    return reply if thinking.found_reasoning else after_lone_close(reply) or reply


def _call(call: Json) -> Json:
    [called, *_] = _objects([call.get("function"), call.get("custom"), call])
    written = called.get("arguments") or called.get("input") or {}
    try:
        arguments = json.loads(written) if isinstance(written, str) else written
        checked_json(arguments, "A call")
    except (ValueError, RecursionError):
        arguments = written if isinstance(written, str) else "[too large]"
    named = arguments if isinstance(arguments, dict) else {"input": arguments}
    name = str(called.get("name") or "").encode(errors="replace").decode()
    return {"id": str(call.get("id") or ""), "name": name, "args": named}
