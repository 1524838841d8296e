"""Whose thread it is. The first to come owns it."""

from threadkeep.errors import InputError
from threadkeep.memory.api import Memory
from threadkeep.memory.inputs import OWN_USER
from threadkeep.storage import threads, users


def owner(memory: Memory, thread: str) -> str | None:
    with memory._archive.database.read() as session:
        return threads.owner(session, thread)


def admit(memory: Memory, thread: str, user: str | None, claim: bool = True, saved_for: str | None = None) -> str:
    """The user whose memory a turn on this thread works with. `saved_for` is the user that its checkpoint names."""
    database = memory._archive.database
    with database.read() as session:
        claimed = threads.owner(session, thread)
        holders = [claimed] if claimed else [saved_for] if saved_for else threads.users_with(session, thread)
    if user is None:  # a copy of a thread with no user has its original's
        user = holders[0] if holders and holders[0].startswith(OWN_USER) else OWN_USER + thread
    if claimed is None and claim and (user in holders or not holders):
        with database.write() as session:
            threads.claim(session, users.lock_or_create(database, session, user).id, thread)
            holders = [threads.owner(session, thread) or user]
    if holders and user not in holders:
        raise InputError(f'The thread "{thread}" belongs to another user. Give its user\'s ID, or begin a new thread.')
    return user
