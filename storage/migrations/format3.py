"""Format 3: each message has a parent and each thread a head; sources, jobs and keys have tables."""

import json
from collections.abc import Iterator
from hashlib import blake2b
from typing import Any

from threadkeep.storage.database import Database, Session

_SCHEMA = """
DROP INDEX messages_aside;
DROP INDEX users_outdated;
ALTER TABLE messages RENAME COLUMN parent TO parent_id;
ALTER TABLE messages ADD COLUMN parent BIGINT;
ALTER TABLE messages ADD COLUMN version_of TEXT;
ALTER TABLE messages ADD COLUMN unread INTEGER NOT NULL DEFAULT 0;
ALTER TABLE threads ADD COLUMN head BIGINT;
ALTER TABLE threads ADD COLUMN renames BIGINT NOT NULL DEFAULT 0;
ALTER TABLE forgotten ADD COLUMN seq BIGINT NOT NULL DEFAULT 0;
ALTER TABLE users DROP COLUMN extracted_seq;
ALTER TABLE users ADD COLUMN profile_revision BIGINT NOT NULL DEFAULT 0;
ALTER TABLE users ADD COLUMN outdated INTEGER NOT NULL DEFAULT 0;
CREATE TABLE sources (
    user_id BIGINT NOT NULL,
    seq BIGINT NOT NULL,
    link TEXT NOT NULL,
    seqs TEXT NOT NULL,
    notes TEXT,
    PRIMARY KEY (user_id, seq, link)
){by_key};
CREATE TABLE jobs (
    user_id BIGINT NOT NULL,
    kind TEXT NOT NULL,
    due BIGINT,
    live BIGINT NOT NULL DEFAULT 0,
    lease BIGINT NOT NULL DEFAULT 0,
    leased_until BIGINT NOT NULL DEFAULT 0,
    last_run BIGINT NOT NULL DEFAULT 0,
    failures INTEGER NOT NULL DEFAULT 0,
    calls BIGINT NOT NULL DEFAULT 0,
    tokens BIGINT NOT NULL DEFAULT 0,
    PRIMARY KEY (user_id, kind)
){by_key};
CREATE TABLE api_keys (
    id TEXT PRIMARY KEY,
    digest TEXT NOT NULL UNIQUE,
    user_name TEXT,
    per_minute BIGINT NOT NULL,
    created BIGINT NOT NULL
)
"""
_AFTERWARDS = """
ALTER TABLE messages DROP COLUMN parent_id;
UPDATE users SET outdated = 1, facts_revision = 1;
UPDATE threads SET renames = 1 WHERE title IS NOT NULL AND substr(name, 1, 9) <> 'document:';
UPDATE threads SET head = (
    SELECT seq FROM messages WHERE thread_id = threads.id AND aside = 0 ORDER BY position DESC, seq DESC LIMIT 1
);
INSERT INTO jobs (user_id, kind, due) SELECT DISTINCT user_id, 'profile', 0 FROM messages WHERE unread > 0;
CREATE INDEX messages_aside ON messages (thread_id, parent) WHERE aside = 1;
CREATE INDEX messages_unread ON messages (user_id, unread, moment, seq) WHERE unread > 0;
CREATE INDEX sources_of_caches ON sources (user_id, seq) WHERE link IN ('basis', 'ended_by');
CREATE INDEX users_outdated ON users (name) WHERE outdated = 1;
CREATE INDEX jobs_due ON jobs (due) WHERE due IS NOT NULL
"""
_PAGE = 2_000

Links = dict[str, list[tuple[int, Any]]]  # for each link, the sources' numbers and notes


def add_tree_and_sources(database: Database, session: Session) -> None:
    for statement in _SCHEMA.format(**database.column_types).split(";"):
        session.run(statement)
    for user_id, name, last_seq in session.run("SELECT id, name, last_seq FROM users"):
        _convert_messages(session, user_id)
        owner = blake2b(f"{name}\0part of thread".encode(), digest_size=12).hexdigest()
        session.run("UPDATE forgotten SET seq = ? WHERE owner = ?", last_seq, owner)
    for statement in _AFTERWARDS.split(";"):
        session.run(statement)


