"""Erasing messages, with all that came from them."""

from collections.abc import Collection, Sequence

from threadkeep.memory.archive import Archive
from threadkeep.memory.facts import preferences
from threadkeep.memory.forgetting.planning import Plan, Target, plan
from threadkeep.memory.inputs import now
from threadkeep.records import Erasure, Message
from threadkeep.storage import branches, checkpoints, forgotten, messages, statements, threads, upkeep, users
from threadkeep.storage.database import Session
from threadkeep.storage.forgotten import Kind
from threadkeep.storage.moments import moment_of
from threadkeep.storage.users import User
from threadkeep.transfer import time_mark


def forget(archive: Archive, name: str, target: Target) -> Erasure:
    database, erasure = archive.database, Erasure()
    with database.write() as session:
        if user := users.lock(database, session, name):
            planned = plan(archive, user, target)
            erasure = planned.erasure
            if planned.is_everything:
                _erase_user(archive, session, user)
            else:
                _erase(archive, session, user, target, planned)
    upkeep.finish_wipe(database)
    return erasure


def _erase_user(archive: Archive, session: Session, user: User) -> None:
    """The user starts afresh, so an import is taken again. A client's copy of a thread is not."""
    owned = threads.owned(session, user.id)
    forgotten.clear(session, user.name, but=Kind.PART_OF_THREAD)
    forgotten.mark(session, user.name, Kind.PART_OF_THREAD, owned, moment_of(now()))
    checkpoints.delete_threads(archive.database, session, owned)
    users.delete(session, user.id)
    upkeep.note_erasure(session)


def _erase(archive: Archive, session: Session, user: User, target: Target, planned: Plan) -> None:
    database, owned = archive.database, threads.owned(session, user.id)
    gone = [*planned.erasure.messages, *planned.erasure.replies]
    losing = {message.thread for message in gone}
    # A window comes back from the archive, so a thread's checkpoints can simply go.
    touched = owned & (losing | set(() if target.where else target.threads))
    if not (gone or touched or planned.shortened):
        return
    touched |= checkpoints.threads_holding(database, session, owned - touched, planned.marks)
    checkpoints.delete_threads(database, session, touched)
    _keep_branches_attached(session, user, gone)
    _shorten_lists(session, user, planned)
    archive.remove(session, user, gone)
    emptied = {thread for thread in target.threads if threads.find(session, user.id, thread) is None}
    threads.release(session, user.id, emptied)
    for thread, title in threads.titles(session, user.id).items():
        if thread in losing and planned.traces and planned.traces.shares_a_key(title):
            threads.set_title(session, user.id, thread, None)
    _leave_marks(session, user, gone, emptied & losing)
    users.note_erasure(session, user.id)
    upkeep.note_erasure(session)


def _keep_branches_attached(session: Session, user: User, gone: Sequence[Message]) -> None:
    """A branch that was set aside after a message that goes now follows the message before that."""
    for name in {message.thread for message in gone}:
        if not ((thread := threads.find(session, user.id, name)) and messages.set_aside_in(session, thread.id)):
            continue
        for message in sorted((m for m in gone if m.thread == name), key=lambda m: (m.position, m.seq), reverse=True):
            before = None if message.aside else next(iter(messages.preceding(session, thread.id, message, 1)), None)
            branches.adopt(session, thread.id, message.id, before.id if before else message.parent)


def _shorten_lists(session: Session, user: User, planned: Plan) -> None:
    for old in messages.by_id(session, user.id, planned.shortened).values():
        lost = planned.shortened[old.id]
        left = [topic for topic in old.details["value"] if topic not in lost]
        new = preferences.setting_as_given(old.details["key"], left, old.id, old.at, old.details.get("imported", False))
        messages.set_text(session, user.id, old.seq, new.text)
        messages.set_details(session, user.id, old.seq, new.details)
        statements.delete_values(session, user.id, old.seq, lost)


def _leave_marks(session: Session, user: User, gone: Collection[Message], emptied: Collection[str]) -> None:
    """So that neither an old export nor a client's copy of a thread brings it back."""
    moment = moment_of(now())
    forgotten.mark(session, user.name, Kind.MESSAGE, (name for m in gone for name in (m.id, time_mark(m))), moment)
    forgotten.mark(session, user.name, Kind.THREAD, emptied, moment)
    forgotten.mark(session, user.name, Kind.PART_OF_THREAD, {message.thread for message in gone}, moment)
