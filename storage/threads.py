"""Each user's threads in the archive, and who owns each thread ID of the graph."""

import secrets
from collections.abc import Collection
from dataclasses import dataclass

from threadkeep.records import Message, Thread
from threadkeep.storage import messages, users
from threadkeep.storage.database import Session, run_for_each
from threadkeep.storage.moments import time_at
from threadkeep.storage.users import User

_TITLE_CHARS = 80
_SAID = "FROM messages WHERE thread_id = threads.id AND aside = 0 AND role IN ('user', 'assistant')"


@dataclass(frozen=True)
class ThreadRow:
    id: int
    revision: int  # new with every change, so a window can tell whether it is still the thread's end


@dataclass(frozen=True)
class ThreadState:
    """All that a turn must know before it writes."""

    user: User | None
    owner: str | None  # of the thread's name, in the graph
    row: ThreadRow | None
    head: Message | None

    @property
    def thread_id(self) -> int:
        """0 while nothing is stored in it."""
        return self.row.id if self.row else 0

    @property
    def revision(self) -> int | None:
        return self.row.revision if self.row else None


_STATE = f"""SELECT {", ".join(users.COLUMNS)},
    (SELECT name FROM thread_owners JOIN users AS owners ON owners.id = user_id WHERE thread = ?),
    threads.id, threads.revision, {messages.COLUMNS}
    FROM (SELECT 1) AS one LEFT JOIN users ON users.name = ?
    LEFT JOIN threads ON threads.name = ? AND threads.user_id = users.id
    LEFT JOIN messages ON messages.user_id = users.id AND messages.seq = threads.head"""


def state(session: Session, user: str, name: str) -> ThreadState:
    [row] = session.run(_STATE, name, user, name)
    of_user, (owner, thread_id, revision, *head) = row[: len(users.COLUMNS)], row[len(users.COLUMNS) :]
    return ThreadState(
        None if of_user[0] is None else User(*of_user),
        owner,
        None if thread_id is None else ThreadRow(thread_id, revision),
        None if head[0] is None else messages.from_row(tuple(head)),
    )


def find(session: Session, user_id: int, name: str) -> ThreadRow | None:
    rows = session.run("SELECT id, revision FROM threads WHERE name = ? AND user_id = ?", name, user_id)
    return ThreadRow(*rows[0]) if rows else None


def create(session: Session, user_id: int, name: str) -> int:
    sql = "INSERT INTO threads (revision, name, user_id) VALUES (0, ?, ?) RETURNING id"
    return int(session.run(sql, name, user_id)[0][0])


def find_or_create(session: Session, user_id: int, name: str) -> int:
    return row.id if (row := find(session, user_id, name)) else create(session, user_id, name)


def note_change(session: Session, thread_id: int) -> int:
    """Make the last message of the path the head. The new revision is random, so a thread made again repeats none."""
    revision = secrets.randbits(52)
    last = "SELECT seq FROM messages WHERE thread_id = ? AND aside = 0 ORDER BY position DESC, seq DESC LIMIT 1"
    session.run(f"UPDATE threads SET revision = ?, head = ({last}) WHERE id = ?", revision, thread_id, thread_id)
    return revision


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


def rename(session: Session, thread_id: int, title: str | None) -> None:
    session.run("UPDATE threads SET title = ?, renames = renames + 1 WHERE id = ?", title, thread_id)


def renames(session: Session, user_id: int) -> dict[str, int]:
    return dict(session.run("SELECT name, renames FROM threads WHERE user_id = ? AND renames > 0", user_id))


def import_title(session: Session, user_id: int, name: str, title: str, renames: int) -> None:
    """A title that the user gave here stays, unless they have changed it more often where the export is from."""
    sql = "UPDATE threads SET title = ?, renames = ? WHERE name = ? AND user_id = ? AND (renames = 0 OR renames < ?)"
    session.run(sql, title, renames, name, user_id, renames)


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


def claim(session: Session, user: str, name: str) -> None:
    sql = "INSERT INTO thread_owners (thread, user_id) SELECT ?, id FROM users WHERE name = ? ON CONFLICT DO NOTHING"
    session.run(sql, name, user)


def share_owner(session: Session, source: str, target: str) -> None:
    sql = "INSERT INTO thread_owners (thread, user_id) SELECT ?, user_id FROM thread_owners WHERE thread = ?"
    session.run(f"{sql} ON CONFLICT DO NOTHING", target, source)


def owned(session: Session, user_id: int) -> set[str]:
    return {name for (name,) in session.run("SELECT thread FROM thread_owners WHERE user_id = ?", user_id)}


def release(session: Session, user_id: int, names: Collection[str]) -> None:
    run_for_each(session, "DELETE FROM thread_owners WHERE user_id = ? AND thread IN ({})", user_id, values=names)
