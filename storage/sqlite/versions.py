"""What is known of the SQLite library that Python was built with."""

import sqlite3

from threadkeep.errors import StorageError

_OLDEST = 3, 35  # the first with RETURNING
# The WAL-reset bug: https://sqlite.org/wal.html#walresetbug
_FIXED = 3, 51, 3
_BACKPORTS = (3, 44, 6), (3, 50, 7)


def require_supported() -> None:
    if sqlite3.sqlite_version_info < _OLDEST:
        raise StorageError(
            f"This Python has SQLite {_version()}, and Threadkeep needs 3.35 or later. "
            "Use a newer Python, such as one from `uv python install`, or a postgresql:// URL."
        )


def warning() -> str | None:
    version = sqlite3.sqlite_version_info
    if version >= _FIXED or any(version[:2] == fixed[:2] and version >= fixed for fixed in _BACKPORTS):
        return None
    return (
        f"SQLite {_version()} has the WAL-reset bug, unless your system patched it: in rare cases, writers that work "
        "at the same moment damage the file. Keep backups, or use a Python with SQLite 3.51.3 or later."
    )


def _version() -> str:
    return ".".join(map(str, sqlite3.sqlite_version_info))
