"""The vectors of messages, one byte a component."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from threadkeep.storage.database import Database, Session
from threadkeep.storage.users import User


def insert(database: Database, session: Session, user_id: int, seqs: Sequence[int], vectors: NDArray[np.int8]) -> None:
    """A message that was erased while its vector was being made gets none."""
    session.run_many(
        f"""INSERT INTO vectors (user_id, seq, vector) SELECT user_id, seq, {database.vector_parameter}
            FROM messages WHERE user_id = ? AND seq = ? ON CONFLICT DO NOTHING""",
        ((database.pack_vector(vector), user_id, seq) for seq, vector in zip(seqs, vectors, strict=True)),
    )


def between(
    database: Database, session: Session, user: User, seq: int, count: int
) -> tuple[Sequence[int], NDArray[np.int8]] | None:
    """The next vectors after `seq`. None are read if another process has changed the model since `user` was."""
    rows = session.run(
        f"""SELECT seq, {database.vector_bytes} FROM vectors WHERE user_id = ? AND seq > ? AND seq <= ?
            AND (SELECT embedder_probe FROM users WHERE id = ?) = ? ORDER BY seq LIMIT ?""",
        *(user.id, seq, user.embedded_seq, user.id, user.embedder_probe, count),
    )
    return ([row[0] for row in rows], database.unpack_vectors([row[1] for row in rows])) if rows else None


def delete(session: Session, user_id: int, seq: int) -> None:
    session.run("DELETE FROM vectors WHERE user_id = ? AND seq = ?", user_id, seq)


def delete_all(session: Session, user_id: int) -> None:
    session.run("DELETE FROM vectors WHERE user_id = ?", user_id)
