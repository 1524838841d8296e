"""Reads the reply out of what the model's server sends, whole or as a stream of events."""

import json
import re
from collections.abc import AsyncIterable, AsyncIterator
from typing import Any

from threadkeep.apps.api.wire import Json, words_in
from threadkeep.details import Usage

_EVENT_END = re.compile(rb"\r\n\r\n|\n\n|\r\r")


class Reply:
    """The first choice. A field of a shape that we do not know is passed on to the client, and not read."""

    def __init__(self) -> None:
        self.usage = Usage()
        self.finish_reason: str | None = None
        self.is_done = self.has_failed = False
        self._words: list[str] = []
        self._calls: list[Json] = []
        self._by_index: dict[str, Json] = {}

    @property
    def has_ended(self) -> bool:
        return self.is_done or self.finish_reason is not None

    @property
    def words(self) -> str:
        """A character may have come in two halves."""
        return "".join(self._words).encode("utf-16", "surrogatepass").decode("utf-16", "replace")

    @property
    def calls(self) -> list[Json]:
        return [call | {"arguments": "".join(call["arguments"])} for call in self._calls]

    def take_event(self, event: bytes) -> None:
        data = b"\n".join(line[5:].strip() for line in event.splitlines() if line.startswith(b"data:"))
        if data == b"[DONE]":
            self.is_done = True
        elif data:
            self.take(parsed(data))

    def take(self, chunk: Json) -> None:
        self.has_failed |= bool(chunk.get("error"))
        if isinstance(chunk.get("model"), str) and chunk["model"].isprintable():
            self.usage["model"] = chunk["model"]
        spent = _object(chunk.get("usage")) or _object(_object(chunk.get("x_groq")).get("usage"))
        if isinstance(spent.get("prompt_tokens"), int) and isinstance(spent.get("completion_tokens"), int):
            self.usage |= {"input_tokens": spent["prompt_tokens"], "output_tokens": spent["completion_tokens"]}
        for choice in (each for each in _objects(chunk.get("choices")) if not each.get("index")):
            said = _object(choice.get("delta")) or _object(choice.get("message"))
            self.finish_reason = choice.get("finish_reason") or self.finish_reason
            self._words.append(words_in(said))
            for call in _objects(said.get("tool_calls")):
                self._take_call(call)
            if older := _object(said.get("function_call")):
                self._take_call({"function": older})

    def _take_call(self, piece: Json) -> None:
        """Some servers give every call the index 0, or none, so a new ID begins a new call too."""
        index, called = str(piece.get("index")), _object(piece.get("function")) or _object(piece.get("custom"))
        call = self._by_index.get(index)
        if call is None or (call["id"] and piece.get("id") and piece["id"] != call["id"]):
            call = self._by_index[index] = {"id": "", "name": "", "arguments": []}
            self._calls.append(call)
        call["id"], call["name"] = call["id"] or piece.get("id"), call["name"] or called.get("name")
        written = called.get("arguments") or called.get("input") or ""
        call["arguments"].append(written if isinstance(written, str) else json.dumps(written))


async def events_in(pieces: AsyncIterable[bytes]) -> AsyncIterator[list[bytes]]:
    """The events that each piece completes, byte for byte."""
    rest = bytearray()
    async for piece in pieces:
        searched = max(0, len(rest) - 3)
        rest += piece
        if ends := [found.end() for found in _EVENT_END.finditer(rest, searched)]:
            yield [bytes(rest[start:end]) for start, end in zip([0, *ends], ends, strict=False)]
            del rest[: ends[-1]]
    if rest.strip():
        yield [bytes(rest) + b"\n\n"]


def parsed(data: bytes) -> Json:
    try:
        return _object(json.loads(data))
    except (ValueError, RecursionError):
        return {}


def _object(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def _objects(value: Any) -> list[Json]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []
