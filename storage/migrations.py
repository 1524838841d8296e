"""The format of the database: an ordered list of steps. A released step never changes; add another."""

from collections.abc import Callable

from threadkeep.errors import StorageError
from threadkeep.storage.database import Database, Session
from threadkeep.storage.traits import add_purpose_traits

_FIRST_TABLES = """
CREATE TABLE format (version INTEGER NOT NULL, unwiped BIGINT NOT NULL);
INSERT INTO format VALUES (0, 0);
CREATE TABLE users (
    id {serial},
    name TEXT NOT NULL UNIQUE,
    last_seq BIGINT NOT NULL DEFAULT 0,
    rewrites BIGINT NOT NULL DEFAULT 0,
    facts_revision BIGINT NOT NULL DEFAULT 0,
    embedded_seq BIGINT NOT NULL DEFAULT 0,
    extracted_seq BIGINT NOT NULL DEFAULT 0,
    last_seen BIGINT,
    embedder TEXT,
    embedder_probe {bytes}
);
CREATE TABLE threads (
    id {serial},
    user_id BIGINT NOT NULL,
    name TEXT NOT NULL,
    title TEXT,
    revision BIGINT NOT NULL,
    UNIQUE (name, user_id)
);
CREATE INDEX threads_of_user ON threads (user_id);
CREATE TABLE thread_owners (thread TEXT PRIMARY KEY, user_id BIGINT NOT NULL);
CREATE INDEX threads_owned ON thread_owners (user_id);
CREATE TABLE messages (
    user_id BIGINT NOT NULL,
    seq BIGINT NOT NULL,
    id TEXT NOT NULL,
    thread_id BIGINT NOT NULL,
    role TEXT NOT NULL,
    speaker TEXT,
    text TEXT NOT NULL,
    moment BIGINT NOT NULL,
    zone INTEGER NOT NULL,
    details TEXT,
    traits INTEGER NOT NULL,
    first_day INTEGER NOT NULL,
    last_day INTEGER NOT NULL,
    PRIMARY KEY (user_id, seq),
    UNIQUE (user_id, id)
);
CREATE INDEX messages_in_thread ON messages (thread_id, moment, seq);
CREATE TABLE vectors (
    user_id BIGINT NOT NULL,
    seq BIGINT NOT NULL,
    vector {vector} NOT NULL,
    PRIMARY KEY (user_id, seq)
);
CREATE TABLE statements (
    id {serial},
    user_id BIGINT NOT NULL,
    seq BIGINT NOT NULL,
    subject TEXT NOT NULL,
    relation TEXT NOT NULL,
    value TEXT NOT NULL,
    holds INTEGER NOT NULL,
    origin TEXT NOT NULL
);
CREATE INDEX statements_of_message ON statements (user_id, seq);
CREATE TABLE items (
    id {serial},
    namespace {ordered_text} NOT NULL,
    key TEXT NOT NULL,
    revision BIGINT NOT NULL,
    value TEXT NOT NULL,
    text TEXT,
    created BIGINT NOT NULL,
    updated BIGINT NOT NULL,
    embedder TEXT,
    vector {vector},
    UNIQUE (namespace, key)
);
CREATE INDEX item_revisions ON items (namespace, revision)
"""


def create_tables(database: Database, session: Session) -> None:
    for statement in (_FIRST_TABLES.format(**database.column_types) + database.column_types["more"]).split(";"):
        session.run(statement)


_BRANCHES_AND_METADATA = """
ALTER TABLE messages ADD COLUMN position BIGINT NOT NULL DEFAULT 0;
ALTER TABLE messages ADD COLUMN parent TEXT;
ALTER TABLE messages ADD COLUMN aside INTEGER NOT NULL DEFAULT 0;
ALTER TABLE messages ADD COLUMN removed INTEGER NOT NULL DEFAULT 0;
ALTER TABLE messages ADD COLUMN metadata TEXT;
DROP INDEX messages_in_thread;
UPDATE messages SET position = moment;
CREATE INDEX messages_in_thread ON messages (thread_id, position, seq);
CREATE INDEX system_messages ON messages (thread_id, position, seq) WHERE role = 'system';
CREATE INDEX messages_aside ON messages (thread_id, parent) WHERE aside = 1;
ALTER TABLE users ADD COLUMN erasures BIGINT NOT NULL DEFAULT 0;
CREATE TABLE changes (user_id BIGINT, number BIGINT, seqs TEXT NOT NULL, PRIMARY KEY (user_id, number));
CREATE TABLE segments (
    user_id BIGINT NOT NULL,
    number BIGINT NOT NULL,
    layout INTEGER NOT NULL,
    data {bytes} NOT NULL,
    PRIMARY KEY (user_id, number)
);
CREATE TABLE forgotten (owner TEXT NOT NULL, mark TEXT NOT NULL, moment BIGINT NOT NULL, PRIMARY KEY (owner, mark));
ALTER TABLE statements ADD COLUMN sure INTEGER NOT NULL DEFAULT 1;
ALTER TABLE statements ADD COLUMN kin TEXT NOT NULL DEFAULT '';
ALTER TABLE statements ADD COLUMN replaces TEXT NOT NULL DEFAULT '';
ALTER TABLE statements ADD COLUMN fact_id TEXT;
ALTER TABLE statements ADD COLUMN follows BIGINT NOT NULL DEFAULT 0;
ALTER TABLE statements ADD COLUMN revision BIGINT NOT NULL DEFAULT 0;
CREATE INDEX statements_as_stored ON statements (user_id, id);
CREATE INDEX users_outdated ON users (name) WHERE facts_revision = -1;
UPDATE users SET facts_revision = -1
"""


def add_branches_and_metadata(database: Database, session: Session) -> None:
    for statement in _BRANCHES_AND_METADATA.format(**database.column_types).split(";"):
        session.run(statement)
    add_purpose_traits(session)


MIGRATIONS: list[Callable[[Database, Session], None]] = [create_tables, add_branches_and_metadata]


def is_current(database: Database, version: int) -> bool:
    if version > len(MIGRATIONS):
        raise StorageError(
            f"{database.name} has format {version}, from a newer Threadkeep; this one reads up to "
            f"{len(MIGRATIONS)}. Upgrade Threadkeep. The database was not changed."
        )
    return version == len(MIGRATIONS)


def migrate(database: Database, session: Session, version: int) -> None:
    """Bring the format up to date. The caller holds a transaction that keeps other processes out."""
    if not is_current(database, version):
        for step in MIGRATIONS[version:]:
            step(database, session)
        session.run("UPDATE format SET version = ?", len(MIGRATIONS))
