"""A user's memory, from a file and to one."""

import logging
import os
from pathlib import Path

from threadkeep.errors import InputError
from threadkeep.formats.exports import agent_memory, threadkeep_jsonl
from threadkeep.formats.exports.importing import read_export
from threadkeep.memory import transfer
from threadkeep.memory.api import Memory
from threadkeep.memory.archive.inputs import checked_name
from threadkeep.memory.search.embedding import Progress
from threadkeep.transfer import ImportReport

_LAST = 10
_log = logging.getLogger("threadkeep")


def import_file(
    memory: Memory,
    user: str,
    path: str | os.PathLike[str],
    progress: Progress | None = None,
    *,
    restore_forgotten: bool = False,
) -> int:
    """Import an export of any kind that we recognise. Returns how many messages were new, and logs what it left out."""
    report = import_with_report(memory, user, Path(path), progress, restore_forgotten=restore_forgotten)
    if report.left_out:
        _log.warning("Importing %s left out %s.", path, ", ".join(report.omissions()))
    return report.new_messages


def import_with_report(
    memory: Memory,
    user: str,
    path: Path,
    progress: Progress | None = None,
    *,
    restore_forgotten: bool = False,
    other_users: bool = True,
) -> ImportReport:
    name = checked_name(user, "The user's ID")
    if transfer.is_database(memory, path):
        raise InputError(f"{path} is the database itself. Import it into another db.")
    export = read_export(path)
    return transfer.restore(
        memory, name, export, progress, restore_forgotten=restore_forgotten, other_users=other_users
    )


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
