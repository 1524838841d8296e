"""SQLite's and the file system's errors, in our words."""

import errno
import json
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from threadkeep.errors import StorageError

_NOT_WRITABLE = "Cannot write to {path}: it or its folder is read-only, or not yours. Fix that, or choose another db."
_DAMAGED = "{path} is damaged ({error}). Restore a backup, or rescue it with `sqlite3 FILE .recover`."
_MESSAGES = {
    sqlite3.SQLITE_FULL: "The disk that holds {path} is full. Free some space and try again; nothing stored was lost.",
    sqlite3.SQLITE_IOERR: "The disk that holds {path} failed or is full ({error}). Free some space and try again.",
    sqlite3.SQLITE_READONLY: _NOT_WRITABLE,
    sqlite3.SQLITE_PERM: _NOT_WRITABLE,
    sqlite3.SQLITE_CANTOPEN: "Cannot open {path}. It must be a file, in a folder that is not read-only for you.",
    sqlite3.SQLITE_BUSY: "Another program has kept {path} locked for too long. Close it and try again.",
    sqlite3.SQLITE_CORRUPT: _DAMAGED,
    sqlite3.SQLITE_NOTADB: "{path} is not a Threadkeep database, or is damaged. It was not changed. Choose another db.",
}


def foreign_file(path: Path) -> StorageError:
    return StorageError(f"{path} is not a Threadkeep database. It was not changed. Choose another db.")


@contextmanager
def explained(path: Path) -> Iterator[None]:
    try:
        yield
    except (sqlite3.ProgrammingError, sqlite3.IntegrityError):
        raise  # our mistake, not the file's
    except (sqlite3.DatabaseError, json.JSONDecodeError) as error:
        primary_code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        raise StorageError(_MESSAGES.get(primary_code, _DAMAGED).format(path=path, error=error)) from error
    except PermissionError as error:
        raise StorageError(_NOT_WRITABLE.format(path=path)) from error
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EFBIG):
            raise StorageError(_MESSAGES[sqlite3.SQLITE_FULL].format(path=path)) from error
        raise StorageError(f"Cannot use {path}: {error.strerror}. Fix that, or choose another path.") from error
