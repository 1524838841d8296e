"""What lets an index in a process keep up without starting anew: a log of changes, and saved parts of the index."""

from collections.abc import Collection

from threadkeep.storage.database import Session, run_for_each

SEGMENT = 1_024  # messages, by their numbers: segment 0 has 1 to 1,024
_MOST_LOGGED = 2_000  # messages in one change
_CHANGES_KEPT = 200


def note(session: Session, user_id: int, seqs: Collection[int] | None = None) -> None:
    """These messages have gone, were set aside or have other metadata. With None, anything may have changed."""
    [(number,)] = session.run("UPDATE users SET rewrites = rewrites + 1 WHERE id = ? RETURNING rewrites", user_id)
    session.run("DELETE FROM changes WHERE user_id = ? AND number <= ?", user_id, number - _CHANGES_KEPT)
    if seqs is None:
        session.run("DELETE FROM segments WHERE user_id = ?", user_id)
        return
    stale = {(seq - 1) // SEGMENT for seq in seqs}
    run_for_each(session, "DELETE FROM segments WHERE user_id = ? AND number IN ({})", user_id, values=stale)
    if len(seqs) <= _MOST_LOGGED:
        listed = " ".join(map(str, seqs))
        session.run("INSERT INTO changes (user_id, number, seqs) VALUES (?, ?, ?)", user_id, number, listed)


def between(session: Session, user_id: int, known: int, current: int) -> set[int] | None:
    """The messages that changed after the change `known`. None if the log cannot tell."""
    sql = "SELECT seqs FROM changes WHERE user_id = ? AND number > ? AND number <= ?"
    rows = session.run(sql, user_id, known, current)
    return {int(seq) for (listed,) in rows for seq in listed.split()} if len(rows) == current - known else None


def segment(session: Session, user_id: int, number: int, layout: int) -> bytes | None:
    sql = "SELECT data FROM segments WHERE user_id = ? AND number = ? AND layout = ?"
    return next((bytes(data) for (data,) in session.run(sql, user_id, number, layout)), None)


def saved_segments(session: Session, user_id: int, layout: int) -> set[int]:
    sql = "SELECT number FROM segments WHERE user_id = ? AND layout = ?"
    return {number for (number,) in session.run(sql, user_id, layout)}


def save_segment(session: Session, user_id: int, number: int, layout: int, data: bytes) -> None:
    session.run(
        """INSERT INTO segments (user_id, number, layout, data) VALUES (?, ?, ?, ?)
           ON CONFLICT (user_id, number) DO UPDATE SET layout = excluded.layout, data = excluded.data""",
        *(user_id, number, layout, data),
    )
