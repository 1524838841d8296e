"""Each user's threads in the archive, and who owns each thread ID of the graph."""

import secrets
from collections.abc import Collection
from dataclasses import dataclass

from threadkeep.records import Thread
from threadkeep.storage.database import Session, run_for_each
from threadkeep.storage.moments import time_at

_TITLE_CHARS = 80
_SAID = "FROM messages WHERE thread_id = threads.id AND aside = 0 AND role IN ('user', 'assistant')"


@dataclass(frozen=True)
class ThreadRow:
    id: int
    revision: int  # new with every change, so a window can tell whether it is still the thread's end


def find(session: Session, user_id: int, name: str) -> ThreadRow | None:
    rows = session.run("SELECT id, revision FROM threads WHERE name = ? AND user_id = ?", name, user_id)
    return ThreadRow(*rows[0]) if rows else None


def touch(session: Session, user_id: int, name: str) -> ThreadRow:
    """Create the thread, or give it a new revision. Random, so a thread made again never repeats one."""
    revision = secrets.randbits(52)
    sql = "UPDATE threads SET revision = ? WHERE name = ? AND user_id = ? RETURNING id"
    rows = session.run(sql, revision, name, user_id) or session.run(
        "INSERT INTO threads (revision, name, user_id) VALUES (?, ?, ?) RETURNING id", revision, name, user_id
    )
    return ThreadRow(rows[0][0], revision)


def conversations(session: Session, user_id: int) -> list[Thread]:
    """The threads in which something was said, the latest first."""
    rows = session.run(
        f"""SELECT name, COALESCE(title, (SELECT substr(text, 1, 400) {_SAID} ORDER BY position, seq LIMIT 1)),
                   (SELECT count(*) {_SAID}), (SELECT moment {_SAID} ORDER BY position DESC, seq DESC LIMIT 1), id
            FROM threads WHERE user_id = ?""",
        user_id,
    )
    said = sorted((row for row in rows if row[2]), key=lambda row: row[3:], reverse=True)
    return [
        Thread(name, " ".join(title.split())[:_TITLE_CHARS], count, time_at(moment).astimezone())
        for name, title, count, moment, _ in said
    ]


def titles(session: Session, user_id: int) -> dict[str, str]:
    sql = "SELECT name, title FROM threads WHERE user_id = ? AND title IS NOT NULL ORDER BY id"
    return dict(session.run(sql, user_id))


def set_title(session: Session, user_id: int, name: str, title: str | None) -> None:
    session.run("UPDATE threads SET title = ? WHERE name = ? AND user_id = ?", title, name, user_id)


def delete_empty(session: Session, user_id: int, names: Collection[str]) -> None:
    empty = "NOT EXISTS (SELECT 1 FROM messages WHERE thread_id = threads.id)"
    run_for_each(
        session, f"DELETE FROM threads WHERE user_id = ? AND {empty} AND name IN ({{}})", user_id, values=names
    )


def owner(session: Session, name: str) -> str | None:
    rows = session.run("SELECT name FROM thread_owners JOIN users ON id = user_id WHERE thread = ?", name)
    return rows[0][0] if rows else None


def users_with(session: Session, name: str) -> list[str]:
    """Who has a thread of this name in their archive. Only the graph needs the name to be one user's."""
    sql = "SELECT users.name FROM threads JOIN users ON users.id = user_id WHERE threads.name = ? ORDER BY threads.id"
    return [user for (user,) in session.run(sql, name)]


def claim(session: Session, user_id: int, name: str) -> None:
    session.run("INSERT INTO thread_owners (thread, user_id) VALUES (?, ?) ON CONFLICT DO NOTHING", name, user_id)


def share_owner(session: Session, source: str, target: str) -> None:
    sql = "INSERT INTO thread_owners (thread, user_id) SELECT ?, user_id FROM thread_owners WHERE thread = ?"
    session.run(f"{sql} ON CONFLICT DO NOTHING", target, source)


def owned(session: Session, user_id: int) -> set[str]:
    return {name for (name,) in session.run("SELECT thread FROM thread_owners WHERE user_id = ?", user_id)}


def release(session: Session, user_id: int, names: Collection[str]) -> None:
    run_for_each(session, "DELETE FROM thread_owners WHERE user_id = ? AND thread IN ({})", user_id, values=names)
