"""A user's memory, from a file and to one."""

import os
from pathlib import Path

from threadkeep.errors import InputError
from threadkeep.formats.exports import agent_memory, threadkeep_jsonl
from threadkeep.formats.exports.importing import read_export
from threadkeep.memory import transfer
from threadkeep.memory.api import Memory
from threadkeep.memory.facts import preferences
from threadkeep.memory.inputs import checked_name
from threadkeep.memory.recall.embedding import Progress

_LAST = 10


def import_file(memory: Memory, user: str, path: str | os.PathLike[str], progress: Progress | None = None) -> int:
    """Import an export of any kind that we recognise. Returns how many messages were new."""
    name = checked_name(user, "The user's ID")
    new = transfer.restore(memory._archive, name, read_export(Path(path)))
    memory._embed(name, new, progress)
    return new


def export_file(memory: Memory, user: str, path: str | os.PathLike[str], format: str = threadkeep_jsonl.NAME) -> None:
    """Write everything as JSON Lines or, with "agent-memory", the preferences and the last ten messages."""
    target, archive, found = Path(path), memory._archive, memory._user(user)
    if str(target.resolve()).removesuffix("-wal").removesuffix("-shm") == archive.database.name:
        raise InputError(f"{target} is the database itself. Export to another file.")
    if format == threadkeep_jsonl.NAME:
        threadkeep_jsonl.write_entries(target, transfer.entries(archive, found) if found else ())
    elif format == agent_memory.NAME:
        held = preferences.current(archive, found, as_spelled=True)
        last_seen = held.pop("last_seen")
        agent_memory.write_agent_memory(target, held, last_seen, archive.last_said(found, _LAST) if found else [])
    else:
        raise InputError(f'The format must be "{threadkeep_jsonl.NAME}" or "{agent_memory.NAME}", not {format!r:.60}.')
