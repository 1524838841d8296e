"""From a path or a URL to a database."""

import os
import re
from pathlib import Path

from threadkeep.errors import InputError, StorageError
from threadkeep.storage.database import Database
from threadkeep.storage.sqlite.database import SqliteDatabase

_MEANT_FOR_POSTGRES = re.compile(r"^\W*postgres(ql)?:|\b(password|dbname)\s*=", re.IGNORECASE)


def open_database(db: str | os.PathLike[str]) -> Database:
    location = os.fspath(db) if isinstance(db, str | os.PathLike) else ""
    if not location.strip() or "\0" in location or location == ":memory:":
        raise InputError("db must be the path of a file, or a postgresql:// URL.")
    scheme = re.match(r"([A-Za-z][\w+.-]+)://", location)
    if scheme is None and _MEANT_FOR_POSTGRES.search(location):  # or the password would become a file's name
        raise InputError("db looks like PostgreSQL but is not a URL. Write postgresql://user:password@host/database.")
    if scheme is None:
        return SqliteDatabase(Path(location).expanduser().resolve())
    if scheme[1] not in ("postgresql", "postgres"):
        raise InputError(f"db must be the path of a file, or a postgresql:// URL, not a {scheme[1]}:// URL.")
    try:
        from threadkeep.storage.postgres.database import PostgresDatabase
    except ImportError as error:
        raise StorageError(
            'PostgreSQL needs the "postgres" extra. In a clone, run: pip install ".[postgres]"'
        ) from error
    return PostgresDatabase(location)
