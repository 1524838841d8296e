"""One SQLite file, shared by any number of threads and processes."""

import os
import shutil
import sqlite3
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, ClassVar, cast

import numpy as np
from numpy.typing import NDArray

from threadkeep.errors import StorageError
from threadkeep.storage import migrations
from threadkeep.storage.database import Database, Row, Session
from threadkeep.storage.sqlite import versions
from threadkeep.storage.sqlite.failures import explained, foreign_file
from threadkeep.storage.sqlite.forks import no_fork
from threadkeep.storage.whole_files import create_private, partial_in, whole_file

if TYPE_CHECKING:
    from threadkeep.storage.checkpointer import Checkpointer

APPLICATION_ID = int.from_bytes(b"TKep")
BUSY_SECONDS = 60
_PRAGMAS = (
    "page_size = 2048",  # for a new file: a turn touches a dozen pages, and flushes half as much
    "synchronous = FULL",
    "secure_delete = FAST",
    "wal_autocheckpoint = 300",
    "journal_size_limit = 1048576",
)

# The tables of langgraph-checkpoint-sqlite, made with ours so that forgetting can always reach them.
_CHECKPOINT_TABLES = f""";
PRAGMA application_id = {APPLICATION_ID};
CREATE TABLE checkpoints (
    thread_id TEXT NOT NULL, checkpoint_ns TEXT NOT NULL DEFAULT '', checkpoint_id TEXT NOT NULL,
    parent_checkpoint_id TEXT, type TEXT, checkpoint BLOB, metadata BLOB,
    PRIMARY KEY (thread_id, checkpoint_ns, checkpoint_id)
);
CREATE TABLE writes (
    thread_id TEXT NOT NULL, checkpoint_ns TEXT NOT NULL DEFAULT '', checkpoint_id TEXT NOT NULL,
    task_id TEXT NOT NULL, task_path TEXT NOT NULL DEFAULT '', idx INTEGER NOT NULL, channel TEXT NOT NULL,
    type TEXT, value BLOB,
    PRIMARY KEY (thread_id, checkpoint_ns, checkpoint_id, task_id, idx)
)"""

# Closing any descriptor of a file drops the process's locks on it, so none may connect while one is open.
_creating = threading.Lock()


class SqliteSession:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self.connection: Any = connection
        self.flushes = True

    def run(self, sql: str, *parameters: Any) -> list[Row]:
        return self.connection.execute(sql, parameters).fetchall()  # type: ignore[no-any-return]

    def run_many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None:
        self.connection.executemany(sql, rows)


