"""Whose thread it is, in a graph. The first to come owns it."""

from threadkeep.errors import InputError
from threadkeep.memory.archive.inputs import OWN_USER
from threadkeep.storage import threads, users
from threadkeep.storage.database import Database
from threadkeep.storage.threads import ThreadState


def admit(
    database: Database, thread: str, user: str | None, state: ThreadState, saved_for: str | None, claim: bool
) -> tuple[str, ThreadState]:
    """The user whose memory a turn works with. `state` was read for `user`; a checkpoint names `saved_for`."""
    holders = [state.owner] if state.owner else [saved_for] if saved_for else []
    if not holders and state.row is None:
        with database.read() as session:
            holders = threads.users_with(session, thread)
    name = user or (holders[0] if holders and holders[0].startswith(OWN_USER) else OWN_USER + thread)
    if state.owner is None and claim and (name in holders or not holders):
        with database.write(flush=False) as session:  # the turn's commit flushes it
            users.create(session, name)
            threads.claim(session, name, thread)
            state = threads.state(session, name, thread)
        holders = [state.owner or name]
    elif state.user is None or state.user.name != name:  # a copy of a thread with no user has its original's
        with database.read() as session:
            state = threads.state(session, name, thread)
    if holders and name not in holders:
        raise InputError(f'The thread "{thread}" belongs to another user. Give its user\'s ID, or begin a new thread.')
    return name, state
