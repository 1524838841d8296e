"""Streams the values of a JSON array or of JSON Lines, one at a time.

The standard decoder does the parsing, over a moving window. Unlike the streaming parsers, it gives an error's line
and column, and reads half a surrogate pair, which chat exports hold where a text was cut inside an emoji.
"""

import json
import re
from collections.abc import Iterator
from typing import Any, TextIO

from threadkeep.errors import FormatError
from threadkeep.formats import limits

Values = Iterator[tuple[int, Any]]  # each with the line on which it starts

_READ_CHARS = 1 << 20
_LONGEST_TOKEN = 16  # an error this near the window's end may only mean that the window cut a token
_NOT_SPACE = re.compile(r"\S")
_SURROGATE = re.compile(r"[\ud800-\udfff]")
_ESCAPED_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_DECODER = json.JSONDecoder(strict=False)  # a line break typed into a string has only one meaning


def json_values(stream: TextIO) -> Values:
    window = _Window(stream)
    if not window.skip("["):
        while window.peek():
            yield window.take_value()
        return
    if not window.skip("]"):
        yield window.take_value()
        while not window.skip("]"):
            if not window.skip(","):
                raise window.error("expecting ',' or ']'")
            yield window.take_value()
    if window.peek():
        raise window.error("more follows the end of the list")


def json_lines(stream: TextIO) -> Values:
    """The objects of a log that may be being written. A damaged line gives None, and an unfinished last one nothing."""
    for number, line in enumerate(iter(lambda: stream.readline(limits.JSON_VALUE_CHARS), ""), 1):
        if len(line) == limits.JSON_VALUE_CHARS:
            raise FormatError(f"line {number}: one entry is over {limits.JSON_VALUE_CHARS:,} characters")
        try:
            value = _DECODER.decode(line)
            value = _with_whole_characters(value) if _ESCAPED_SURROGATE.search(line) else value
        except (ValueError, RecursionError):
            value = None
        if isinstance(value, dict):
            yield number, value
        elif line.strip() and line.endswith("\n"):
            yield number, None


class _Window:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._text = ""
        self._at = 0
        self._line = self._column = 1

    def peek(self) -> str:
        """The next character that is not a space, or nothing at the end."""
        while True:
            found = _NOT_SPACE.search(self._text, self._at)
            self._move_to(found.start() if found else len(self._text))
            if found or not self._widen():
                return found[0] if found else ""

    def skip(self, mark: str) -> bool:
        if found := self.peek() == mark:
            self._move_to(self._at + 1)
        return found

    def take_value(self) -> tuple[int, Any]:
        self.peek()
        line = self._line
        while True:
            try:
                value, end = _DECODER.raw_decode(self._text, self._at)
                if _ESCAPED_SURROGATE.search(self._text, self._at, end):
                    value = _with_whole_characters(value)
            except json.JSONDecodeError as error:
                open_string = error.msg.startswith("Unterminated")
                if (open_string or error.pos > len(self._text) - _LONGEST_TOKEN) and self._widen():
                    continue
                self._move_to(len(self._text) if open_string else error.pos)
                raise self.error(error.msg[0].lower() + error.msg[1:]) from None
            except RecursionError:
                raise self.error("it is nested too deeply") from None
            except ValueError:
                raise self.error("a number has too many digits") from None
            self._move_to(end)
            return line, value

    def error(self, cause: str) -> FormatError:
        place = f"line {self._line}, column {self._column}"
        return FormatError(f"{place}: {cause if self.peek() else 'the file ends too early'}")

    def _widen(self) -> bool:
        held = len(self._text) - self._at
        if held >= limits.JSON_VALUE_CHARS:
            raise self.error(f"one entry is over {limits.JSON_VALUE_CHARS:,} characters")
        more = self._stream.read(min(max(_READ_CHARS, held), limits.JSON_VALUE_CHARS - held))
        if more:
            self._text, self._at = self._text[self._at :] + more, 0
        return bool(more)

    def _move_to(self, end: int) -> None:
        last_break = self._text.rfind("\n", self._at, end)
        self._line += self._text.count("\n", self._at, end)
        self._column = end - last_break if last_break >= 0 else self._column + end - self._at
        self._at = end


def _with_whole_characters(value: Any) -> Any:
    """No database stores half a surrogate pair."""
    text, halves = _SURROGATE.subn("\ufffd", json.dumps(value, ensure_ascii=False))
    return json.loads(text) if halves else value
