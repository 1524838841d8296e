"""Takes out of a reply the tool calls that a model wrote as text, because its server did not recognise them."""

import json
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import Any

from langchain_core.messages import ToolCall

from threadkeep.models.chat.tool_calls import new_call_id

_MARKERS = ("<tool_call>", "<|tool_call|>", "<|python_tag|>", "[TOOL_CALLS]", "<function=")
_MARKER = re.compile("|".join(map(re.escape, _MARKERS)))
_CALL = re.compile(rf"(?:{_MARKER.pattern})\s*(?:[{{\[<]|[\w.-]+\s*[{{\[<>(]|$)")
_TEXT_AFTER = re.compile(r"</(?:tool_call|function)>[^<]*\w[^<]*$")
_NAME_BEFORE = re.compile(r"(?:<function=|\[TOOL_CALLS\])([\w.-]+)(?:>|\[ARGS\])?\s*$")
_BARE_OPENING = '{"name"'  # Llama's templates use no marker


class WrittenCallFilter:
    """For a reply that arrives in pieces. From what may be a call onwards, it is held back until it ends."""

    def __init__(self, tool_names: Collection[str]) -> None:
        self.found_call = False
        self.calls: list[ToolCall] = []  # those that could be read
        self._tool_names = tool_names
        self._shown = self._held = ""
        self._is_holding = False

    def feed(self, piece: str) -> str:
        self._held += piece
        if self._is_holding:
            return ""
        if self._tool_names and not self._shown:
            opening = "".join(self._held.split())
            self._is_holding = opening.startswith(_BARE_OPENING)
            if self._is_holding or _BARE_OPENING.startswith(opening):
                return ""
        for marker in _MARKER.finditer(self._held):
            if not _is_in_code(self._shown + self._held[: marker.start()]):
                self._is_holding = True
                return self._release(marker.start())
        tails = range(max(0, len(self._held) - max(map(len, _MARKERS))), len(self._held))
        begun = (at for at in tails if any(marker.startswith(self._held[at:]) for marker in _MARKERS))
        return self._release(next(begun, len(self._held)))

    def flush(self) -> str:
        if self._is_holding:
            calls = list(_calls_in(self._held))
            if _CALL.match(self._held):  # in the middle of a sentence, it is one that the reply speaks of
                self.found_call = not (self._shown.strip() and _TEXT_AFTER.search(self._held))
            elif not self._shown and self._held.rstrip().endswith("}"):
                self.found_call = any(call["name"] in self._tool_names for call in calls)
            if self.found_call:
                self.calls, self._held = calls, ""
        return self._release(len(self._held))

    def _release(self, end: int) -> str:
        piece, self._held = self._held[:end], self._held[end:]
        self._shown += piece
        return piece


def _is_in_code(before: str) -> bool:
    return bool(before.count("```") % 2 or before.rpartition("\n")[2].count("`") % 2)


def _calls_in(text: str) -> Iterator[ToolCall]:
    """It stops at the first object that is not whole."""
    end = 0
    with suppress(ValueError, RecursionError):
        while True:
            start = text.index("{", end)
            named = _NAME_BEFORE.search(text, end, start)
            written, end = json.JSONDecoder().raw_decode(text, start)
            name = named[1] if named else written.get("name")
            arguments: Any = written if named else written.get("arguments", written.get("parameters"))
            if isinstance(arguments, str):
                arguments = json.loads(arguments)
            if isinstance(name, str) and isinstance(arguments, dict):
                yield ToolCall(name=name, args=arguments, id=new_call_id(), type="tool_call")
