"""Stores the entries of an export, but for what was forgotten or has a newer version here."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

from threadkeep.memory import imported_branches
from threadkeep.memory.facts.archive import Archive
from threadkeep.memory.imported_trees import TreeMerge
from threadkeep.records import Message
from threadkeep.storage import forgotten, messages, statements, threads, users
from threadkeep.storage.database import Session
from threadkeep.storage.forgotten import Kind
from threadkeep.storage.moments import moment_of
from threadkeep.storage.users import User
from threadkeep.transfer import UNDATED, Claim, Entry, Export, LastSeen, LeftOut, Owner, Reason, ThreadTitle, time_mark

_BATCH = 1_000
_BATCH_CHARS = 4_000_000
_TICK = timedelta(microseconds=1)


@dataclass
class Version:
    """Of a document in an export."""

    at: datetime
    ids: set[str] = field(default_factory=set)


@dataclass
class Import:
    archive: Archive
    export: Export
    versions: dict[str, Version]  # by thread
    restore_forgotten: bool
    other_users: bool  # whether a thread may go to the user that the file names
    new: Counter[str] = field(default_factory=Counter)  # messages, by user
    taken: set[str] = field(default_factory=set)  # conversations
    left_out: Counter[Reason] = field(default_factory=Counter)
    _incomplete: set[str] = field(default_factory=set)  # threads with a message left out, which a title may repeat
    _merge: TreeMerge = field(default_factory=TreeMerge)
    _outdated: set[str] = field(default_factory=set)  # documents

    def run(self, name: str, stream: Iterable[Entry]) -> None:
        """In batches, so that chats go on meanwhile. An import that is cut short is finished by running it again."""
        for owner, batch in self._batches(name, stream):
            with self.archive.database.write() as session:
                self._store(session, users.lock_or_create(self.archive.database, session, owner), batch)
        self._merge.finish(self.archive, name)

    def _batches(self, name: str, stream: Iterable[Entry]) -> Iterator[tuple[str, list[Entry]]]:
        """Each is one user's. A conversation is never divided, nor twice in one."""
        owner, size, batch, begun = name, 0, list[Entry](), set[str]()
        for entry in stream:
            if isinstance(entry, LeftOut):
                self.left_out[entry.reason] += 1
                continue
            following = entry.user or name if isinstance(entry, Owner) else owner
            begins = entry.thread if self.export.linked and isinstance(entry, Message) and not entry.parent else None
            full = (len(batch) >= _BATCH or size > _BATCH_CHARS) and (begins or not self.export.linked)
            if batch and (full or following != owner or begins in begun):
                yield owner, batch
                size, batch, begun = 0, [], set()
            owner = following
            if owner != name and not self.other_users:
                self.left_out[Reason.ANOTHER_USER] += bool(begins)
            elif not isinstance(entry, Owner):
                batch.append(entry)
                begun.update([begins] if begins else [])
                size += len(getattr(entry, "text", ""))
        if batch:
            yield owner, batch

    def _store(self, session: Session, user: User, batch: list[Entry]) -> None:
        given = [entry for entry in batch if isinstance(entry, Message)]
        store = self._store_conversations if self.export.linked else self._store_messages
        self.new[user.name] += sum(message.role != "setting" for message in store(session, user, given))
        if claims := [entry for entry in batch if isinstance(entry, Claim)]:
            sources = self._merge.stored_as(session, user, (claim.source for claim in claims))
            stated = statements.of_messages(session, user.id, (source.seq for source in sources.values()))
            held = {(sourced.seq, sourced.statement) for sourced in stated}
            new = [c for c in claims if c.source in sources and (sources[c.source].seq, c.statement) not in held]
            self.archive.state(session, user, [(sources[c.source].seq, c.statement, c.origin) for c in new])
        for entry in batch:
            if isinstance(entry, ThreadTitle) and entry.thread not in self._incomplete:
                threads.import_title(session, user.id, entry.thread, entry.title, entry.renames)
            elif isinstance(entry, LastSeen) and moment_of(entry.at) > (user.last_seen or 0):
                users.update(session, user.id, last_seen=moment_of(entry.at))

    def _store_messages(self, session: Session, user: User, given: list[Message]) -> list[Message]:
        for thread in {message.thread for message in given} & self.versions.keys():
            self._keep_newer_version(session, user, thread)
        given = [m for m in given if self._outdated.isdisjoint((m.thread, m.details.get("summarizes")))]
        new = self._unforgotten(session, user, self._merge.unknown(session, user, given))
        if self.export.format == "agent-memory":  # what a later file adds without a date is later too
            new = [
                replace(message, at=UNDATED + seq * _TICK) if message.at.date() == UNDATED.date() else message
                for seq, message in enumerate(new, user.last_seq)
            ]
        return self._merge.add(self.archive, session, user, new)

    def _keep_newer_version(self, session: Session, user: User, thread: str) -> None:
        offered, held = self.versions.pop(thread), self.archive.history(user, thread)
        if not held or offered.ids == {passage.id for passage in held}:
            return
        if offered.at < (learned := max(passage.at for passage in held)):
            self._outdated.add(thread)
            self.left_out[Reason.OLDER_DOCUMENT] += 1
        elif offered.at > learned:
            self.archive.remove(session, user, held)

    def _store_conversations(self, session: Session, user: User, given: list[Message]) -> list[Message]:
        ids = (each for message in given for each in (message.id, _in_thread(message)))
        stored, joined = messages.by_id(session, user.id, ids), list[imported_branches.Joined]()
        homes = {message.id: message.thread for message in stored.values()}
        for path in _conversations(given):
            thread = path[0].thread
            if reason := self._refusal(session, user, thread, any(homes.get(m.id) == thread for m in path)):
                self.left_out[reason] += 1
                self._incomplete.add(thread)
                continue
            # A saver's message IDs are unique only within a thread.
            path = [
                replace(m, id=_in_thread(m))
                if _in_thread(m) in homes or homes.setdefault(m.id, thread) != thread
                else m
                for m in path
            ]
            wanted = {m.id for m in self._unforgotten(session, user, [m for m in path if m.id not in stored])}
            if path := [message for message in path if message.id in stored or message.id in wanted]:
                joined.append(imported_branches.join(self.archive, session, user, path, stored))
                self.taken.add(thread)
                if self.export.format == "langgraph":
                    threads.claim(session, user.name, thread)
        added = self.archive.add(user.name, [message for each in joined for message in each.new])
        for own in (each.own for each in joined if each.own):
            self.archive.move_to_end(session, user, own)
        return added

    def _refusal(self, session: Session, user: User, thread: str, is_here: bool) -> Reason | None:
        if self.export.format == "langgraph":  # the graph goes on with these threads, and gives each to one user
            holders = [owner] if (owner := threads.owner(session, thread)) else threads.users_with(session, thread)
            if holders and user.name not in holders:
                return Reason.ANOTHER_USER
        if not (self.restore_forgotten or is_here) and forgotten.among(session, user.name, Kind.THREAD, [thread]):
            return Reason.FORGOTTEN_THREAD
        return None

    def _unforgotten(self, session: Session, user: User, new: Sequence[Message]) -> list[Message]:
        if self.restore_forgotten or not new:
            return list(new)
        has_ids = self.export.format != "agent-memory"
        names = [(message.id, message.shared_id) if has_ids else (message.id, time_mark(message)) for message in new]
        marked = forgotten.among(session, user.name, Kind.MESSAGE, (name for each in names for name in each))
        # A thread's name may be used again, so only what was said before it was forgotten stays out.
        ended = forgotten.among(session, user.name, Kind.THREAD, {message.thread for message in new})
        kept = []
        for message, known_as in zip(new, names, strict=True):
            in_ended = message.thread in ended and moment_of(message.at) <= ended[message.thread].moment
            if in_ended or any(name in marked for name in known_as):
                self.left_out[Reason.FORGOTTEN_MESSAGE] += 1
                self._incomplete.add(message.thread)
            else:
                kept.append(message)
        return kept


def _conversations(given: Iterable[Message]) -> list[list[Message]]:
    paths: list[list[Message]] = []
    for message in given:
        if message.parent is None:
            paths.append([])
        paths[-1].append(message)
    return paths


def _in_thread(message: Message) -> str:
    return f"{message.thread}:{message.id}"
