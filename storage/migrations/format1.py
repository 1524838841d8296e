"""Format 1: the first tables."""

from threadkeep.storage.database import Database, Session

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
