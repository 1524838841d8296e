"""Recognises an export by its content, and reads it."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, Protocol

from threadkeep.errors import FormatError
from threadkeep.formats.exports import agent_memory, chatgpt, claude, claude_manifest, sqlite_saver, threadkeep_jsonl
from threadkeep.formats.exports.export_files import ExportFile, export_files, naming
from threadkeep.formats.exports.json_values import Values, json_values
from threadkeep.transfer import Entry, Export

_HEAD_BYTES = 4096


class _Format(Protocol):
    NAME: str

    def recognises(self, first: dict[str, Any]) -> bool: ...

    def read(self, values: Values) -> Iterator[Entry]: ...


_FORMATS: tuple[_Format, ...] = (threadkeep_jsonl, agent_memory, chatgpt, claude)


def read_export(path: Path) -> Export:
    """A fault past the first entry shows only as `entries()` reaches it."""
    if _is_sqlite(path):
        return Export(sqlite_saver.NAME, lambda: sqlite_saver.read(path), linked=True)
    parts = [(part, kind) for file in export_files(path) for part in _parts_of(file) if (kind := _format_of(part))]
    if not parts:
        raise FormatError(
            f"Cannot import {path}: it is not the JSON of a memory or of conversations. Use an agent_memory.json, "
            "a data export from ChatGPT or Claude, a Threadkeep export, or a database of LangGraph's SqliteSaver. "
            "For a document, use `threadkeep learn`."
        )

    def entries() -> Iterator[Entry]:
        for file, kind in parts:
            with file.open() as stream:
                yield from kind.read(json_values(stream))

    names = dict.fromkeys(kind.NAME for _, kind in parts)
    return Export("+".join(names), entries, linked=names.keys() <= {chatgpt.NAME, claude.NAME})


def _is_sqlite(path: Path) -> bool:
    with suppress(OSError):  # which reading it as an export reports
        if path.is_file():
            with path.open("rb") as file:
                return file.read(len(sqlite_saver.SIGNATURE)) == sqlite_saver.SIGNATURE
    return False


def _parts_of(file: ExportFile) -> list[ExportFile]:
    """The file itself, or those that it lists."""
    first = None if file.member or file.is_conversations else _first_value(file)
    if isinstance(first, dict) and claude_manifest.recognises(first) and not _format_of(file):
        return [part for path in claude_manifest.downloads(file.path, first) for part in export_files(path)]
    return [file]


def _format_of(file: ExportFile) -> _Format | None:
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
