"""agent_memory.json, the file that simple agents keep: preferences and the last ten messages."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, Final

from pydantic import ConfigDict, Field

from threadkeep.details import Details
from threadkeep.errors import FormatError
from threadkeep.formats.exports.atomic import replacing
from threadkeep.formats.exports.json_values import Values
from threadkeep.formats.exports.shapes import FreeValue, OptionalTime, Shape, checked, fingerprint
from threadkeep.records import Message
from threadkeep.transfer import UNDATED, Entry, LastSeen, Preference

NAME = THREAD = "agent-memory"
KEPT_MESSAGES = 10
OTHER_KEY_PREFIX = "agent_memory:"  # of preferences that hold the file's unknown top-level keys

_AS_WRITTEN: Final = "agent_memory"  # in a message's details: the keys that we would write otherwise, or not at all
_USER_SPELLINGS = ("user", "human", "benutzer", "nutzer", "usuário", "usuario", "utilizador", "用户")
_TICK = timedelta(microseconds=1)


class _Open(Shape):
    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, FreeValue] = Field(init=False)


class _Preferences(_Open):
    last_seen: OptionalTime = None


class _Message(_Open):
    role: str
    message: str | None
    timestamp: OptionalTime = None


class _File(_Open):
    user_preferences: _Preferences | None = None
    conversation_history: list[Any] | None = None


def recognises(first: dict[str, Any]) -> bool:
    return "user_preferences" in first or "conversation_history" in first


def read(values: Values) -> Iterator[Entry]:
    line, value = next(values)
    file = checked(_File, value, f"the object at line {line}")
    if more := next(values, None):
        raise FormatError(f"line {more[0]}: more follows the end of the memory")
    preferences = file.user_preferences or _Preferences()
    last_seen = preferences.last_seen
    yield from _messages(file.conversation_history or [])
    for prefix, shape in (("", preferences), (OTHER_KEY_PREFIX, file)):
        yield from (Preference(prefix + key, each, last_seen) for key, each in (shape.model_extra or {}).items())
    if last_seen:
        yield LastSeen(last_seen)


def write_agent_memory(
    path: Path, preferences: Mapping[str, Any], last_seen: datetime | None, messages: Sequence[Message]
) -> None:
    own: dict[str, Any] = {
        "summary_length": "medium",
        "favorite_topics": [],
        "last_seen": last_seen and _local(last_seen),
    }
    others = {}
    for key, value in preferences.items():
        if key.startswith(OTHER_KEY_PREFIX):
            others[key.removeprefix(OTHER_KEY_PREFIX)] = value
        elif key != "last_seen":
            own[key] = value
    content = {"user_preferences": own, "conversation_history": [_written(each) for each in messages[-KEPT_MESSAGES:]]}
    with replacing(path) as file:
        # In ASCII, because a script may open the file in its system's encoding.
        json.dump(content | {key: others[key] for key in others if key not in content}, file, indent=4)


def _messages(history: list[Any]) -> Iterator[Message]:
    items = [
        checked(_Message, raw, f"message {number} of conversation_history") for number, raw in enumerate(history, 1)
    ]
    times = _in_order([item.timestamp for item in items])
    said: Counter[str] = Counter()
    for raw, item, at in zip(history, items, times, strict=True):
        role, text = _role(item.role), item.message or ""
        # Neither position nor zone is part of the ID: the file's window slides, and its owner may travel.
        identity = fingerprint(role, text, item.timestamp and item.timestamp.replace(tzinfo=None))
        said[identity] += 1
        details: Details = {} if item.timestamp else {"undated": True}
        ours = _fields(role, text, item.timestamp)
        if differing := {key: value for key, value in raw.items() if key not in ours or ours[key] != value}:
            details[_AS_WRITTEN] = differing
        message_id = f"{NAME}:{identity}:{said[identity]}"
        yield Message(id=message_id, text=text, role=role, speaker=None, thread=THREAD, at=at, details=details)


def _role(spelling: str) -> str:
    """An unknown speaker counts as the agent, whose words never become facts about the user."""
    name = spelling.strip().lower()
    return "user" if name in _USER_SPELLINGS else name if name in ("system", "tool") else "assistant"


def _in_order(times: list[datetime | None]) -> list[datetime]:
    """An undated message gets the earliest time that it can have, so that it overrides no dated news."""
    filled: list[datetime] = []
    for time in times:
        filled.append(time or (filled[-1] + _TICK if filled else UNDATED))
    for index in reversed(range(len(times) - 1)):
        filled[index] = times[index] or min(filled[index], filled[index + 1])
    return filled


def _written(message: Message) -> dict[str, Any]:
    at = None if message.details.get("undated") else message.at
    as_written = message.details.get(_AS_WRITTEN)
    return _fields(message.role, message.text, at) | (as_written if isinstance(as_written, dict) else {})


def _fields(role: str, text: str, at: datetime | None) -> dict[str, Any]:
    fields = {"role": "agent" if role == "assistant" else role, "message": text}
    return fields | {"timestamp": _local(at)} if at else fields


def _local(moment: datetime) -> str:
    return moment.astimezone().replace(tzinfo=None).isoformat()
