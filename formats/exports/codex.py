"""Codex's transcripts: they hold each message twice, as an event for the screen and an item for the model."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from threadkeep.formats.exports.json_values import Values
from threadkeep.formats.exports.shapes import OptionalTime, Shape, checked, fingerprint
from threadkeep.formats.exports.transcripts import Transcript, Turn, joined, texts_in, typed_by_user
from threadkeep.transfer import Entry

NAME = "codex"

_ROLES = {"user_message": "user", "UserMessage": "user", "agent_message": "assistant", "AgentMessage": "assistant"}
_REQUEST = re.compile(r"^## My request(?: for Codex)?:", re.MULTILINE)  # an editor puts its open files before it


class _Line(Shape):
    type: str = ""
    timestamp: OptionalTime = None
    payload: Any = None


class _Session(Shape):
    id: str
    timestamp: OptionalTime = None
    cwd: str | None = None
    source: Any = None


def recognises(first: dict[str, Any]) -> bool:
    """The earliest versions wrote the session and its items bare."""
    return first.get("type") == "session_meta" or first.keys() >= {"id", "timestamp", "instructions"}


def read(values: Values) -> Iterator[Entry]:
    number, first = next(values, (1, dict[str, Any]()))
    session = checked(_Session, first.get("payload", first), f"line {number}")
    if isinstance(session.source, dict) and "subagent" in session.source:
        return
    records = [record for number, value in values if (record := _record(value, number)) is not None]
    # Items also hold what Codex adds to the user's words, so they count only where there are no events.
    shown = {record[1].role for record in records if isinstance(record, tuple) and record[0]}
    turns, repeats = list[Turn](), Counter[str]()
    for record in records:
        if isinstance(record, int):
            while record > 0 and turns:
                record -= turns.pop().role == "user"
        elif record[0] or record[1].role not in shown:
            turn = record[1]
            repeats[turn.id] += 1
            turns.append(turn._replace(id=f"{turn.id}-{repeats[turn.id]}", at=turn.at or session.timestamp))
    yield from Transcript(f"{NAME}:{session.id}", turns, session.cwd).entries()


def _record(value: dict[str, Any], number: int) -> tuple[bool, Turn] | int | None:
    """A message, with whether it is an event; or how many of the user's turns were taken back."""
    line = checked(_Line, value, f"line {number}")
    fields = line.payload if isinstance(line.payload, dict) else value
    if fields.get("type") == "thread_rolled_back" and isinstance(count := fields.get("num_turns"), int):
        return count
    if fields.get("type") == "item_completed" and isinstance(fields.get("item"), dict):
        fields = fields["item"]
    is_event, kind = line.type == "event_msg", str(fields.get("type"))
    role = _ROLES.get(kind) if is_event else fields.get("role") if kind == "message" else None
    if role not in ("user", "assistant"):
        return None
    texts = texts_in(fields.get("message") or fields.get("content"))
    if role == "user":
        own = (text for text in texts if not text.startswith("# AGENTS.md instructions"))
        texts = (typed_by_user(_REQUEST.split(text)[-1]) for text in own)
    return (is_event, Turn(fingerprint(role, text), role, text, line.timestamp)) if (text := joined(texts)) else None
