"""Our own export: JSON Lines, with a header, one entry a line, and a closing line that counts them."""

import json
from collections.abc import Iterable, Iterator
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from threadkeep.errors import FormatError
from threadkeep.formats.exports.atomic import replacing
from threadkeep.formats.exports.json_values import Values
from threadkeep.formats.exports.older_export import OlderExport
from threadkeep.formats.exports.shapes import FreeValue, OptionalTime, Shape, Time, checked
from threadkeep.records import Link, Message, Source, Statement
from threadkeep.storage.moments import moment_of
from threadkeep.transfer import Claim, Entry, Kept, LastSeen, Preference, ThreadTitle

NAME = "threadkeep"
VERSION = 3

_LINE_BREAKS = {mark: f"\\u{mark:04x}" for mark in (0x85, 0x2028, 0x2029)}  # to many editors, and to splitlines()


class _Header(Shape):
    version: int


class _Line(Shape):
    type: Literal["message", "preference", "claim", "thread", "last_seen", "end"]


class _Source(Shape):
    link: Link = Field(strict=False)
    id: str = ""
    note: FreeValue = None


class _Message(Shape):
    id: str
    thread: str
    at: Time
    role: Literal["user", "assistant", "system", "tool", "document", "summary", "setting", "profile"]
    speaker: str | None = None
    text: str
    details: dict[str, FreeValue] = Field(default_factory=dict)
    metadata: dict[str, FreeValue] = Field(default_factory=dict)
    position: int = Field(0, gt=-(2**62), lt=2**62)
    parent: str | None = None
    aside: bool = False
    version_of: str | None = None
    removed: bool = False
    sources: list[_Source] = Field(default_factory=list)


class _Preference(Shape):
    key: str
    value: FreeValue
    at: OptionalTime = None


class _Claim(Shape):
    source: str
    origin: str
    subject: str
    relation: str
    value: str
    holds: bool
    sure: bool = True


class _Thread(Shape):
    thread: str
    title: str
    renames: int = Field(0, ge=0, lt=2**62)


class _LastSeen(Shape):
    at: Time


class _End(Shape):
    entries: int


def recognises(first: dict[str, Any]) -> bool:
    return first.get("format") == NAME


def read(values: Values) -> Iterator[Entry]:
    line, value = next(values)
    if (version := checked(_Header, value, f"line {line}").version) > VERSION:
        raise FormatError(f"line {line}: it is of version {version}, so it needs a newer Threadkeep")
    upgrade = OlderExport()
    for count, (line, value) in enumerate(values):
        place = f"line {line}"
        if (kind := checked(_Line, value, place).type) != "end":
            entry = _entry(kind, value, place)
            yield upgrade.of(entry, place) if version < VERSION and isinstance(entry, Message) else entry
            continue
        if (stated := checked(_End, value, place).entries) != count:
            raise FormatError(f"{place}: the closing line counts {stated} entries, but the file has {count}")
        if more := next(values, None):
            raise FormatError(f"line {more[0]}: more follows the closing line")
        return
    raise FormatError(f"line {line}: the file ends too early, without its closing line")


def write_entries(path: Path, entries: Iterable[Kept]) -> int:
    """Returns how many were written."""
    count = 0
    with replacing(path) as file:
        file.write(_line({"format": NAME, "version": VERSION}))
        for entry in entries:
            file.write(_line(_fields(entry)))
            count += 1
        file.write(_line({"type": "end", "entries": count}))
    return count


def _entry(kind: str, value: object, place: str) -> Entry:
    match kind:
        case "message":
            message = checked(_Message, value, place)
            sources = tuple(Source(**vars(source)) for source in message.sources)
            fields: dict[str, Any] = {"sources": sources, "position": message.position or moment_of(message.at)}
            return Message(**vars(message) | fields)
        case "preference":
            return Preference(**vars(checked(_Preference, value, place)))
        case "claim":
            claim = checked(_Claim, value, place)
            statement = Statement(claim.subject, claim.relation, claim.value, claim.holds, claim.sure)
            return Claim(claim.source, statement, claim.origin)
        case "thread":
            return ThreadTitle(**vars(checked(_Thread, value, place)))
        case _:
            return LastSeen(checked(_LastSeen, value, place).at)


def _fields(entry: Kept) -> dict[str, Any]:
    match entry:
        case Message():
            fields = {name: getattr(entry, name) for name in _Message.model_fields}
            fields["position"] = entry.position * (entry.position != moment_of(entry.at))
            fields["sources"] = [_source_fields(source) for source in entry.sources]
            return {"type": "message"} | {
                name: value for name, value in fields.items() if value not in (None, {}, [], 0)
            }
        case Preference():
            return {"type": "preference", **vars(entry)}
        case Claim():
            said = {name: value for name, value in vars(entry.statement).items() if name in _Claim.model_fields}
            return {"type": "claim", "source": entry.source, "origin": entry.origin, **said}
        case ThreadTitle():
            return {"type": "thread", **vars(entry)}
        case LastSeen():
            return {"type": "last_seen", **vars(entry)}


def _source_fields(source: Source) -> dict[str, Any]:
    return {name: value for name in _Source.model_fields if (value := getattr(source, name))}


def _line(fields: dict[str, Any]) -> str:
    return json.dumps(fields, ensure_ascii=False, default=datetime.isoformat).translate(_LINE_BREAKS) + "\n"
