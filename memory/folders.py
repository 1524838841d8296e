"""What keeping a folder in step needs of the stored documents."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from threadkeep.memory.api import Memory, wipe
from threadkeep.memory.archive import documents
from threadkeep.memory.forgetting import erasing, planning
from threadkeep.records import Document
from threadkeep.storage import messages, sources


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
    paths = documents.listed(archive, user).items()
    return {source: Stored(digests.get(thread), counts[thread]) for thread, source in paths}


def move(memory: Memory, name: str, source: str, document: Document) -> int:
    """Learn a document in place of the one at `source`, which has the same text, with what came from that."""
    count, archive, old = memory.learn(name, document), memory._archive, documents.thread_of(source)
    with archive.locked(name) as (session, user):
        passages, moved = archive.history(user, old), archive.history(user, documents.thread_of(document.source))
        same = {was.seq: now for was, now in zip(passages, moved, strict=False) if was.text == now.text}
        archive.redirect_sources(session, user, same)
        for summary in messages.by_seq(
            session, user.id, sources.caches_of(session, user.id, [m.seq for m in moved])
        ).values():
            details = summary.details | {"summarizes": moved[0].thread, "document": document.name}
            messages.set_details(session, user.id, summary.seq, details)
        archive.remove(session, user, passages)
    return count


def forget(memory: Memory, name: str, paths: Iterable[str]) -> None:
    """All in one erasure, as each writes a SQLite file anew."""
    erasing.forget(memory._archive, name, planning.Target(threads=set(map(documents.thread_of, paths))))
    wipe(memory)
