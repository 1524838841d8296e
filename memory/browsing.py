"""Looking through one user's archive: a thread a page at a time, versions, titles, documents and speakers."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Literal

from threadkeep.errors import InputError
from threadkeep.memory.api import Memory
from threadkeep.memory.archive import documents, versions
from threadkeep.memory.archive.versions import Versions
from threadkeep.records import Message, Source
from threadkeep.storage import jobs, messages, sources, threads, users
from threadkeep.storage.database import Session

if TYPE_CHECKING:
    from threadkeep.models.chat.model import Chat

Side = Literal["before", "after", "around"]


@dataclass(frozen=True)
class Page:
    messages: list[Message]  # oldest first
    earlier: bool  # whether the thread has more on that side
    later: bool
    versions: dict[str, Versions] = field(default_factory=dict)


@dataclass(frozen=True)
class Browser:
    memory: Memory
    name: str

    def page(self, thread: str, side: Side, mark_id: str | None, count: int) -> Page | None:
        """None if the thread or the mark is gone."""
        user = self.memory._user(self.name)
        with self.memory._archive.database.read() as session:
            if not (user and (found := threads.find(session, user.id, thread))):
                return None
            mark = None if mark_id is None else messages.by_id(session, user.id, [mark_id]).get(mark_id)
            if mark_id is not None and (mark is None or mark.thread != thread or mark.aside):
                return None
            page = _page(session, found.id, side, mark, count)
            return replace(page, versions=versions.along(session, found.id, page.messages, not page.later))

    def messages(self, ids: Sequence[str]) -> list[Message]:
        """Those that still exist, in the order given."""
        user = self.memory._user(self.name)
        found = self.memory._archive.by_id(user, ids) if user else {}
        return [found[each] for each in ids if each in found]

    def leading_to(self, message: Message, count: int) -> list[Message]:
        """The messages before it on its own branch, oldest first."""
        user = self.memory._user(self.name)
        with self.memory._archive.database.read() as session:
            if not (user and (found := threads.find(session, user.id, message.thread))):
                return []
            return versions.leading_to(session, user, found.id, message, count)[-count:]

    def sources_of(self, derived: Message) -> list[tuple[Source, Message | None]]:
        """Each with the message as it read then, or with None if that is gone."""
        if (user := self.memory._user(self.name)) is None:
            return []
        with self.memory._archive.database.read() as session:
            own = sources.of(session, user.id, [derived.seq]).get(derived.seq, [])
            stored = messages.by_seq(session, user.id, (source.seq for source in own))
        return [(source, stored.get(source.seq)) for source in own]

    def choose_version(self, thread: str, message_id: str) -> str | None:
        """Returns the ID that it has as the current one, or None if the thread has no such message."""
        database = self.memory._archive.database
        with database.write() as session:
            if not (user := users.lock(database, session, self.name)):
                return None
            found = threads.find(session, user.id, thread)
            version = messages.by_id(session, user.id, [message_id]).get(message_id)
            if not (found and version and version.thread == thread):
                return None
            return (
                versions.choose(self.memory._archive, session, user, found.id, version) if version.aside else version.id
            )

    def rename(self, thread: str, title: str | None) -> None:
        """With None, the thread is called by its first words again."""
        database = self.memory._archive.database
        with database.write() as session:
            user = users.lock(database, session, self.name)
            if not (user and (row := threads.find(session, user.id, thread))):
                raise InputError("There is no such thread to rename. It may have been forgotten.")
            threads.rename(session, row.id, title)

    def unread(self) -> int:
        """How many messages wait for the profile's model. 0 if that is turned off."""
        if not (self.memory._profiles.is_on and (user := self.memory._user(self.name))):
            return 0
        with self.memory._archive.database.read() as session:
            return jobs.progress(session, user.id).waiting

    def catch_up(self, chat: "Chat | None") -> None:
        if (chat := self.memory._chat or chat) and (user := self.memory._user(self.name)):
            self.memory._profiles.catch_up(user.name, chat)

    def searches_by_meaning(self, language: str) -> bool:
        embedder = self.memory._recaller.embedder
        return embedder is not None and embedder.problem is None and embedder.reads(language)

    def documents(self) -> dict[str, str]:
        """Each document's source, by its thread."""
        user = self.memory._user(self.name)
        return documents.listed(self.memory._archive, user) if user else {}

    def speakers(self) -> list[str]:
        user = self.memory._user(self.name)
        with self.memory._archive.database.read() as session:
            return messages.speakers(session, user.id) if user else []


def _page(session: Session, thread_id: int, side: Side, mark: Message | None, count: int) -> Page:
    """With no mark, "after" is the thread's beginning and the others its end."""
    if mark is None and side == "after":
        newer = messages.following(session, thread_id, None, count + 1)
        return Page(newer[:count], False, len(newer) > count)
    if mark is None:
        older = messages.in_thread(session, thread_id, count + 1)
        return Page(older[-count:], len(older) > count, False)
    back = {"before": count, "around": count // 2, "after": 0}[side]
    middle = [mark] if side == "around" else []
    ahead = count - back - len(middle)
    older = messages.preceding(session, thread_id, mark, back + 1)
    newer = messages.following(session, thread_id, mark, ahead + 1)
    return Page(
        [*older[max(0, len(older) - back) :], *middle, *newer[:ahead]],
        earlier=side == "after" or len(older) > back,
        later=side == "before" or len(newer) > ahead,
    )
