"""Every message as it was written. A thread is a tree: each message has a parent, and the thread has a head.

An edit, a regenerated reply, a fork and a resent history all move the head and append. What is off the head's path
is `aside`: kept, but absent from history, recall, facts and the profile. Of the versions of a message, the one on
the path has its ID.

Where a method takes a session, the caller has locked the user in it.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import timedelta

from threadkeep.memory.archive.inputs import new_id, now
from threadkeep.memory.archive.placing import placed_by_date
from threadkeep.memory.archive.traits import derive, is_for_profile
from threadkeep.records import Link, Message, Source
from threadkeep.storage import changes, jobs, messages, sources, threads, tree, users
from threadkeep.storage.database import Database, Session
from threadkeep.storage.jobs import Priority
from threadkeep.storage.moments import moment_of
from threadkeep.storage.users import User

SAID = "user", "assistant", "system", "tool"
_LIVE_AGE, _MOST_LIVE = timedelta(hours=1), 50  # older messages, or more at once, are a backlog


class Tree:
    def __init__(self, database: Database) -> None:
        self.database = database

    def user(self, name: str) -> User | None:
        with self.database.read() as session:
            return users.find(session, name)

    def history(self, user: User, thread: str | None, last: int | None = None) -> list[Message]:
        with self.database.read() as session:
            if thread is None:
                return messages.with_roles(session, user.id, SAID, last)
            row = threads.find(session, user.id, thread)
            return messages.in_thread(session, row.id, last) if row else []

    def last_said(self, user: User, count: int) -> list[Message]:
        with self.database.read() as session:
            return messages.with_roles(session, user.id, ("user", "assistant"), count)

    def by_id(self, user: User, ids: Iterable[str]) -> dict[str, Message]:
        with self.database.read() as session:
            return messages.by_id(session, user.id, ids)

    def sources_of(self, user: User, message: Message, link: Link) -> list[Message]:
        """Those that still exist."""
        with self.database.read() as session:
            seqs = [s.seq for s in sources.of(session, user.id, [message.seq]).get(message.seq, ()) if s.link == link]
            stored = messages.by_seq(session, user.id, seqs)
        return [stored[seq] for seq in seqs if seq in stored]

    @contextmanager
    def locked(self, name: str) -> Iterator[tuple[Session, User]]:
        with self.database.write() as session:
            yield session, users.lock_or_create(self.database, session, name)

    def add(self, name: str, given: Sequence[Message]) -> list[Message]:
        """Store those of the messages whose IDs are new, in one transaction, and return them."""
        with self.locked(name) as (session, user):
            taken, new = messages.seqs_of(session, user.id, (message.id for message in given)), dict[str, Message]()
            for message in given:
                if message.id not in taken:
                    new.setdefault(message.id, message)
            return self.append(session, name, list(new.values()))

    def append(self, session: Session, name: str, new: Sequence[Message]) -> list[Message]:
        """Messages of any threads, each after its parent or else by its date. Their IDs are new."""
        user = users.lock_or_create(self.database, session, name)
        names = dict.fromkeys(message.thread for message in new)
        thread_ids = {thread: threads.find_or_create(session, user.id, thread) for thread in names}
        placed, unlinked = placed_by_date(session, user, new, thread_ids)
        stored = self._insert(session, user, thread_ids, placed)
        users.update(session, user.id, last_seq=user.last_seq + len(new))
        for thread, thread_id in thread_ids.items():
            if thread in unlinked:
                tree.link_path(session, user.id, thread_id, unlinked[thread])
            threads.note_change(session, thread_id)
        return stored

    def append_to_head(
        self, session: Session, user: User, thread_id: int, head: Message | None, new: Sequence[Message]
    ) -> tuple[list[Message], int]:
        """A turn's write, in few statements. `user` and `head` are current. Also returns the thread's revision."""
        placed, (parent, position) = [], (head.seq, head.position) if head else (0, moment_of(new[0].at))
        for seq, message in enumerate(new, user.last_seq + 1):
            position = max(position, moment_of(message.at))
            placed.append(replace(message, seq=seq, parent=None, parent_seq=parent, position=position))
            parent = seq
        stored = self._insert(session, user, {new[0].thread: thread_id}, placed)
        users.update(session, user.id, last_seq=user.last_seq + len(new), last_seen=moment_of(new[-1].at))
        return stored, threads.note_change(session, thread_id)

    def insert_after(self, session: Session, user: User, parent: Message, new: Sequence[Message]) -> list[Message]:
        """Within the path: what followed `parent` then follows the new messages."""
        tree.make_room_after(session, threads.find_or_create(session, user.id, parent.thread), parent)
        return self.append(session, user.name, [replace(m, parent=None, position=parent.position) for m in new])

    def move_head(self, session: Session, user: User, thread: str, head: Message | None) -> None:
        """To any message of the thread. None empties the path, for a first message that the caller appends."""
        thread_id, fork = threads.find_or_create(session, user.id, thread), head
        aside = {m.seq: m for m in messages.set_aside_in(session, thread_id)} if head and head.aside else {}
        returning: list[Message] = []
        while fork and aside.pop(fork.seq, None):  # popped, as an import may bring a circle
            returning.insert(0, fork)
            seq = fork.parent_seq
            fork = aside.get(seq) or next((m for m in messages.by_seq(session, user.id, [seq]).values()), None)
        fork = None if fork and fork.aside else fork
        self.set_aside(session, user, thread, tree.seqs_after(session, thread_id, fork))
        if returning:
            self.put_back(session, user, returning, max(returning[0].position, fork.position + 1 if fork else 0))

    def move_to_end(self, session: Session, user: User, moved: Sequence[Message]) -> None:
        """Messages that are aside, after the head."""
        end = tree.end(session, threads.find_or_create(session, user.id, moved[0].thread))
        self.put_back(session, user, moved, end.position + 1 if end else moved[0].position)

    def edit(self, session: Session, user: User, old: Message, new: Message) -> Message:
        """Put another version in the place of one on the path. What follows it stays."""
        thread_id = threads.find_or_create(session, user.id, old.thread)
        self.retire(session, user, old)
        tree.make_room_after(session, thread_id, old)
        self.set_aside(session, user, old.thread, [old.seq])
        kept = sources.of(session, user.id, [old.seq]).get(old.seq, ())
        new = replace(new, id=old.id, parent=None, position=old.position, sources=new.sources or tuple(kept))
        [stored] = self.append(session, user.name, [new])
        tree.set_parents(session, user.id, dict.fromkeys(tree.children_of(session, thread_id, [old.seq]), stored.seq))
        return stored

    def undo_edit(self, session: Session, user: User, current: Message, old: Message) -> None:
        thread_id = threads.find_or_create(session, user.id, old.thread)
        tree.make_room_after(session, thread_id, current)
        self.set_aside(session, user, old.thread, [current.seq])
        self.put_back(session, user, [old], current.position)

    def redirect_sources(
        self, session: Session, user: User, moved: Mapping[int, Message], same_text: bool = True
    ) -> None:
        """What came from the messages with these numbers now comes from those that take their places."""
        derived = sources.of(session, user.id, sources.derived_from(session, user.id, moved))
        for own in derived.values():
            for at, source in enumerate(own):
                if new := moved.get(source.seq):
                    own[at] = Source(source.link, new.id, new.seq, source.note if same_text else None)
        sources.replace(session, user.id, derived)

    def retire(self, session: Session, user: User, message: Message) -> None:
        """Free its ID for another version."""
        tree.set_id(session, user.id, message.seq, new_id(), message.shared_id)

    def set_aside(self, session: Session, user: User, thread: str, seqs: Collection[int]) -> None:
        if seqs:
            tree.set_aside(session, user.id, seqs)
            self._note_change(session, user, [thread], seqs)
            self._drop_caches(session, user, seqs)

    def put_back(self, session: Session, user: User, returning: Sequence[Message], position: int) -> None:
        """On the path, from `position` on. Each takes back its ID, and the profile's model reads it again."""
        thread = returning[0].thread
        tree.put_on_path(session, user.id, (message.seq for message in returning), position)
        tree.link_path(session, user.id, threads.find_or_create(session, user.id, thread), position)
        for message in (message for message in returning if message.version_of):
            holder = messages.by_id(session, user.id, [message.shared_id]).get(message.shared_id)
            if holder and holder.aside and holder.thread == thread:
                self.retire(session, user, holder)
                tree.set_id(session, user.id, message.seq, message.shared_id, None)
        self._read_again(session, user, [message.seq for message in returning if is_for_profile(message)])
        self._note_change(session, user, [thread], None)

    def remove(self, session: Session, user: User, gone: Sequence[Message]) -> None:
        """Delete messages with what is derived from them alone. Their children take their parents."""
        if not gone:
            return
        seqs, names = [message.seq for message in gone], {message.thread for message in gone}
        by_thread: dict[str, dict[int, int]] = {name: {} for name in names}
        for message in messages.by_seq(session, user.id, seqs).values():
            by_thread[message.thread][message.seq] = message.parent_seq
        entries = sources.of(session, user.id, (message.seq for message in gone if message.role == "profile"))
        basis = {source.seq for own in entries.values() for source in own if source.link == Link.BASIS}
        messages.delete(session, user.id, seqs)
        self._read_again(session, user, basis)  # so that what is left of an entry is written anew
        for name, parents in by_thread.items():
            orphans = tree.children_of(session, threads.find_or_create(session, user.id, name), parents)
            tree.set_parents(session, user.id, {seq: _ancestor(old, parents) for seq, old in orphans.items()})
        self._note_change(session, user, names, seqs)
        threads.delete_empty(session, user.id, names)
        self._drop_caches(session, user, seqs)

    def _insert(
        self, session: Session, user: User, thread_ids: Mapping[str, int], placed: Iterable[Message]
    ) -> list[Message]:
        read = [(message, derive(message)) for message in placed]
        stored = [message for message, _ in read]
        unread = [message for message in stored if is_for_profile(message)]
        recent = now() - _LIVE_AGE if 0 < len(unread) <= _MOST_LIVE else None
        due = {m.seq: Priority.LIVE if recent and m.at > recent else Priority.BACKLOG for m in unread}
        rows = ((thread_ids[m.thread], m, derived, due.get(m.seq, Priority.READ)) for m, derived in read)
        messages.insert(session, user.id, rows)
        sources.insert(session, user.id, _numbered_sources(session, user, stored))
        if due:
            jobs.add(self.database, session, user.id, sum(each == Priority.LIVE for each in due.values()))
        if any(message.role == "profile" for message in stored):
            users.note_new_profile(session, user.id)
        return stored

    def _drop_caches(self, session: Session, user: User, left: Collection[int]) -> None:
        """A summary or profile entry goes with any message that it rests on. An entry that one ended holds again."""
        caches = messages.by_seq(session, user.id, sources.caches_of(session, user.id, left))
        stale, gone = [], set(left)
        for seq, own in sources.of(session, user.id, caches).items():
            kept = [source for source in own if source.seq not in gone]
            if any(source.link == Link.BASIS and source.seq in gone for source in own):
                stale.append(caches[seq])
                continue
            caches[seq].details.pop("until", None)
            messages.set_details(session, user.id, seq, caches[seq].details)
            sources.replace(session, user.id, {seq: [source for source in kept if source.link != Link.ENDED_BY]})
            self.move_to_end(session, user, [caches[seq]])
        self.remove(session, user, stale)

    def _read_again(self, session: Session, user: User, seqs: Collection[int]) -> None:
        if seqs:
            jobs.set_priority(session, user.id, seqs, Priority.LIVE)
            jobs.add(self.database, session, user.id, len(seqs))

    def _note_change(self, session: Session, user: User, names: Iterable[str], seqs: Collection[int] | None) -> None:
        """`seqs` have left the path. None if messages have come back, for which an index has no rows."""
        for name in names:
            threads.note_change(session, threads.find_or_create(session, user.id, name))
        users.note_new_facts(session, user.id)
        changes.note(session, user.id, seqs)


def _ancestor(seq: int, gone_parents: Mapping[int, int]) -> int:
    for _ in gone_parents:  # no more steps than that, as an import may bring a circle
        if seq not in gone_parents:
            break
        seq = gone_parents[seq]
    return 0 if seq in gone_parents else seq


def _numbered_sources(session: Session, user: User, stored: Sequence[Message]) -> dict[int, list[Source]]:
    if not (derived := [message for message in stored if message.sources]):
        return {}
    seqs = {message.id: message.seq for message in stored}
    seqs |= messages.seqs_of(session, user.id, {s.id for m in derived for s in m.sources if not s.seq} - {"", *seqs})
    return {
        message.seq: [
            source if source.seq else replace(source, seq=seqs.get(source.id, 0)) for source in message.sources
        ]
        for message in derived
    }
