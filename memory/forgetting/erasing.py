"""Erasing messages, with all that came from them."""

from collections.abc import Collection
from dataclasses import dataclass

from threadkeep.memory import documents
from threadkeep.memory.archive import Archive
from threadkeep.memory.forgetting.derived_replies import Traces, repeating
from threadkeep.memory.inputs import now
from threadkeep.records import Erasure, Fact, Message
from threadkeep.storage import checkpoints, forgotten, messages, threads, upkeep, users
from threadkeep.storage.database import Session
from threadkeep.storage.forgotten import Kind
from threadkeep.storage.moments import moment_of
from threadkeep.storage.users import User


@dataclass(frozen=True)
class Target:
    ids: Collection[str] = ()
    facts: Collection[str] = ()
    threads: Collection[str] = ()
    everything: bool = False


def preview(archive: Archive, user: User, target: Target) -> Erasure:
    return _plan(archive, user, target)[0]


def forget(archive: Archive, name: str, target: Target) -> Erasure:
    database = archive.database
    with database.write() as session:
        if (user := users.lock(database, session, name)) is None:
            erasure = Erasure()
        else:
            erasure, traces = _plan(archive, user, target)
            _erase(archive, session, user, target, erasure, traces)
    upkeep.finish_wipe(database)
    return erasure


def _plan(archive: Archive, user: User, target: Target) -> tuple[Erasure, Traces | None]:
    known = archive.knowledge(user).ever
    stored = [message for page in messages.pages(archive.database, user.id) for message in page]
    stored.sort(key=lambda message: message.at)
    if target.everything:
        return Erasure(tuple(stored), facts=tuple(known)), None
    # A fact goes with the messages that state it, or its words would stay and a rebuild would bring it back.
    ids = {*target.ids, *(source for fact in known if fact.id in target.facts for source in fact.sources)}
    named = [message for message in stored if message.id in ids or message.thread in target.threads]
    if not named:
        return Erasure(), None
    ids = {message.id for message in named}
    facts = [fact for fact in known if ids.issuperset(fact.sources)]
    traces = Traces(named, facts, (message for message in stored if message.id not in ids))
    replies = repeating(stored, ids | _earlier_passages(stored, target), facts, traces)
    return Erasure(tuple(named), tuple(replies), tuple(facts)), traces


def _earlier_passages(stored: Collection[Message], target: Target) -> set[str]:
    """The IDs that replies cite from any version of a document that goes. Each begins with the document's thread."""
    cited = (
        cited_id
        for message in stored
        for cited_id in (*message.details.get("quotes", ()), *message.details.get("why", {}).get("recalled", ()))
    )
    return {cited_id for cited_id in cited if cited_id.startswith(_documents(target))}


def _documents(target: Target) -> tuple[str, ...]:
    return tuple(thread for thread in target.threads if documents.is_document(thread))


def _erase(
    archive: Archive, session: Session, user: User, target: Target, erasure: Erasure, traces: Traces | None
) -> None:
    database, owned = archive.database, threads.owned(session, user.id)
    gone, named = [*erasure.messages, *erasure.replies], owned.intersection(target.threads)
    _leave_marks(session, user, target, gone, owned)
    if target.everything:
        checkpoints.delete_threads(database, session, owned)
        users.delete(session, user.id)
    elif gone or named:
        # A window comes back from the archive, so a thread's checkpoints can simply go.
        touched = named | owned.intersection(message.thread for message in gone)
        marks = [*_documents(target), *_marks(gone, archive.knowledge(user).ever)]
        touched |= checkpoints.threads_holding(database, session, owned - touched, marks)
        checkpoints.delete_threads(database, session, touched)
        archive.remove(session, user, gone)
        threads.release(session, user.id, named)
        losing = {message.thread for message in gone}
        for thread, title in threads.titles(session, user.id).items():
            if thread in losing and traces and traces.echoed_in(title):
                threads.set_title(session, user.id, thread, None)
        users.note_erasure(session, user.id)
    else:
        return
    upkeep.note_erasure(session)


def _leave_marks(session: Session, user: User, target: Target, gone: Collection[Message], owned: set[str]) -> None:
    """So that neither an old export nor a client's copy of a thread brings it back. After everything, an export may."""
    moment, losing = moment_of(now()), {message.thread for message in gone}
    if target.everything:
        forgotten.clear(session, user.name)
    else:
        forgotten.mark(session, user.name, Kind.MESSAGE, (message.id for message in gone), moment)
        forgotten.mark(session, user.name, Kind.THREAD, losing.intersection(target.threads), moment)
    forgotten.mark(session, user.name, Kind.PART_OF_THREAD, owned if target.everything else losing, moment)


def _marks(gone: Collection[Message], known: Collection[Fact]) -> list[str]:
    """A checkpoint that holds the text of a message or a fact also holds its ID."""
    ids = {message.id for message in gone}
    return [*ids, *(fact.id for fact in known if not ids.isdisjoint(fact.sources))]
