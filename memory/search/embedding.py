"""Giving messages their vectors. It happens outside the transaction that stored them, and can always resume."""

from collections.abc import Callable, Collection

from threadkeep.models.embedding.embedder import Embedder
from threadkeep.storage import changes, messages, users, vectors
from threadkeep.storage.database import Database
from threadkeep.storage.users import User

BATCH = 512
Progress = Callable[[int, int], None]  # done, and in all


def is_filled(embedder: Embedder, user: User) -> bool:
    return user.embedded_seq == user.last_seq and embedder.made(user.embedder, user.embedder_probe)


def fill(
    database: Database,
    embedder: Embedder,
    user: User,
    most: int | None = None,
    unneeded: Collection[str] = (),
    progress: Progress | None = None,
) -> User | None:
    """Embed up to `most` of the messages that wait, unless all that wait are `unneeded`. Returns the user as now."""
    current = user if embedder.made(user.embedder, user.embedder_probe) else start_anew(database, embedder, user.name)
    left = user.last_seq if most is None else most
    first = current.embedded_seq if current else 0
    while current and left > 0 and current.embedded_seq < user.last_seq:
        size = min(left, BATCH)
        with database.read() as session:
            waiting = messages.texts_to_embed(session, current.id, current.embedded_seq, user.last_seq, size)
        if unneeded and len(waiting) < size and all(message_id in unneeded for _, message_id, _ in waiting):
            break
        made = embedder.documents([text for _, _, text in waiting]) if waiting else None
        reached = waiting[-1][0] if len(waiting) == size else user.last_seq
        with database.write(flush=False) as session:
            before, current = current, users.lock(database, session, user.name)
            if current is None or current.id != user.id or not embedder.made(current.embedder, current.embedder_probe):
                return current
            if before.embedded_seq <= current.embedded_seq < reached:  # else another process has been here
                if made is not None:
                    vectors.insert(database, session, current.id, [seq for seq, _, _ in waiting], made)
                users.update(session, current.id, embedded_seq=reached)
                current = users.find(session, user.name)
        left -= size
        if progress:
            progress(reached - first, user.last_seq - first)
    return current


def start_anew(database: Database, embedder: Embedder, name: str) -> User | None:
    """Vectors of two models cannot be compared, so a change of model drops the old ones."""
    with database.write() as session:
        user = users.lock(database, session, name)
        if user and not embedder.made(user.embedder, user.embedder_probe):
            users.update(session, user.id, embedder=embedder.name, embedder_probe=embedder.probe)
            if user.embedder is not None:
                drop_vectors(database, user)
        return users.find(session, name)


def drop_vectors(database: Database, user: User) -> None:
    with database.write() as session:
        vectors.delete_all(session, user.id)
        users.update(session, user.id, embedded_seq=0)
        changes.note(session, user.id)
