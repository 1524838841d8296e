"""Claude Code's transcripts: JSON Lines, of which each names the line that it follows."""

from collections.abc import Iterator
from typing import Any

from pydantic import ConfigDict
from pydantic.alias_generators import to_camel

from threadkeep.formats.exports.json_values import Values
from threadkeep.formats.exports.shapes import OptionalTime, Shape, checked, fingerprint
from threadkeep.formats.exports.transcripts import Transcript, Turn, joined, texts_in, typed_by_user
from threadkeep.transfer import Entry

NAME = "claude-code"


class _Line(Shape):
    model_config = ConfigDict(alias_generator=to_camel)

    type: str = ""
    uuid: str | None = None
    parent_uuid: str | None = None
    session_id: str | None = None
    cwd: str | None = None
    timestamp: OptionalTime = None
    message: Any = None
    attachment: dict[str, Any] | None = None
    origin: Any = None
    custom_title: str | None = None
    ai_title: str | None = None


_NOT_SAID = "isMeta", "isCompactSummary", "isApiErrorMessage", "toolUseResult"


def recognises(first: dict[str, Any]) -> bool:
    return "type" in first and not first.keys().isdisjoint(("sessionId", "parentUuid", "leafUuid", "snapshot"))


def read(values: Values) -> Iterator[Entry]:
    sessions: dict[str, _Session] = {}  # a resumed session may begin with a copy of the one before it
    for number, value in values:
        if value.get("isSidechain"):  # a subagent's work, in which the user has no part
            continue
        line = checked(_Line, value, f"line {number}")
        if line.session_id:
            if line.session_id not in sessions:
                sessions[line.session_id] = _Session(Transcript(f"{NAME}:{line.session_id}"))
            sessions[line.session_id].take(line, None if any(map(value.get, _NOT_SAID)) else _turn(line))
    for session in sessions.values():
        yield from session.transcript.entries()


class _Session:
    """Parents do not give the order, as parallel tools fork them and compaction cuts them. They only show a rewind."""

    def __init__(self, transcript: Transcript) -> None:
        self.transcript = transcript
        self._turns_up_to: dict[str, int] = {}  # by a line's uuid
        self._is_named = False

    def take(self, line: _Line, turn: Turn | None) -> None:
        transcript, turns = self.transcript, self.transcript.turns
        transcript.folder = transcript.folder or line.cwd
        transcript.title = line.custom_title or (None if self._is_named else line.ai_title) or transcript.title
        self._is_named |= bool(line.custom_title)
        if (key := turn.id if turn else line.uuid) is None or key in self._turns_up_to:
            return
        before = min(self._turns_up_to.get(line.parent_uuid or "", len(turns)), len(turns))
        if turn:
            if line.type == "user" and before < len(turns) and turns[before].role == "user":
                del turns[before:]  # the user went back, and asked something else
            turns.append(turn)
        self._turns_up_to[key] = len(turns) if turn else before


def _turn(line: _Line) -> Turn | None:
    queued = line.attachment or {}  # what the user typed while the agent was working
    if queued.get("type") == "queued_command" and queued.get("commandMode", "prompt") == "prompt":
        role, content, origin = "user", None if queued.get("isMeta") else queued.get("prompt"), queued.get("origin")
    elif line.type in ("user", "assistant") and isinstance(line.message, dict):
        is_canned = line.message.get("model") == "<synthetic>"
        role, content, origin = line.type, None if is_canned else line.message.get("content"), line.origin
    else:
        return None
    texts = texts_in(content)
    if role == "user":
        if isinstance(origin, dict) and origin.get("kind") != "human":
            return None
        texts = (typed_by_user(text) for text in texts if not text.startswith("[Request interrupted by user"))
    text = joined(texts)
    return Turn(line.uuid or fingerprint(role, text, line.timestamp), role, text, line.timestamp) if text else None
