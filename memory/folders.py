"""What keeping a folder in step needs of the stored documents."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from threadkeep.memory import documents
from threadkeep.memory.api import Memory
from threadkeep.memory.forgetting import erasing, planning
from threadkeep.records import Document
from threadkeep.storage import messages, users


class Stored(NamedTuple):
    digest: str | None
    passages: int


def stored(memory: Memory, name: str) -> dict[str, Stored]:
    """The user's documents, by source."""
    archive = memory._archive
    if (user := archive.user(name)) is None:
        return {}
    with archive.database.read() as session:
        passages = messages.with_roles(session, user.id, ["document"])
    digests, counts = {m.thread: m.details.get("digest") for m in passages}, Counter(m.thread for m in passages)
    sources = documents.listed(archive, user).items()
    return {source: Stored(digests.get(thread), counts[thread]) for thread, source in sources}


def move(memory: Memory, name: str, source: str, document: Document) -> int:
    """Learn a document in place of the one at `source`, which has the same text, and keep that one's summary."""
    count, archive, old = memory.learn(name, document), memory._archive, documents.thread_of(source)
    with archive.database.write() as session:
        user = users.lock_or_create(archive.database, session, name)
        kept = [m for m in messages.with_roles(session, user.id, ["summary"]) if m.details.get("summarizes") == old]
        if passages := archive.history(user, old):
            documents.remove_version(archive, session, user, passages)
            new = documents.thread_of(document.source)
            moved = [replace(m, details=m.details | {"summarizes": new, "document": document.name}) for m in kept]
            archive.append(session, name, moved)
    return count


def forget(memory: Memory, name: str, sources: Iterable[str]) -> None:
    """All in one erasure, as each writes a SQLite file anew."""
    erasing.forget(memory._archive, name, planning.Target(threads=set(map(documents.thread_of, sources))))
