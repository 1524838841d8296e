"""What `learn` says of the files that it passed over in a folder."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterable
from pathlib import Path

from threadkeep.apps.cli import output

_MOST_NAMED = 3  # of one kind, so that a thousand photos do not hide one old Word file


def show_skipped(files: Collection[Path]) -> None:
    from threadkeep.formats.documents.reading import is_unsupported

    if unsupported := set(filter(is_unsupported, files)):
        output.notice(f"Skipped, as we do not read their kind: {_listed(unsupported)}.")
    if others := set(files) - unsupported:
        output.notice(f"Skipped, as they are read only when named: {_listed(others)}.")


def _listed(files: Iterable[Path]) -> str:
    by_kind: defaultdict[str, list[str]] = defaultdict(list)
    for file in sorted(files):
        kind = f"{file.suffix.lower()} file" if any(map(str.isalpha, file.suffix)) else "other file"
        by_kind[kind].append(os.fsencode(file).decode(errors="backslashreplace"))
    return ", ".join(
        output.counted(len(names), kind) if len(names) > _MOST_NAMED else ", ".join(names)
        for kind, names in by_kind.items()
    )