def _convert_messages(session: Session, user_id: int) -> None:
    sql = """SELECT seq, messages.id, name, aside, parent_id FROM messages JOIN threads ON threads.id = thread_id
             WHERE messages.user_id = ? ORDER BY position, seq"""
    places = session.run(sql, user_id)
    seqs, paths, parents = {row[1]: row[0] for row in places}, dict[str, list[int]](), {}
    for seq, _, thread, aside, parent_id in places:
        path = paths.setdefault(thread, [])
        parents[seq] = seqs.get(parent_id) if aside else path[-1] if path else None
        path += [] if aside else [seq]
    for page in _pages(session, user_id):
        updates, sources = [], list[tuple[Any, ...]]()
        for seq, message_id, role, stored in page:
            details = json.loads(stored or "{}")
            version_of = details.pop("version_of", None)
            links = _links(details, seqs)
            if role == "summary":
                links["basis"] = [(each, None) for each in paths.get(details.get("summarizes"), ())]
            sources += _rows(user_id, seq, links, _documents_cited(details))
            seqs[version_of or message_id] = seq  # from here on, replies mean this version by that ID
            unread = role == "user" and not (details.get("command") or details.get("by_model"))
            updates.append((parents[seq], version_of, int(unread), _json(_without_sources(details)), user_id, seq))
        session.run_many(
            "UPDATE messages SET parent = ?, version_of = ?, unread = ?, details = ? WHERE user_id = ? AND seq = ?",
            updates,
        )
        session.run_many("INSERT INTO sources (user_id, seq, link, seqs, notes) VALUES (?, ?, ?, ?, ?)", sources)


def _pages(session: Session, user_id: int) -> Iterator[list[tuple[Any, ...]]]:
    sql, seq = "SELECT seq, id, role, details FROM messages WHERE user_id = ? AND seq > ? ORDER BY seq LIMIT ?", 0
    while page := session.run(sql, user_id, seq, _PAGE):
        yield page
        seq = page[-1][0]


def _links(details: dict[str, Any], seqs: dict[str, int]) -> Links:
    """A source that is gone, or a fact's, whose message is not known here, has the number 0."""
    why = details.get("why", {})

    def shown(ids: str, cuts: str) -> list[tuple[int, Any]]:
        return [(seqs.get(key, 0), why.get(cuts, {}).get(key)) for key in why.get(ids, ())]

    is_unrecorded = "answers" in details and not ({"why", "call_id"} & details.keys())
    return {
        "question": [(seqs[details["answers"]], None)] if details.get("answers") in seqs else [],
        "quote": [(seqs.get(key, 0), None) for key in details.get("quotes", ())],
        "conversation": shown("conversation", "conversation_cuts"),
        "recalled": shown("recalled", "cuts"),
        "fact": [(0, fact) for fact in why.get("facts", ())],
        "shared": [(0, [owner, key]) for owner, ids in why.get("shared", {}).items() for key in ids],
        "unknown": [(0, None)] if is_unrecorded else [(0, "facts")] if why.get("facts") else [],
    }


def _documents_cited(details: dict[str, Any]) -> list[str]:
    cited = [*details.get("quotes", ()), *details.get("why", {}).get("recalled", ()), details.get("summarizes", "")]
    return sorted({":".join(key.split(":")[:2]) for key in cited if key.startswith("document:")})


def _rows(user_id: int, seq: int, links: Links, documents: list[str]) -> Iterator[tuple[Any, ...]]:
    for link, sources in links.items():
        if sources:
            notes = [note for _, note in sources]
            yield user_id, seq, link, f" {' '.join(str(each) for each, _ in sources)} ", _json(any(notes) and notes)
    if documents:
        yield user_id, seq, "document", f" {' '.join(documents)} ", None


def _without_sources(details: dict[str, Any]) -> dict[str, Any]:
    kept = {key: value for key, value in details.items() if key not in ("answers", "quotes", "why")}
    if "why" in details:
        costs = "model", "input_tokens", "output_tokens", "ms", "window"
        kept["usage"] = {key: value for key, value in details["why"].items() if key in costs}
    return kept


def _json(value: object) -> str | None:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")) if value else None
