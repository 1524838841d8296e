"""A memory as a server of many users needs it."""

from collections.abc import Iterator
from datetime import datetime
from typing import TYPE_CHECKING, Any

from threadkeep.errors import InputError
from threadkeep.memory.api import Memory, _filters, _user_id
from threadkeep.memory.archive.inputs import OWN_USER
from threadkeep.memory.archive.tree import SAID
from threadkeep.records import Message, UserInfo
from threadkeep.storage import messages, threads, upkeep, users
from threadkeep.storage.moments import moment_of
from threadkeep.storage.users import User

if TYPE_CHECKING:
    from threadkeep.models.chat.model import Chat

Place = tuple[int, int]  # a message's position and number
_START: Place = -(2**62), 0


class ServerMemory(Memory):
    """Another view of an open memory, which its owner closes.

    It never takes a user's ID for a thread's, and forgetting leaves SQLite's rewrite to `finish_wipe`.
    """

    def __init__(self, memory: Memory, chat: "Chat | None" = None) -> None:
        vars(self).update(vars(memory), _chat=chat, _wipes_at_once=False)

    def close(self) -> None:
        pass

    def users_after(self, name: str, count: int) -> list[UserInfo]:
        """Without the threads that are their own users."""
        listed: list[UserInfo] = []
        with self._archive.database.read() as session:
            while len(listed) < count and (page := users.listed(session, name, count)):
                listed += [user for user in page if not user.id.startswith(OWN_USER)]
                name = page[-1].id
        return listed[:count]

    def only_user(self, name: str) -> list[UserInfo]:
        with self._archive.database.read() as session:
            return users.named(session, name)

    def history_after(self, user: str, place: Place | None, count: int, **filters: Any) -> list[Message]:
        """A page of `history`, which reads no more than it must."""
        wanted, listed, place = _filters(**filters), list[Message](), place or _START
        with self._archive.database.read() as session:
            if (found := self._user(user)) is None:
                return []
            row = threads.find(session, found.id, wanted.thread) if wanted.thread else None
            while (row or not wanted.thread) and len(listed) < count:
                page = messages.page_after(session, found.id, row.id if row else None, SAID, place, max(count, 200))
                if not page:
                    break
                listed += filter(wanted.allows, page)
                place = page[-1].position, page[-1].seq
        return listed[:count]

    def expire(self, before: datetime) -> Iterator[str]:
        """Forget what is older, a user at a time. Yields each name, so that the caller can stop."""
        with self._archive.database.read() as session:
            names = users.holding_older(session, moment_of(before))
        for name in names:
            self.forget(name, before=before)
            yield name

    def finish_wipe(self) -> None:
        upkeep.finish_wipe(self._archive.database)

    def resume_jobs(self) -> None:
        """Those that an earlier process left waiting."""
        self._keep_profile("")

    def _user(self, user: str) -> User | None:
        return self._archive.user(_user_id(user))

    def _keep_profile(self, name: str) -> None:
        """Unlike a script, a server leaves waiting jobs to its next start."""
        if self._chat:
            self._profiles.work_with(self._chat)


def checked_user(given: object) -> str:
    if (name := _user_id(given)).startswith(OWN_USER):
        raise InputError(f'A user\'s ID cannot begin with "{OWN_USER}", which marks a thread that has no user.')
    return name
