"""Writes an export whole or not at all."""

import codecs
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from threadkeep.errors import InputError, StorageError
from threadkeep.storage.whole_files import whole_file


@contextmanager
def replacing(path: Path) -> Iterator[codecs.StreamWriter]:
    """A JSON file that its owner alone may read, which takes the place of `path` once it is complete."""
    try:
        target = Path(os.path.realpath(path))  # a link goes on pointing at the file
        if target.exists() and not target.is_file():
            raise InputError(f"Cannot write {path}: it is a folder or a device. Name a file.")
        with whole_file(target) as file:
            # Half a surrogate pair, which UTF-8 cannot hold, becomes its JSON escape.
            yield codecs.getwriter("utf-8")(file, "backslashreplace")
    except OSError as error:
        raise StorageError(
            f"Cannot write {path}: {error.strerror}. Choose a folder that exists, has room and may be written to."
        ) from error
