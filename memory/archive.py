"""The archive: every message as it was written, with the statements found in it."""

import threading
from collections import OrderedDict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from threadkeep.memory.deriving import derive, statements_in
from threadkeep.memory.facts.knowledge import Knowledge, entities_in, work_out
from threadkeep.records import THREAD_END, USER, Message, Statement
from threadkeep.storage import branches, changes, messages, statements, threads, users
from threadkeep.storage.database import Database, Session
from threadkeep.storage.moments import moment_of
from threadkeep.storage.users import User

SAID = "user", "assistant", "system", "tool"
_CACHED_USERS = 1_000


class Archive:
    def __init__(self, database: Database) -> None:
        self.database = database
        self._knowledge: OrderedDict[int, tuple[int, Knowledge]] = OrderedDict()
        self._caching = threading.Lock()

    def user(self, name: str) -> User | None:
        with self.database.read() as session:
            return users.find(session, name)

    def add(self, name: str, given: Sequence[Message]) -> list[Message]:
        """Store those of the messages whose IDs are new, in one transaction, and return them."""
        with self.database.write() as session:
            user = users.lock_or_create(self.database, session, name)
            seen = set(messages.by_id(session, user.id, (message.id for message in given)))
            new = []
            for message in given:
                if message.id not in seen:
                    seen.add(message.id)
                    new.append(message)
            return self.append(session, name, new)

    def append(self, session: Session, name: str, new: Sequence[Message]) -> list[Message]:
        """The caller knows that the IDs are new."""
        user = users.lock_or_create(self.database, session, name)
        grown = {thread: threads.touch(session, user.id, thread).id for thread in dict.fromkeys(m.thread for m in new)}
        placed = list(_placed(session, user, new, grown))
        stated = self.statements_by_rule(user, placed, self.knowledge(user))
        messages.insert(session, user.id, ((m.seq, grown[m.thread], m, derive(m)) for m in placed))
        users.update(session, user.id, last_seq=user.last_seq + len(new))
        self.state(session, user, [(seq, statement, statements.BY_RULE) for seq, statement in stated])
        return placed

    def state(self, session: Session, user: User, stated: Sequence[tuple[int, Statement, str]]) -> None:
        if stated:
            statements.insert(session, user.id, stated)
            users.note_new_facts(session, user.id)

    def statements_by_rule(self, user: User, given: Iterable[Message], known: Knowledge) -> list[tuple[int, Statement]]:
        names, entities = own_names(user, known), set(known.entities)
        found = []
        for message in given:
            for statement in statements_in(message, names, entities):
                found.append((message.seq, statement))
                entities.update(entities_in(statement.subject, statement.relation, statement.value))
        return found

    def remove(self, session: Session, user: User, gone: Sequence[Message]) -> None:
        """Delete messages with their vectors and statements. The caller has locked `user`."""
        messages.delete(session, user.id, [message.seq for message in gone])
        names = {message.thread for message in gone}
        for name in names:
            threads.touch(session, user.id, name)
        threads.delete_empty(session, user.id, names)
        users.note_new_facts(session, user.id)
        changes.note(session, user.id, [message.seq for message in gone])

    def knowledge(self, user: User | None) -> Knowledge:
        if user is None or not user.facts_revision:
            return Knowledge()
        revision, known = self._knowledge.get(user.id, (None, Knowledge()))
        if revision != user.facts_revision:
            with self.database.read() as session:
                known = Knowledge(work_out(statements.in_order(session, user.id)))
        with self._caching:
            self._knowledge[user.id] = user.facts_revision, known
            self._knowledge.move_to_end(user.id)
            if len(self._knowledge) > _CACHED_USERS:
                self._knowledge.popitem(last=False)
        return known

    def history(self, user: User, thread: str | None, last: int | None = None) -> list[Message]:
        with self.database.read() as session:
            if thread is None:
                return messages.with_roles(session, user.id, SAID, last)
            found = threads.find(session, user.id, thread)
            return messages.in_thread(session, found.id, last) if found else []

    def last_said(self, user: User, count: int) -> list[Message]:
        with self.database.read() as session:
            return messages.with_roles(session, user.id, ("user", "assistant"), count)

    def by_id(self, user: User, ids: Iterable[str]) -> dict[str, Message]:
        with self.database.read() as session:
            return messages.by_id(session, user.id, ids)


def _placed(session: Session, user: User, new: Sequence[Message], thread_ids: Mapping[str, int]) -> Iterator[Message]:
    """The messages with their numbers and positions. A parent gives the order; without one, the date does."""
    ends = {thread: end for thread, thread_id in thread_ids.items() if (end := branches.end(session, thread_id))}
    parents = messages.by_id(session, user.id, {message.parent for message in new if message.parent})
    positions: dict[str | None, int] = {parent.id: parent.position for parent in parents.values()}
    for seq, message in enumerate(new, user.last_seq + 1):
        position = moment = moment_of(message.at)
        last_position, last_moment = ends.get(message.thread, (moment, moment))
        if message.position:
            position = message.position
        elif message.parent in positions:
            position = max(moment, positions[message.parent])
        elif message.parent == THREAD_END or moment >= last_moment:
            position = max(moment, last_position)
        positions[message.id] = position
        if position >= last_position and not message.aside:
            ends[message.thread] = position, moment
        yield replace(message, seq=seq, position=position, parent=message.parent if message.aside else None)


def own_names(user: User, known: Knowledge) -> set[str]:
    """The speakers who are the user."""
    names = (fact.value for fact in known.ever if fact.relation == "name" and fact.subject == USER)
    return {name.casefold() for name in (USER, "human", "me", user.name, *names)}
