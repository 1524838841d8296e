"""Writes a file whole or not at all, and so that a killed process leaves no copy of a user's memory behind."""

import os
import secrets
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

_LEFTOVERS = "threadkeep-????????????????.partial", ".threadkeep-????????.part"  # the second is of release 0.1


@contextmanager
def whole_file(target: Path) -> Iterator[BinaryIO]:
    """A file that its owner alone may read, which takes the place of `target` once it is complete.

    On Linux it has no name until then. Elsewhere it has a visible one, and the next call clears what a kill left.
    """
    _clear_leftovers(target.parent)
    partial = partial_in(target.parent)
    unnamed = _open_unnamed(target.parent)
    try:
        with closing(unnamed or create_private(partial)) as file:
            _lock(file)
            yield file
            file.flush()
            os.fsync(file.fileno())
            if unnamed:
                _name(file, partial)  # a link cannot replace a file
            if sys.platform == "win32":
                file.close()  # an open file cannot be renamed there
            partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def partial_in(folder: Path) -> Path:
    return folder / f"threadkeep-{secrets.token_hex(8)}.partial"


def create_private(path: Path) -> BinaryIO:
    return open(path, "x+b", opener=lambda name, flags: os.open(name, flags, 0o600))


def _open_unnamed(folder: Path) -> BinaryIO | None:
    if sys.platform == "linux" and hasattr(os, "O_TMPFILE") and Path("/proc/self/fd").is_dir():
        with suppress(OSError):  # not every file system has them
            return os.fdopen(os.open(folder, os.O_TMPFILE | os.O_WRONLY, 0o600), "wb")
    return None


def _name(file: BinaryIO, path: Path) -> None:
    # Only with a folder's descriptor does Python call linkat, which can follow the link in /proc.
    descriptors = os.open("/proc/self/fd", os.O_RDONLY)
    try:
        os.link(str(file.fileno()), path, src_dir_fd=descriptors)
    finally:
        os.close(descriptors)


def _lock(file: BinaryIO) -> bool:
    """False if a living process holds the lock. Windows needs none, as it deletes no file that is open."""
    if sys.platform != "win32":
        import fcntl

        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            return False
    return True


def _clear_leftovers(folder: Path) -> None:
    for path in (path for pattern in _LEFTOVERS for path in folder.glob(pattern)):
        with suppress(OSError):
            if path.stat().st_size:  # the writer of an empty one may be about to lock it
                with path.open("rb") as file:
                    abandoned = _lock(file)
                if abandoned:
                    path.unlink()
