"""What SQLite and PostgreSQL have in common. Every other file here writes its SQL once, against this."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import TYPE_CHECKING, Any, ClassVar, Protocol

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from threadkeep.storage.checkpointer import Checkpointer

Row = tuple[Any, ...]
_MOST_PARAMETERS = 500


class Session(Protocol):
    """One connection. Statements mark their parameters with `?`."""

    connection: Any

    def run(self, sql: str, *parameters: Any) -> list[Row]: ...

    def run_many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None: ...


class Database(ABC):
    name: str  # safe to show: it holds no password
    column_types: ClassVar[dict[str, str]]
    row_lock: ClassVar[str]  # what a SELECT needs to keep other writers off its rows
    vector_parameter: ClassVar[str]
    vector_bytes: ClassVar[str]
    checkpoint_tables: ClassVar[dict[str, str]]  # each table of the checkpointer, and its content as bytes
    holds_bytes: ClassVar[str]
    now: ClassVar[str]  # the database's own clock, in milliseconds since 1970
    can_wipe: ClassVar[bool]

    def __init__(self) -> None:
        self._current = threading.local()

    def read(self) -> AbstractContextManager[Session]:
        if (session := getattr(self._current, "session", None)) is not None:
            return nullcontext(session)
        return self._shared(write=False)

    def write(self, flush: bool = True) -> AbstractContextManager[Session]:
        """One transaction. Reads and writes that this thread opens inside it join it.

        Without `flush` a power cut may undo it, which suits what can be made again from the archive.
        """
        return self._shared(write=True, flush=flush)

    @contextmanager
    def _shared(self, write: bool, flush: bool = True) -> Iterator[Session]:
        if (session := getattr(self._current, "session", None)) is not None:
            assert self._current.writes or not write, "a write cannot join a read"
            yield session
            return
        with self._session(write, flush) as session:
            self._current.session, self._current.writes = session, write
            try:
                yield session
            finally:
                self._current.session = None

    def lock_user(self, session: Session, name: str) -> None:  # noqa: B027
        """Keep other writers off a user's memory until the transaction ends, if it does not do so itself."""

    @property
    def current_connection(self) -> Any:
        return self._current.session.connection

    @abstractmethod
    def _session(self, write: bool, flush: bool) -> AbstractContextManager[Session]: ...

    @abstractmethod
    def pack_vector(self, vector: NDArray[np.int8]) -> object: ...

    @abstractmethod
    def unpack_vectors(self, packed: Sequence[bytes]) -> NDArray[np.int8]: ...

    @abstractmethod
    def checkpointer(self, keep: int) -> "Checkpointer": ...

    @abstractmethod
    def wipe(self) -> None:
        """Remove the bytes of deleted rows from the files, as far as this database lets us."""

    @abstractmethod
    def problems(self) -> list[str]:
        """What the database's own check finds."""

    @abstractmethod
    def backup(self, target: str) -> None: ...

    @abstractmethod
    def close(self) -> None: ...


def run_for_each(session: Session, sql: str, *parameters: Any, values: Iterable[Any]) -> list[Row]:
    """Run a statement that ends in `IN ({})` over any number of values."""
    listed, rows = list(values), []
    for start in range(0, len(listed), _MOST_PARAMETERS):
        some = listed[start : start + _MOST_PARAMETERS]
        rows += session.run(sql.format(",".join("?" * len(some))), *parameters, *some)
    return rows
