"""The messages that a caller hands to `Memory.add`: our dicts, OpenAI's, the AI SDK's, or LangChain's objects."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import date, datetime
from typing import Any

from threadkeep import limits
from threadkeep.errors import InputError
from threadkeep.memory.ai_sdk_messages import as_openai, is_from_ai_sdk
from threadkeep.memory.archive.inputs import checked_json, checked_name, checked_text, checked_time, new_id, now
from threadkeep.records import THREAD_END, Message

DEFAULT_THREAD = "threadkeep:notes"
_ROLES = {
    **{"user": "user", "human": "user", "assistant": "assistant", "ai": "assistant", "agent": "assistant"},
    **{"system": "system", "developer": "system", "tool": "tool"},
}
_FIELDS = "role", "speaker", "thread", "at", "id", "metadata"


def checked_messages(given: Iterable[Any], thread: str | None = None) -> list[Message]:
    if isinstance(given, str | bytes | Mapping) or not isinstance(given, Iterable) or hasattr(given, "content"):
        raise InputError('messages must be a list, such as [{"role": "user", "content": "..."}].')
    at, thread = now(), DEFAULT_THREAD if thread is None else checked_name(thread, "thread")
    return [
        _message(fields, what, at, thread)
        for number, one in enumerate(given, 1)
        for what in [f"Message {number}"]
        for fields in (as_openai(one, what) if is_from_ai_sdk(one) else [one])
    ]


def checked_metadata(given: object, what: str) -> dict[str, Any]:
    """As JSON would hold it: a date becomes ISO 8601, any other object its text, and a bare value {"value": …}."""
    fields = dict(given) if isinstance(given, Mapping) else {"value": given}
    try:
        plain = json.loads(json.dumps(fields, default=_as_json, skipkeys=True), parse_constant=str)
    except (RecursionError, ValueError):
        raise InputError(f"{what} is nested more than {limits.VALUE_DEPTH} levels deep. Flatten it.") from None
    checked_json(plain, what)
    return dict(plain)


def _as_json(value: object) -> object:
    return value.isoformat() if isinstance(value, date) else list(value) if isinstance(value, set) else str(value)


def _message(given: Any, what: str, default_time: datetime, thread: str) -> Message:
    if isinstance(given, tuple) and len(given) == 2:
        given = {"role": given[0], "content": given[1]}
    elif hasattr(given, "model_dump") and not isinstance(given, Mapping):  # LangChain's and OpenAI's objects
        dumped = given.model_dump(exclude_none=True)
        given = {"role": dumped.get("type"), **dumped}
    if isinstance(given, Mapping) and "text" not in given:  # LangChain's type is a role; a refusal is what was said
        given = {"role": given.get("type"), **given} if _role_named(given.get("type")) else given
        given = {**given, "content": given["refusal"]} if given.get("refusal") and not given.get("content") else given
    if not isinstance(given, Mapping) or not given.keys() & {"text", "content", "tool_calls"}:
        raise InputError(f'{what} must be a dict with "text" or "content", and any of {", ".join(_FIELDS)}.')
    fields = {name: given[name] for name in _FIELDS if given.get(name) is not None}
    speaker = checked_name(fields["speaker"], f"{what}'s speaker") if fields.get("speaker") else None
    role = _role_named(fields["role"]) if "role" in fields else _ROLES.get(speaker or "", "user")
    if role is None:
        raise InputError(f"{what}'s role must be user, assistant, system or tool, not {fields['role']!r:.60}.")
    if not speaker and given.get("name") and role in ("user", "assistant"):  # a tool's message is named for the tool
        speaker = checked_name(given["name"], f"{what}'s name")
    message = Message(
        id=checked_name(fields["id"], f"{what}'s id") if "id" in fields else new_id(),
        text=given.get("text", given.get("content")),
        role=role,
        speaker=speaker,
        thread=checked_name(fields.get("thread", thread), f"{what}'s thread"),
        at=checked_time(fields["at"], f"{what}'s at") if "at" in fields else default_time,
        metadata=checked_metadata(fields["metadata"], f"{what}'s metadata") if "metadata" in fields else {},
        parent=None if "at" in fields else THREAD_END,
    )
    has_parts = isinstance(message.text, list) or given.get("tool_calls") or given.get("tool_call_id")
    if "text" not in given and has_parts:
        message = _with_parts(message, given, what)
    if not ("call_id" in message.details and message.text == ""):  # a tool may return nothing
        checked_text(message.text, f"{what}'s text", limits.STORED_TEXT_CHARS)
    return message


def _role_named(name: object) -> str | None:
    return _ROLES.get(str(name).lower().removesuffix("messagechunk"))


def _with_parts(message: Message, given: Mapping[str, Any], what: str) -> Message:
    """Content blocks, calls and results are read by LangChain, which is slow to import and seldom needed here."""
    from langchain_core.messages import convert_to_messages

    from threadkeep.memory.langchain_messages import as_record

    parts = {name: given[name] for name in ("tool_calls", "tool_call_id", "name", "status") if given.get(name)}
    try:
        [read] = convert_to_messages([{"role": message.role, "content": given.get("content") or "", **parts}])
    except (ValueError, TypeError, KeyError) as error:
        raise InputError(f"{what} is not in a shape that LangChain reads.") from error
    record = as_record(read, message.thread, message.at)
    record.details.pop("pinned", None)
    return replace(message, text=record.text, role=record.role, details=record.details)
