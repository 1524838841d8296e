"""Looking through one user's archive: a thread a page at a time, single messages, documents and speakers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from threadkeep.memory import documents
from threadkeep.memory.api import Memory
from threadkeep.memory.archive import Archive
from threadkeep.records import Message
from threadkeep.storage import messages, threads
from threadkeep.storage.users import User

Side = Literal["before", "after", "around"]


@dataclass(frozen=True)
class Page:
    messages: list[Message]  # oldest first
    earlier: bool  # whether the thread has more on that side
    later: bool


@dataclass(frozen=True)
class Browser:
    memory: Memory
    name: str

    def page(self, thread: str, side: Side, mark_id: str | None, count: int) -> Page | None:
        user = self.memory._user(self.name)
        return _page(self.memory._archive, user, thread, side, mark_id, count) if user else None

    def messages(self, ids: Sequence[str]) -> list[Message]:
        """Those that still exist, in the order given."""
        user = self.memory._user(self.name)
        found = self.memory._archive.by_id(user, ids) if user else {}
        return [found[each] for each in ids if each in found]

    def dialogue_before(self, question: Message, count: int) -> list[Message]:
        user = self.memory._user(self.name)
        with self.memory._archive.database.read() as session:
            found = threads.find(session, user.id, question.thread) if user else None
            return messages.dialogue(session, found.id, count, question) if found else []

    def documents(self) -> dict[str, str]:
        """Each document's source, by its thread."""
        user = self.memory._user(self.name)
        return documents.listed(self.memory._archive, user) if user else {}

    def speakers(self) -> list[str]:
        user = self.memory._user(self.name)
        with self.memory._archive.database.read() as session:
            return messages.speakers(session, user.id) if user else []


def _page(archive: Archive, user: User, thread: str, side: Side, mark_id: str | None, count: int) -> Page | None:
    """With no mark, "after" is the thread's beginning and the others its end. None if the thread or mark is gone."""
    with archive.database.read() as session:
        if (found := threads.find(session, user.id, thread)) is None:
            return None
        if mark_id is None and side == "after":
            newer = messages.following(session, found.id, None, count + 1)
            return Page(newer[:count], False, len(newer) > count)
        if mark_id is None:
            older = messages.in_thread(session, found.id, count + 1)
            return Page(older[-count:], len(older) > count, False)
        mark = messages.by_id(session, user.id, [mark_id]).get(mark_id)
        if mark is None or mark.thread != thread or mark.aside:
            return None
        back = {"before": count, "around": count // 2, "after": 0}[side]
        middle = [mark] if side == "around" else []
        ahead = count - back - len(middle)
        older = messages.preceding(session, found.id, mark, back + 1)
        newer = messages.following(session, found.id, mark, ahead + 1)
    return Page(
        [*older[max(0, len(older) - back) :], *middle, *newer[:ahead]],
        earlier=side == "after" or len(older) > back,
        later=side == "before" or len(newer) > ahead,
    )
