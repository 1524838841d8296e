"""Recognises an export by its content, and reads it."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, Protocol

from threadkeep.errors import FormatError
from threadkeep.formats.exports import (
    agent_memory,
    chatgpt,
    claude,
    claude_code,
    claude_manifest,
    codex,
    message_list,
    open_webui,
    sqlite_saver,
    threadkeep_jsonl,
)
from threadkeep.formats.exports.export_files import ExportFile, export_files, naming
from threadkeep.formats.exports.json_values import Values, json_lines, json_values
from threadkeep.transfer import Entry, Export, LeftOut, Reason

_HEAD_BYTES = 4096
_FIRST_LINES = 3


class _Format(Protocol):
    NAME: str

    def recognises(self, first: dict[str, Any]) -> bool: ...

    def read(self, values: Values) -> Iterator[Entry]: ...


_FORMATS: tuple[_Format, ...] = (threadkeep_jsonl, agent_memory, chatgpt, claude, open_webui, message_list)
_TRANSCRIPTS: tuple[_Format, ...] = (claude_code, codex)
_LINKED = {kind.NAME for kind in (chatgpt, claude, open_webui, claude_code, codex)}


def read_export(path: Path) -> Export:
    """A fault past the first entry shows only as `entries()` reaches it."""
    if _is_sqlite(path):
        return Export(sqlite_saver.NAME, lambda: sqlite_saver.read(path), linked=True)
    parts = [(part, kind) for file in export_files(path) for part in _parts_of(file) if (kind := _format_of(part))]
    if not parts:
        raise FormatError(
            f"Cannot import {path}: it is not the JSON of a memory or of conversations. Use an agent_memory.json, "
            "a data export from ChatGPT, Claude or Open WebUI, transcripts of Claude Code or Codex, "
            "a list of {role, content}, a Threadkeep export, or a database of LangGraph's SqliteSaver. "
            "For a document, use `threadkeep learn`."
        )

    def entries() -> Iterator[Entry]:
        for file, kind in parts:
            if kind in _TRANSCRIPTS:
                yield from _transcript(file, kind)
            else:
                with file.open() as stream:
                    yield from kind.read(json_values(stream))

    names = dict.fromkeys(kind.NAME for _, kind in parts)
    return Export("+".join(names), entries, linked=names.keys() <= _LINKED)


def _transcript(file: ExportFile, kind: _Format) -> Iterator[Entry]:
    """A crash leaves half a line in a transcript, which must not stop every later import of its folder."""
    damaged = []

    def whole(values: Values) -> Values:
        for number, value in values:
            if value is None:
                damaged.append(LeftOut(Reason.DAMAGED_LINE))
            else:
                yield number, value

    with file.open(errors="replace") as stream:
        yield from kind.read(whole(json_lines(stream)))
    yield from damaged


def _transcript_format(file: ExportFile) -> _Format | None:
    with file.open(errors="replace") as stream:
        if not stream.read(_HEAD_BYTES).lstrip().startswith("{"):
            return None
        stream.seek(0)
        first: dict[str, Any] = next((value for _, value in islice(json_lines(stream), _FIRST_LINES) if value), {})
    return next((kind for kind in _TRANSCRIPTS if kind.recognises(first)), None)


def _is_sqlite(path: Path) -> bool:
    with suppress(OSError):  # which reading it as an export reports
        if path.is_file():
            with path.open("rb") as file:
                return file.read(len(sqlite_saver.SIGNATURE)) == sqlite_saver.SIGNATURE
    return False


def _parts_of(file: ExportFile) -> list[ExportFile]:
    """The file itself, or those that it lists."""
    if file.member or file.is_conversations or file.is_found_log or _transcript_format(file):
        return [file]
    first = _first_value(file)
    if isinstance(first, dict) and claude_manifest.recognises(first) and not _format_of(file):
        return [part for path in claude_manifest.downloads(file.path, first) for part in export_files(path)]
    return [file]


def _format_of(file: ExportFile) -> _Format | None:
    if not file.is_conversations and ((transcript := _transcript_format(file)) or file.is_found_log):
        return transcript
    first = _first_value(file)
    kind = next((kind for kind in _FORMATS if isinstance(first, dict) and kind.recognises(first)), None)
    if first and not kind and file.is_conversations:  # skipping one part of a split export would lose it quietly
        with naming(file):
            raise FormatError("conversation 1: it has neither ChatGPT's mapping nor Claude's chat_messages")
    return kind


def _first_value(file: ExportFile) -> Any:
    with file.open() as stream:
        head = stream.buffer.read(_HEAD_BYTES).decode(stream.encoding, "ignore")  # it may be a picture
        if not head.lstrip().startswith(("[", "{")):
            if file.is_conversations:
                raise FormatError("line 1: it is not JSON")
            return None
        stream.seek(0)
        return next(json_values(stream), (1, None))[1]