class SqliteDatabase(Database):
    column_types: ClassVar = {
        "serial": "INTEGER PRIMARY KEY AUTOINCREMENT",
        "bytes": "BLOB",
        "vector": "BLOB",
        "ordered_text": "TEXT",
        "by_key": " WITHOUT ROWID",
        "more": _CHECKPOINT_TABLES,
    }
    row_lock = ""  # a write transaction has the whole file
    vector_parameter = "?"
    vector_bytes = "vector"
    checkpoint_tables: ClassVar = {"checkpoints": "checkpoint", "writes": "value"}
    holds_bytes = "instr({}, ?) > 0"
    now = "CAST((julianday('now') - 2440587.5) * 86400000 AS INTEGER)"
    can_wipe = True

    def __init__(self, path: Path) -> None:
        super().__init__()
        versions.require_supported()
        self.path, self.name = path, str(path)
        self._idle: list[SqliteSession] = []
        self._inherited: list[SqliteSession] = []
        self._writing = threading.Lock()  # threads queue here, which is fairer than SQLite's polling
        self._process = os.getpid()
        with explained(path):
            with no_fork:
                no_fork.databases.add(self)
                self._create_file()
                version = self._look()
            self._prepare(version)

    def _create_file(self) -> None:
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with _creating, suppress(FileExistsError):
            os.close(os.open(self.path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
        if not os.access(self.path, os.W_OK):  # SQLite would leave a read-only log that outlasts the fix
            raise PermissionError

    def _look(self) -> int:
        """The file's format, read without changing a file that is not ours."""
        if self._is_in_mid_change():  # any other connection would roll the change back
            with closing(self._connect("ro&immutable=1")) as connection:
                if connection.execute("PRAGMA application_id").fetchone() != (APPLICATION_ID,):
                    raise foreign_file(self.path)
        # A connection that may write would fold another program's log into its file as it closes.
        mode = "ro" if Path(f"{self.path}-wal").exists() else "rw"
        with closing(self._connect(mode)) as connection:
            connection.execute("BEGIN")
            return self._version(SqliteSession(connection))

    def _is_in_mid_change(self) -> bool:
        """Whether it has a rollback journal and was not empty before: the header gives its pages then."""
        with suppress(FileNotFoundError), Path(f"{self.path}-journal").open("rb") as journal:
            return any(journal.read(20)[16:])
        return False

    def _prepare(self, version: int) -> None:
        if not migrations.is_current(self, version):
            if version == 0:
                self.path.chmod(0o600)
            with self.write() as session:
                migrations.migrate(self, session, self._version(session))
        with self.read() as session:
            _when_free(session, "PRAGMA journal_mode = WAL")

    def _version(self, session: Session) -> int:
        [(application,)] = session.run("PRAGMA application_id")
        if application == APPLICATION_ID:
            match session.run("SELECT version FROM format"):
                case [(int(version),)] if version > 0:
                    return version
            raise sqlite3.DatabaseError("it has no format version")
        # SQLite takes a file of one byte for an empty database.
        if application or session.run("SELECT 1 FROM sqlite_master LIMIT 1") or self.path.stat().st_size == 1:
            raise foreign_file(self.path)
        return 0

    def _connect(self, mode: str = "rw") -> sqlite3.Connection:
        uri = f"{self.path.as_uri()}?mode={mode}"
        return sqlite3.connect(uri, timeout=BUSY_SECONDS, uri=True, isolation_level=None, check_same_thread=False)

    def _take(self) -> SqliteSession:
        with suppress(IndexError):
            return self._idle.pop()
        session = SqliteSession(self._connect())
        for pragma in _PRAGMAS:
            session.run(f"PRAGMA {pragma}")
        return session

    @contextmanager
    def _session(self, write: bool, flush: bool) -> Iterator[Session]:
        if self._process != os.getpid():  # a fork from C passes no gate; its parent's connections are left alone
            self._inherited += self._idle
            self._idle, self._writing, self._process = [], threading.Lock(), os.getpid()
        with no_fork, explained(self.path), self._writing if write else nullcontext():
            session = self._take()
            try:
                if write and session.flushes != flush:
                    session.run(f"PRAGMA synchronous = {'FULL' if flush else 'NORMAL'}")
                    session.flushes = flush
                if write:
                    session.run("BEGIN IMMEDIATE")
                yield session
                session.connection.commit()
            finally:
                session.connection.rollback()
                self._idle.append(session)

    def pack_vector(self, vector: NDArray[np.int8]) -> object:
        return vector.tobytes()

    def unpack_vectors(self, packed: Sequence[bytes]) -> NDArray[np.int8]:
        return np.frombuffer(b"".join(packed), dtype=np.int8).reshape(len(packed), -1)

    def checkpointer(self, keep: int) -> "Checkpointer":
        from threadkeep.storage.sqlite.checkpointer import SqliteCheckpointer

        return SqliteCheckpointer(self, keep)

    def wipe(self) -> None:
        # secure_delete misses the copies that a page split leaves behind, so the file is written anew.
        with self.read() as session, self._writing:
            cast(SqliteSession, session).flushes = True
            session.run("PRAGMA synchronous = FULL")
            session.run("VACUUM")
            deadline = time.monotonic() + BUSY_SECONDS
            while session.run("PRAGMA wal_checkpoint(TRUNCATE)")[0][0]:
                if time.monotonic() > deadline:
                    raise StorageError(f"Another program keeps a transaction open on {self.path}. Close it.")
                time.sleep(0.01)

    def problems(self) -> list[str]:
        with self.read() as session:
            return [finding for (finding,) in session.run("PRAGMA integrity_check(5)") if finding != "ok"]

    def backup(self, target: str) -> None:
        path = Path(target).expanduser().resolve()
        if path.exists():
            raise StorageError(f"{path} exists already. Name a new file for the backup.")
        with explained(path), whole_file(path) as file, _scratch_database(path.parent) as (copy, content):
            with self.read() as session:
                session.run("BEGIN")  # so that the pages that are checked are those that are copied
                if session.run("PRAGMA quick_check(1)") != [("ok",)]:
                    raise StorageError(f"{self.path} is damaged, so no backup was made. Run `threadkeep doctor`.")
                with explained(path):
                    session.connection.backup(copy)
            shutil.copyfileobj(content, file)

    def close(self) -> None:
        """Closes the idle connections. Any later use opens another."""
        with suppress(IndexError):
            while self._process == os.getpid():
                self._idle.pop().connection.close()


@contextmanager
def _scratch_database(folder: Path) -> Iterator[tuple[sqlite3.Connection, BinaryIO]]:
    """An empty database and its bytes. SQLite opens files only by name, so the name goes as soon as it is open."""
    path = partial_in(folder)
    try:
        with create_private(path) as content, closing(sqlite3.connect(path)) as connection:
            connection.executescript("PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = OFF")  # no files beside it
            with suppress(PermissionError):  # Windows keeps an open file's name
                path.unlink()
            yield connection, content
    finally:
        path.unlink(missing_ok=True)


def _when_free(session: Session, sql: str) -> None:
    """Changing the journal mode does not wait for other processes, as other statements do."""
    deadline = time.monotonic() + BUSY_SECONDS
    while True:
        try:
            session.run(sql)
            return
        except sqlite3.OperationalError as error:
            if not error.sqlite_errorname.startswith("SQLITE_BUSY") or time.monotonic() > deadline:
                raise
            time.sleep(0.01)
