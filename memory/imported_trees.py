"""Merges the trees of an export into those that an earlier import, or the user, has made here.

A message is the same if it has the same first ID and the same text. The side that has set it aside is the newer,
but an export sets nothing aside in a thread to which it brings nothing new.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from threadkeep.memory.archive.inputs import new_id
from threadkeep.memory.archive.tree import SAID, Tree
from threadkeep.records import Link, Message
from threadkeep.storage import jobs, messages, sources, threads, tree
from threadkeep.storage.database import Session
from threadkeep.storage.users import User


@dataclass
class TreeMerge:
    _seqs: dict[str, int] = field(default_factory=dict)  # what the file's IDs stand for here
    _parents: dict[str, str] = field(default_factory=dict)  # of what is aside; one may come later in the file
    _replaced: defaultdict[str, list[Message]] = field(default_factory=lambda: defaultdict(list))  # by thread
    _grown: set[str] = field(default_factory=set)  # threads
    _ended: list[Message] = field(default_factory=list)  # profile entries, whose sources may come later too

    def unknown(self, session: Session, user: User, given: Sequence[Message]) -> list[Message]:
        holders = messages.by_id(session, user.id, {key for m in given for key in (m.id, m.shared_id)})
        versions: defaultdict[str, list[Message]] = defaultdict(list)
        for thread in {holder.thread for holder in holders.values()}:
            for version in messages.set_aside_in(session, threads.find_or_create(session, user.id, thread)):
                versions[version.shared_id].append(version)
        new = []
        for message in given:
            alike = [holders.get(message.id), holders.get(message.shared_id), *versions[message.shared_id]]
            matching = [m for m in alike if m and (m.text == message.text or not _has_versions(m, message))]
            # Of two versions with one text, the one that was written at that time.
            if (
                same := max(matching, key=lambda m: (m.at == message.at, m.aside == message.aside), default=None)
            ) is None:
                new.append(message)
                continue
            self._seqs[message.id] = same.seq
            if message.aside and not same.aside and same.thread == message.thread:
                self._replaced[message.thread].append(same)
                self._ended += [message] * (message.role == "profile")
        return new

    def add(self, archive: Tree, session: Session, user: User, new: Sequence[Message]) -> list[Message]:
        new = self._with_basis(session, user, list({message.id: message for message in reversed(new)}.values())[::-1])
        self._grown.update(message.thread for message in new if not message.aside)
        edited = [message for message in new if self._edit_in_place(archive, session, user, message)]
        new = [message for message in new if message not in edited]
        self._set_aside_replaced(archive, session, user)
        holders = messages.by_id(session, user.id, (message.id for message in new))
        local = [self._as_stored(archive, session, user, message, holders.get(message.id)) for message in new]
        stored = archive.append(session, user.name, local)
        for message, kept in zip(new, stored, strict=True):
            self._seqs[message.id] = kept.seq
            self._parents |= {message.id: message.parent} if message.aside and message.parent else {}
            self._ended += [message] * (message.role == "profile" and message.aside)
        read = (self._seqs[message.id] for message in new if message.details.get("read"))
        jobs.set_priority(session, user.id, read, jobs.Priority.READ)
        return [*edited, *stored]

    def stored_as(self, session: Session, user: User, ids: Iterable[str]) -> dict[str, Message]:
        seqs = {key: self._seqs[key] for key in ids if key in self._seqs}
        stored = messages.by_seq(session, user.id, seqs.values())
        return {key: stored[seq] for key, seq in seqs.items() if seq in stored}

    def finish(self, archive: Tree, name: str) -> None:
        if not (self._parents or self._ended):
            return
        with archive.locked(name) as (session, user):
            parents = {self._seqs[key]: self._seqs.get(parent) for key, parent in self._parents.items()}
            tree.set_parents(session, user.id, parents)
            for entry in self._ended:
                seq, own = self._seqs[entry.id], [replace(s, seq=self._seqs.get(s.id, 0)) for s in entry.sources]
                if messages.ids_of(session, user.id, [seq]):
                    messages.set_details(session, user.id, seq, entry.details)
                    sources.replace(session, user.id, {seq: own})
                    archive.set_aside(session, user, entry.thread, [seq])

    def _with_basis(self, session: Session, user: User, new: list[Message]) -> list[Message]:
        """A summary or a profile entry stays out if a message that it rests on does, or has been replaced here."""
        needed = {s.id for message in new for s in message.sources if s.link == Link.BASIS}
        here = {key for key, message in self.stored_as(session, user, needed).items() if not message.aside}
        here.update(message.id for message in new)
        return [m for m in new if all(source.id in here for source in m.sources if source.link == Link.BASIS)]

    def _edit_in_place(self, archive: Tree, session: Session, user: User, message: Message) -> bool:
        is_edit = message.details.get("edited") and not message.aside
        old = messages.by_id(session, user.id, [message.id]).get(message.id) if is_edit else None
        if old is None or old.aside or all(old.seq != other.seq for other in self._replaced[message.thread]):
            return False
        self._seqs[message.id] = archive.edit(
            session, user, old, self._as_stored(archive, session, user, message, None)
        ).seq
        return True

    def _set_aside_replaced(self, archive: Tree, session: Session, user: User) -> None:
        for thread in self._grown & self._replaced.keys():
            replaced = self._replaced.pop(thread)
            archive.set_aside(session, user, thread, [message.seq for message in replaced])

    def _as_stored(
        self, archive: Tree, session: Session, user: User, message: Message, holder: Message | None
    ) -> Message:
        """If both sides have edited a message, the text here holds, and the file's becomes a version of it."""
        if holder and holder.aside and not message.aside:
            archive.retire(session, user, holder)
        elif holder:
            message = replace(message, id=new_id(), version_of=message.shared_id, aside=True)
        details = message.details.copy()
        details.pop("read", None)
        own = tuple(replace(source, seq=self._seqs.get(source.id, 0)) for source in message.sources)
        return replace(message, details=details, sources=own)


def _has_versions(stored: Message, message: Message) -> bool:
    """Otherwise the ID alone says that it is here."""
    return stored.thread == message.thread and stored.role in (*SAID, "profile")
