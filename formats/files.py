"""A user's memory, from a file and to one."""

import os
from pathlib import Path

from threadkeep.errors import InputError
from threadkeep.formats.exports import agent_memory, threadkeep_jsonl
from threadkeep.formats.exports.importing import read_export
from threadkeep.memory import transfer
from threadkeep.memory.api import Memory
from threadkeep.memory.inputs import checked_name
from threadkeep.memory.recall.embedding import Progress

_LAST = 10


def import_file(memory: Memory, user: str, path: str | os.PathLike[str], progress: Progress | None = None) -> int:
    """Import an export of any kind that we recognise. Returns how many messages were new."""
    return transfer.restore(memory, checked_name(user, "The user's ID"), read_export(Path(path)), progress)


def export_file(memory: Memory, user: str, path: str | os.PathLike[str], format: str = threadkeep_jsonl.NAME) -> None:
    """Write everything as JSON Lines or, with "agent-memory", the preferences and the last ten messages."""
    target, name = Path(path), checked_name(user, "The user's ID")
    if transfer.is_database(memory, target):
        raise InputError(f"{target} is the database itself. Export to another file.")
    if format == threadkeep_jsonl.NAME:
        threadkeep_jsonl.write_entries(target, transfer.entries(memory, name))
    elif format == agent_memory.NAME:
        held, said = transfer.latest(memory, name, _LAST)
        last_seen = held.pop("last_seen")
        agent_memory.write_agent_memory(target, held, last_seen, said)
    else:
        raise InputError(f'The format must be "{threadkeep_jsonl.NAME}" or "{agent_memory.NAME}", not {format!r:.60}.')
