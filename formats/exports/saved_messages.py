"""LangChain's messages as checkpoints hold them, and the one history behind a thread's changing lists of them."""

import json
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from threadkeep.details import Call, Details
from threadkeep.formats.exports.shapes import fingerprint
from threadkeep.records import Message

_ROLES = {
    **dict.fromkeys(("human", "user", "HumanMessageChunk"), "user"),
    **dict.fromkeys(("ai", "assistant", "AIMessageChunk"), "assistant"),
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("tool", "function", "ToolMessageChunk"), "tool"),
}
Fields = dict[str, Any]


def messages_in(value: Any) -> list[Fields]:
    """A state without `add_messages` keeps them as they were given: as dicts, pairs or texts too."""
    found = []
    for each in value if isinstance(value, list) and not _is_pair(value) else [value]:
        if isinstance(each, str):
            found.append({"role": "user", "content": each})
        elif _is_pair(each):
            found.append({"role": each[0], "content": each[1]})
        elif isinstance(each, dict) and "content" in each and _role(each):
            found.append(each)
    return found


class History:
    def __init__(self, thread: str) -> None:
        self._thread = thread
        self._order: list[str] = []
        self._seen: dict[str, tuple[Fields, datetime]] = {}  # the last version of each, and when it first appeared
        self._held: list[str] = []  # by the last checkpoint

    def see(self, listed: list[Fields], at: datetime, is_whole: bool) -> None:
        """Take the next checkpoint's list, or with `is_whole` false an addition to it."""
        ids: list[str] = []
        waiting: list[str] = []
        unmatched = self._held if is_whole else []
        for fields in listed:
            if fields.get("id"):
                key = str(fields["id"])
            else:
                key, unmatched = self._without_id(fields, unmatched)
            if key not in self._seen:
                waiting.append(key)
            elif waiting and is_whole and key not in waiting:  # they were put before a message that was there
                place = self._order.index(key)
                self._order[place:place], waiting = waiting, []
            self._seen[key] = fields, self._seen.get(key, (fields, at))[1]
            ids.append(key)
        self._order += waiting
        self._held = ids if is_whole else self._held + ids

    def _without_id(self, fields: Fields, unmatched: list[str]) -> tuple[str, list[str]]:
        """It is the next equal message of the list before, or else a new one."""
        for place, key in enumerate(unmatched):
            earlier = self._seen[key][0]
            if all(earlier.get(name) == fields.get(name) for name in ("content", "tool_calls", "tool_call_id")) and (
                _role(earlier) == _role(fields)
            ):
                return key, unmatched[place + 1 :]
        return fingerprint(self._thread, len(self._seen)), unmatched

    def messages(self) -> Iterator[Message]:
        tools: dict[str, str] = {}  # by the ID of their call
        held = set(self._held)
        for key in self._order:
            fields, at = self._seen[key]
            role, text, details = _converted(fields, tools)
            if text.strip() or role == "tool":
                yield Message(
                    id=key,
                    text=text,
                    role=role,
                    speaker=None,
                    thread=self._thread,
                    at=at,
                    details=details | {"imported": True},
                    removed=role == "system" and key not in held,  # an instruction that was taken out holds no more
                )


def _converted(fields: Fields, tools: dict[str, str]) -> tuple[str, str, Details]:
    role, text, extra = _role(fields), _text(fields["content"]), fields.get("additional_kwargs")
    if isinstance(extra, dict) and extra.get("lc_source") == "summarization":  # a model's words, in the user's role
        return "system", text, {}
    if role == "system":
        return role, text, {"pinned": True}
    if role == "tool":
        call_id = str(fields.get("tool_call_id") or "")
        details: Details = {"call_id": call_id, "tool": str(fields.get("name") or tools.get(call_id, ""))}
        return role, text, details | {"failed": True} if fields.get("status") == "error" else details
    listed = fields.get("tool_calls")
    if calls := [_call(each) for each in (listed if isinstance(listed, list) else ()) if isinstance(each, dict)]:
        tools.update((call["id"], call["name"]) for call in calls)
        lines = (f"{call['name']}({json.dumps(call['args'], ensure_ascii=False)})" for call in calls)
        return "tool", "\n".join(filter(None, (text, *lines))), {"calls": calls, "said": text}
    return role, text, {}


def _call(call: Fields) -> Call:
    function = call["function"] if isinstance(call.get("function"), dict) else call  # OpenAI's form, or LangChain's
    given = function.get("args", function.get("arguments")) or {}
    args = json.loads(
        given if isinstance(given, str) else json.dumps(given, default=str, skipkeys=True), parse_constant=str
    )
    return {
        "id": str(call.get("id") or ""),
        "name": str(function.get("name") or ""),
        "args": args if isinstance(args, dict) else {"input": args},
    }


def _text(content: Any) -> str:
    """Without pictures and thinking."""
    blocks = content if isinstance(content, list) else [content]
    texts = (each.get("text") if isinstance(each, dict) and each.get("type") == "text" else each for each in blocks)
    return "\n".join(text for text in texts if isinstance(text, str))


def _role(fields: Fields) -> str:
    return _ROLES.get(str(fields.get("role") or fields.get("type")), "")


def _is_pair(value: Any) -> bool:
    return isinstance(value, list) and len(value) == 2 and isinstance(value[0], str) and value[0] in _ROLES
