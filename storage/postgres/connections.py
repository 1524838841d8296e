"""The pool's connections, and the statements on one.

On a pooler such as PgBouncer, nothing that we set outlasts a transaction, as the next may go to another client.
"""

import re
import selectors
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from typing import Any

import psycopg
from psycopg_pool import ConnectionPool

from threadkeep.storage.database import Row

POOL_SIZE = 8
WAIT_SECONDS = 15
_TRUSTED_SECONDS = 5  # a network may drop a connection that is idle for longer, without a word
_RETURNS_ROWS = re.compile(r"^\s*(SELECT|WITH|TABLE|SHOW)\b|\bRETURNING\b")

# PostgreSQL's text cannot hold NUL, so it is written with U+FFFF, which Unicode keeps for such private use.
_ESCAPES = str.maketrans({"\0": "\uffff0", "\uffff": "\uffff1"})
_ESCAPED = re.compile("\uffff([01])")


def escaped(value: Any) -> Any:
    return value.translate(_ESCAPES) if isinstance(value, str) and ("\0" in value or "\uffff" in value) else value


def _unescaped(value: Any) -> Any:
    if isinstance(value, str) and "\uffff" in value:
        return _ESCAPED.sub(lambda found: "\0\uffff"[int(found[1])], value)
    return value


class Connection(psycopg.Connection[Row]):
    is_direct = False
    last_used = 0.0


Pool = ConnectionPool[Connection]


class PostgresSession:
    def __init__(self, connection: psycopg.Connection[Row]) -> None:
        self.connection: Any = connection

    def run(self, sql: str, *parameters: Any) -> list[Row]:
        """In a transaction, a statement that returns no rows travels with the next one that does."""
        cursor = self.connection.execute(sql.replace("?", "%s"), [escaped(value) for value in parameters], binary=True)
        return [tuple(map(_unescaped, row)) for row in cursor.fetchall()] if _RETURNS_ROWS.search(sql) else []

    def run_many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None:
        if values := [[escaped(value) for value in row] for row in rows]:
            self.connection.cursor().executemany(sql.replace("?", "%s"), values)


def configure(search_path: str, connection: Connection) -> None:
    """Settings and prepared statements live in one server process. A pooler greets us with a made-up process ID."""
    connection.is_direct = connection.execute("SELECT pg_backend_pid()").fetchone() == (connection.info.backend_pid,)
    if connection.is_direct:
        connection.execute(f"SET search_path = {search_path}".encode())
        connection.prepare_threshold = 5  # psycopg's default
    connection.last_used = time.monotonic()


@contextmanager
def session_on(pool: Pool, search_path: str, write: bool, flush: bool) -> Iterator[PostgresSession]:
    connection = _live(pool)
    try:
        if connection.is_direct and not write:  # each statement sees the latest commits, in a transaction or not
            yield PostgresSession(connection)
            return
        # After a pipeline, PgBouncer now and then keeps the server's connection from its other clients.
        with connection.pipeline() if connection.is_direct else nullcontext():
            settings = [f"search_path = {search_path}"] * (not connection.is_direct)
            settings += ["synchronous_commit = off"] * (not flush)
            for statement in ("BEGIN", *(f"SET LOCAL {setting}" for setting in settings)):
                connection.execute(statement.encode(), prepare=False)
            yield PostgresSession(connection)
            connection.execute("COMMIT", prepare=False)
    finally:
        _give_back(pool, connection)


def _live(pool: Pool) -> Connection:
    """A restart of the server kills every pooled connection; the pool's own check would pause after each."""
    dead = 0
    while True:
        connection = pool.getconn(WAIT_SECONDS)
        try:
            if time.monotonic() - connection.last_used > _TRUSTED_SECONDS or _has_news(connection):
                connection.execute("SELECT 1", prepare=False)
        except BaseException as error:
            _give_back(pool, connection)
            if not isinstance(error, psycopg.OperationalError) or (dead := dead + 1) > POOL_SIZE:
                raise
        else:
            return connection


def _has_news(connection: Connection) -> bool:
    """A server that closes an idle connection says so."""
    with selectors.DefaultSelector() as selector:
        selector.register(connection.fileno(), selectors.EVENT_READ)
        return bool(selector.select(0))


def _give_back(pool: Pool, connection: Connection) -> None:
    with suppress(psycopg.Error):  # the pool replaces a broken one
        connection.rollback()
    connection.last_used = time.monotonic()
    pool.putconn(connection)
