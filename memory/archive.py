"""The archive: every message as it was written, with the statements found in it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from threadkeep.memory.deriving import derive, may_state, statements_in
from threadkeep.memory.facts import old_corrections
from threadkeep.memory.facts.cache import StatementCache
from threadkeep.memory.facts.knowledge import Knowledge
from threadkeep.memory.facts.names import Names
from threadkeep.records import THREAD_END, USER, Message, Statement
from threadkeep.storage import branches, changes, messages, statements, threads, users
from threadkeep.storage.database import Database, Session
from threadkeep.storage.moments import moment_of
from threadkeep.storage.users import User

SAID = "user", "assistant", "system", "tool"


class Archive:
    def __init__(self, database: Database) -> None:
        self.database = database
        self._statements = StatementCache(database)
        self._restate_outdated()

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
        placed = [self._naming_statements(user, message) for message in _placed(session, user, new, grown)]
        earlier = self._statements.of(user).names
        names, stated, rows = Names(_own(user, earlier), earlier), [], []
        for message in placed:  # both readings at once, as the second finds its language and sentences cached
            stated += _statements_by_rule([message], names)
            rows.append((message.seq, grown[message.thread], message, derive(message)))
        messages.insert(session, user.id, rows)
        users.update(session, user.id, last_seq=user.last_seq + len(new))
        self.state(session, user, stated)
        return placed

    def _naming_statements(self, user: User, message: Message) -> Message:
        """A correction names every statement of its fact, so it holds while any of them is left."""
        if message.role != "setting" or "ends" not in message.details:
            return message
        known = self.knowledge(user)
        if wrong := [fact for fact in known.now if fact.id == message.details["ends"]]:
            ends = " ".join(known.ids_of_same_fact(known.last_said(wrong[0])))
            return replace(message, details=message.details | {"ends": ends})
        return message

    def state(self, session: Session, user: User, stated: Sequence[tuple[int, Statement, str]]) -> None:
        if stated:
            statements.insert(session, user.id, stated)
        if any(origin != statements.BY_RULE or old_corrections.is_old(said.replaces) for _, said, origin in stated):
            old_corrections.rewrite(session, user.id)

    def restate(self, session: Session, user: User) -> None:
        """Have the rules read every message anew. What a model extracted is kept. The caller has locked `user`."""
        statements.delete_by_origin(session, user.id, statements.BY_RULE)
        names = Names(_own(user, Names()))
        for sourced in statements.in_order(session, user.id):
            names.add(sourced.statement)
        for page in messages.pages(self.database, user.id):
            statements.insert(session, user.id, _statements_by_rule(page, names))
        old_corrections.rewrite(session, user.id)

    def _restate_outdated(self) -> None:
        """Finishes the migration from format 1, whose rules took facts that are false."""
        with self.database.read() as session:
            outdated = statements.outdated_users(session)
        for name in outdated:
            with self.database.write() as session:
                user = users.lock(self.database, session, name)
                if user and user.facts_revision == statements.OUTDATED:
                    self.restate(session, user)

    def remove(self, session: Session, user: User, gone: Sequence[Message]) -> None:
        """Delete messages with their vectors and statements. The caller has locked `user`."""
        if gone:
            statements.set_fact_ids(session, self.knowledge(user).heirs_of_ids(message.id for message in gone))
        messages.delete(session, user.id, [message.seq for message in gone])
        names = {message.thread for message in gone}
        for name in names:
            threads.touch(session, user.id, name)
        threads.delete_empty(session, user.id, names)
        users.note_new_facts(session, user.id)
        changes.note(session, user.id, [message.seq for message in gone])

    def knowledge(self, user: User | None) -> Knowledge:
        return self._statements.of(user).knowledge

    def own_names(self, user: User) -> frozenset[str]:
        """The speakers who are the user."""
        return _own(user, self._statements.of(user).names)

    def people_in(self, user: User | None, text: str) -> list[str]:
        return self._statements.of(user).names.people_in(text)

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


def _own(user: User, names: Names) -> frozenset[str]:
    return names.own | {USER, "human", "me", user.name.casefold()}


def _statements_by_rule(given: Iterable[Message], names: Names) -> list[tuple[int, Statement, str]]:
    found = []
    for message in given:
        for statement in statements_in(message, names.own, names.people_in(message.text) if may_state(message) else ()):
            found.append((message.seq, statement, statements.BY_RULE))
            names.add(statement)
    return found
