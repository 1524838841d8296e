"""A database of LangGraph's SqliteSaver.

Its own serializer imports and calls what a checkpoint names, so checkpoints are read here as plain data.
"""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

import ormsgpack

from threadkeep.errors import FormatError
from threadkeep.formats.exports.conversations import linked
from threadkeep.formats.exports.saved_messages import History, messages_in
from threadkeep.formats.exports.shapes import OptionalTime, Shape, checked
from threadkeep.storage.sqlite import saver_file
from threadkeep.transfer import UNDATED, Entry, LeftOut, Owner, Reason

NAME = "langgraph"
SIGNATURE = b"SQLite format 3\0"

_SNAPSHOT = 7  # the msgpack extension that holds the whole value of a DeltaChannel


class _Checkpoint(Shape):
    ts: OptionalTime = None
    channel_values: dict[str, Any]


@dataclass(frozen=True)
class _Step:
    at: datetime
    messages: list[Any]
    is_whole: bool  # else it has only what the step added


class _NotPlainDataError(Exception):
    pass


def read(path: Path) -> Iterator[Entry]:
    try:
        with closing(saver_file.open_unchanged(path)) as connection:
            for thread in saver_file.threads(connection):
                yield from _thread(connection, thread)
    except sqlite3.Error as error:
        raise FormatError(f"Cannot import {path}: SQLite cannot read it ({error}). Try a backup of it.") from None


def _thread(connection: sqlite3.Connection, thread: str) -> Iterator[Entry]:
    history, owner = History(thread), None
    try:
        for saved in saver_file.current_branch(connection, thread):
            owner = owner or _user_in(saved.metadata)
            step = _step(connection, thread, saved)
            history.see(step.messages, step.at, step.is_whole)
        messages = linked(history.messages())
    except _NotPlainDataError:
        yield LeftOut(Reason.NOT_PLAIN_DATA)
    except (ValueError, RecursionError):
        yield LeftOut(Reason.DAMAGED)
    else:
        yield Owner(owner) if messages else LeftOut(Reason.EMPTY)
        yield from messages


def _step(connection: sqlite3.Connection, thread: str, saved: saver_file.Saved) -> _Step:
    checkpoint = checked(_Checkpoint, _decoded(saved.kind, saved.content), "a checkpoint")
    values, at = checkpoint.channel_values, checkpoint.ts or UNDATED
    if "messages" in values:
        return _Step(at, messages_in(values["messages"]), True)
    # A DeltaChannel keeps its messages only in the writes that led here.
    if writes := saver_file.writes(connection, thread, saved.parent, "messages"):
        return _Step(at, [message for write in writes for message in messages_in(_decoded(*write))], False)
    lists = (value for name, value in values.items() if isinstance(value, list) and not name.startswith("__"))
    found = next(filter(None, (messages_in([m for m in each if isinstance(m, dict)]) for each in lists)), [])
    return _Step(at, found, bool(found))


def _user_in(metadata: bytes | str | None) -> str | None:
    fields = json.loads(metadata or "{}")
    user = fields.get("user_id") if isinstance(fields, dict) else None
    return str(user) if type(user) in (str, int) and str(user).strip() else None


def _decoded(kind: str | None, content: bytes) -> Any:
    match kind:
        case "msgpack":
            return _unpacked(content)
        case "json" | None:
            return json.loads(content, object_hook=lambda each: each.get("kwargs", each) if "lc" in each else each)
        case "null":
            return None
    raise _NotPlainDataError


def _unpacked(content: bytes) -> Any:
    return ormsgpack.unpackb(content, ext_hook=_plain, option=ormsgpack.OPT_NON_STR_KEYS)


def _plain(code: int, content: bytes) -> Any:
    """An object is saved as its module, its class and its fields or arguments. Only the last are kept."""
    match _unpacked(content):
        case value if code == _SNAPSHOT:
            return value
        case [_, _, value, *_]:
            return value
    return None
