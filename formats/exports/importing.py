"""Recognises an export by its content, and reads it."""

from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Protocol

from threadkeep.errors import FormatError
from threadkeep.formats.exports import agent_memory, chatgpt, claude, threadkeep_jsonl
from threadkeep.formats.exports.export_files import ExportFile, export_files
from threadkeep.formats.exports.json_values import Values, json_values
from threadkeep.transfer import Entry, Export

_HEAD_BYTES = 4096


class _Format(Protocol):
    NAME: str

    def recognises(self, first: dict[str, Any]) -> bool: ...

    def read(self, values: Values, modified: datetime) -> Iterator[Entry]: ...


_FORMATS: tuple[_Format, ...] = (threadkeep_jsonl, agent_memory, chatgpt, claude)


def read_export(path: Path) -> Export:
    """A fault past the first entry shows only as `entries()` reaches it."""
    parts = [(file, kind) for file in export_files(path) if (kind := _format_of(file))]
    if not parts:
        raise FormatError(
            f"Cannot import {path}: it is not the JSON of a memory or of conversations. Name an agent_memory.json, "
            "a data export from ChatGPT or Claude, or a Threadkeep export. For a document, use `threadkeep learn`."
        )

    def entries() -> Iterator[Entry]:
        for file, kind in parts:
            with file.open() as stream:
                yield from kind.read(json_values(stream), datetime.fromtimestamp(file.path.stat().st_mtime, UTC))

    return Export("+".join(dict.fromkeys(kind.NAME for _, kind in parts)), entries)


def _format_of(file: ExportFile) -> _Format | None:
    with file.open() as stream:
        head = stream.buffer.read(_HEAD_BYTES).decode(stream.encoding, "ignore")  # it may be a picture
        if not head.lstrip().startswith(("[", "{")):
            if file.is_conversations:
                raise FormatError("line 1: it is not JSON")
            return None
        stream.seek(0)
        _, first = next(json_values(stream), (1, {}))
        kind = next((kind for kind in _FORMATS if isinstance(first, dict) and kind.recognises(first)), None)
        if first and not kind and file.is_conversations:  # skipping one part of a split export would lose it quietly
            raise FormatError("conversation 1: it has neither ChatGPT's mapping nor Claude's chat_messages")
        return kind
