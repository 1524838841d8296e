"""Format 2: branches, metadata, marks of what was forgotten, and saved parts of the index."""

from threadkeep.storage.database import Database, Session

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
