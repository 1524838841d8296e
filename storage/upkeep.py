"""Statements on the database as a whole: wiping, checking and moving."""

from collections.abc import Iterator

from threadkeep.errors import StorageError
from threadkeep.storage.database import Database, Row, Session
from threadkeep.storage.messages import Trait

_PAGE = 2_000
_TABLES: tuple[str, ...] = (
    "users",
    "threads",
    "thread_owners",
    "messages",
    "vectors",
    "statements",
    "items",
    "forgotten",
)
_TABLES += "sources", "jobs", "api_keys"
_NUMBERED = "users", "threads", "statements", "items"
_NO_MESSAGE = "NOT EXISTS (SELECT 1 FROM messages WHERE messages.user_id = t.user_id AND messages.seq = t.seq)"
_STRAYS = {
    "vectors have no message": f"vectors t WHERE {_NO_MESSAGE}",
    "facts have no message": f"statements t WHERE {_NO_MESSAGE}",
    "messages have lost their vector": f"""messages t JOIN users ON users.id = user_id
        WHERE seq <= embedded_seq AND (traits & {Trait.EMBEDDED.value}) <> 0
        AND NOT EXISTS (SELECT 1 FROM vectors WHERE vectors.user_id = t.user_id AND vectors.seq = t.seq)""",
}


def note_erasure(database: Database, session: Session) -> None:
    """Called in the transaction that erases, so that a wipe which a crash cut short is not forgotten."""
    if database.can_wipe:
        session.run("UPDATE format SET unwiped = unwiped + 1")


def needs_wipe(database: Database) -> int:
    with database.read() as session:
        return int(session.run("SELECT unwiped FROM format")[0][0])


def finish_wipe(database: Database) -> None:
    if database.can_wipe and (erasures := needs_wipe(database)):
        try:
            database.wipe()
        except StorageError as error:
            raise StorageError(
                f"It is forgotten, but its bytes stay until `threadkeep doctor` can run: {error}"
            ) from error
        with database.write() as session:
            session.run("UPDATE format SET unwiped = 0 WHERE unwiped = ?", erasures)


def derived_problems(session: Session) -> list[str]:
    counts = {what: session.run(f"SELECT count(*) FROM {rows}")[0][0] for what, rows in _STRAYS.items()}
    return [f"{count:,} {what}" for what, count in counts.items() if count]


def delete_strays(session: Session, user_id: int) -> None:
    for table in ("vectors", "statements", "sources"):
        session.run(f"DELETE FROM {table} AS t WHERE user_id = ? AND {_NO_MESSAGE}", user_id)


def move(source: Database, target: Database) -> int:
    """Copy a SQLite file into an empty PostgreSQL database, all or nothing. Returns the number of messages."""
    with source.read() as reading, target.write() as writing:
        reading.run("BEGIN")  # one snapshot, while others go on writing
        if any(writing.run(f"SELECT 1 FROM {table} LIMIT 1") for table in _TABLES):
            raise StorageError(f"{target.name} holds memory already. Move into an empty one, or export and import.")
        for table in _TABLES:
            _copy_table(source, reading, target, writing, table)
        _copy_checkpoints(source, reading, target)
        return int(writing.run("SELECT count(*) FROM messages")[0][0])


def _copy_table(source: Database, reading: Session, target: Database, writing: Session, table: str) -> None:
    cursor = reading.connection.execute(f"SELECT * FROM {table}")
    columns = [column[0] for column in cursor.description]
    parameters = ", ".join(target.vector_parameter if column == "vector" else "?" for column in columns)

    def converted(rows: list[Row]) -> Iterator[list[object]]:
        for row in rows:
            yield [
                target.pack_vector(source.unpack_vectors([value])[0]) if column == "vector" and value else value
                for column, value in zip(columns, row, strict=True)
            ]

    while rows := cursor.fetchmany(_PAGE):
        writing.run_many(f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({parameters})", converted(rows))
    if table in _NUMBERED:
        writing.run(f"SELECT setval(pg_get_serial_sequence('{table}', 'id'), max(id)) FROM {table}")


def _copy_checkpoints(source: Database, reading: Session, target: Database) -> None:
    old, new = source.checkpointer(keep=0), target.checkpointer(keep=0)
    for (thread,) in reading.run("SELECT DISTINCT thread_id FROM checkpoints"):
        for saved in old.list({"configurable": {"thread_id": thread}}):
            place = saved.config["configurable"]
            parent = saved.parent_config or {"configurable": {**place, "checkpoint_id": None}}
            config = new.put(parent, saved.checkpoint, saved.metadata, saved.checkpoint["channel_versions"])
            writes = saved.pending_writes or []
            for task in dict.fromkeys(task for task, _, _ in writes):
                new.put_writes(config, [(channel, value) for of, channel, value in writes if of == task], task)
