"""Erasing messages, with all that came from them."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from threadkeep.memory.archive import marks
from threadkeep.memory.archive.inputs import now
from threadkeep.memory.facts import preferences
from threadkeep.memory.facts.archive import Archive
from threadkeep.memory.forgetting.derived import Loss
from threadkeep.memory.forgetting.planning import Plan, Target, plan
from threadkeep.records import Erasure, Message
from threadkeep.storage import checkpoints, forgotten, messages, statements, threads, upkeep, users, vectors
from threadkeep.storage.database import Session
from threadkeep.storage.forgotten import Kind, Mark
from threadkeep.storage.messages import Derived, Trait
from threadkeep.storage.moments import moment_of
from threadkeep.storage.users import User
from threadkeep.transfer import time_mark


def forget(archive: Archive, name: str, target: Target) -> Erasure:
    """It is planned before the lock is taken, and again only if the user's archive has changed meanwhile."""
    database = archive.database
    with database.read() as session:
        if (seen := users.find(session, name)) is None:
            return Erasure()
        planned = plan(archive, session, seen, target)
        copies = _threads_with_copies(archive, session, seen, planned)
    with database.write() as session:
        if (user := users.lock(database, session, name)) is None:
            return Erasure()
        if (user.id, user.last_seq, user.rewrites) != (seen.id, seen.last_seq, seen.rewrites):
            planned = plan(archive, session, user, target)
        released = threads.owned(session, user.id) if planned.is_everything else set()
        if planned.is_everything:
            _erase_user(archive, session, user, planned, released)
        else:
            _erase(archive, session, user, target, planned, copies)
    # A run that ended meanwhile did not know of this. One that ends from now on clears its own checkpoints.
    with database.read() as session:
        copies = _threads_with_copies(archive, session, user, planned)
        copies |= checkpoints.threads_holding(database, session, released, [name])
    if copies:
        with database.write() as session:
            checkpoints.delete_threads(database, session, copies)
            upkeep.note_erasure(database, session)
    return planned.erasure


def _threads_with_copies(archive: Archive, session: Session, user: User, planned: Plan) -> set[str]:
    owned = threads.owned(session, user.id) if planned.marks else set()
    return checkpoints.threads_holding(archive.database, session, owned, planned.marks)


def _erase_user(archive: Archive, session: Session, user: User, planned: Plan, owned: set[str]) -> None:
    gone = planned.erasure.messages
    chats = owned | {message.thread for message in gone if "usage" in message.details}  # a client may have a copy
    marks.leave(session, user, [m for m in gone if m.thread in chats], chats, Mark(moment_of(now()), 0))
    forgotten.start_afresh(session, user.name)
    checkpoints.delete_threads(archive.database, session, owned)
    users.delete(session, user.id)
    upkeep.note_erasure(archive.database, session)


def _erase(archive: Archive, session: Session, user: User, target: Target, planned: Plan, copies: set[str]) -> None:
    database, named = archive.database, planned.erasure.messages
    gone = [*named, *(loss.message for loss in planned.losses)]
    losing = {message.thread for message in gone}
    # A window comes back from the archive, so a thread's checkpoints can simply go.
    is_narrowed = target.where or target.before
    touched = copies | (threads.owned(session, user.id) & (losing | set(() if is_narrowed else target.threads)))
    if not (gone or touched or planned.shortened):
        return
    checkpoints.delete_threads(database, session, touched)
    _shorten_lists(session, user, planned)
    kept_in_place = [loss.message for loss in planned.losses if loss.kept and loss.message.aside]
    for loss in (loss for loss in planned.losses if loss.kept):
        _shorten(archive, session, user, loss)
    archive.remove(session, user, [message for message in gone if message not in kept_in_place])
    archive.append(session, user.name, planned.endings)
    emptied = {thread for thread in {*target.threads, *losing} if threads.find(session, user.id, thread) is None}
    threads.release(session, user.id, emptied.intersection(target.threads))
    for thread, title in threads.titles(session, user.id).items():
        if thread in losing and planned.traces and planned.traces.shares_a_key(title):
            threads.set_title(session, user.id, thread, None)
    _leave_marks(session, user, gone, emptied.intersection(target.threads, losing))
    users.note_erasure(session, user.id)
    upkeep.note_erasure(database, session)


def _shorten(archive: Archive, session: Session, user: User, loss: Loss) -> None:
    """What is left of a reply becomes a new version of it, which search takes up like any new message."""
    [old] = messages.by_seq(session, user.id, [loss.message.seq]).values()
    details = old.details | {"shortened": True, "edited": True}
    if old.aside:
        messages.set_text(session, user.id, old.seq, loss.kept)
        messages.set_details(session, user.id, old.seq, details)
        messages.set_derived(session, user.id, [(old.seq, Derived(Trait.SEARCHED.value))])
        vectors.delete(session, user.id, old.seq)
        return
    new = archive.edit(session, user, old, replace(old, text=loss.kept, details=details))
    archive.redirect_sources(session, user, {old.seq: new}, same_text=False)


def _shorten_lists(session: Session, user: User, planned: Plan) -> None:
    for old in messages.by_id(session, user.id, planned.shortened).values():
        lost = planned.shortened[old.id]
        # A blank keeps its place, by which the other topics' statements are named.
        left = ["" if topic in lost else topic for topic in old.details["value"]]
        new = preferences.setting_as_given(old.details["key"], left, old.id, old.at, old.details.get("imported", False))
        messages.set_text(session, user.id, old.seq, new.text)
        messages.set_details(session, user.id, old.seq, old.details | new.details)
        statements.blank_values(session, user.id, old.seq, lost)


def _leave_marks(session: Session, user: User, gone: Sequence[Message], emptied: Collection[str]) -> None:
    """So that neither an old export nor a client's copy of a thread brings it back."""
    [current] = filter(None, [users.find(session, user.name)])
    when = Mark(moment_of(now()), current.last_seq)
    forgotten.mark(session, user.name, Kind.MESSAGE, (name for m in gone for name in (m.id, time_mark(m))), when)
    forgotten.mark(session, user.name, Kind.THREAD, emptied, when)
    marks.leave(session, user, gone, {message.thread for message in gone}, when)
