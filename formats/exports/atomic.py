"""Writes a file whole or not at all."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from threadkeep.errors import InputError, StorageError


@contextmanager
def replacing(path: Path) -> Iterator[TextIO]:
    """A JSON file that its owner alone may read, which takes the place of `path` once it is complete."""
    try:
        target = Path(os.path.realpath(path))  # a link goes on pointing at the file
        if target.exists() and not target.is_file():
            raise InputError(f"Cannot write {path}: it is a folder or a device. Name a file.")
        descriptor, name = tempfile.mkstemp(dir=target.parent, prefix=".threadkeep-", suffix=".part")
        try:
            # Half a surrogate pair, which UTF-8 cannot hold, becomes its JSON escape.
            with os.fdopen(descriptor, "w", encoding="utf-8", errors="backslashreplace", newline="\n") as file:
                yield file
                file.flush()
                os.fsync(descriptor)
            Path(name).replace(target)
        finally:
            Path(name).unlink(missing_ok=True)
    except OSError as error:
        raise StorageError(
            f"Cannot write {path}: {error.strerror}. Choose a folder that exists, has room and may be written to."
        ) from error
