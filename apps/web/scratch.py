"""Temporary folders for uploads and downloads. Each is locked while in use, so a killed server's can be told apart."""

import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir
from typing import Annotated

from fastapi import Depends
from filelock import FileLock

_PREFIX, _LOCK = "threadkeep-scratch-", "in-use.lock"


def scratch_folder() -> Iterator[Path]:
    """Readable by its owner alone, and removed once the response is sent."""
    with TemporaryDirectory(prefix=_PREFIX) as folder, FileLock(Path(folder, _LOCK), thread_local=False):
        yield Path(folder).resolve()


Scratch = Annotated[Path, Depends(scratch_folder)]


def remove_abandoned_folders() -> None:
    for lock in Path(gettempdir()).glob(f"{_PREFIX}*/{_LOCK}"):
        with suppress(OSError):  # it is in use, or another user's
            with FileLock(lock, blocking=False):
                pass
            shutil.rmtree(lock.parent)
