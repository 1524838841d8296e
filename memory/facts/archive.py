"""The archive, with the facts that are derived from its messages."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from threadkeep.details import Details
from threadkeep.memory.archive.traits import derive
from threadkeep.memory.archive.tree import Tree
from threadkeep.memory.facts import old_corrections
from threadkeep.memory.facts.cache import StatementCache
from threadkeep.memory.facts.deriving import may_state, statements_in
from threadkeep.memory.facts.knowledge import Knowledge
from threadkeep.memory.facts.names import Names
from threadkeep.records import USER, Message, Statement
from threadkeep.storage import changes, jobs, messages, statements, users
from threadkeep.storage.database import Database, Session
from threadkeep.storage.users import User


class Archive(Tree):
    def __init__(self, database: Database) -> None:
        super().__init__(database)
        self._statements = StatementCache(database)
        self._derive_outdated()

    def _insert(
        self, session: Session, user: User, thread_ids: Mapping[str, int], placed: Iterable[Message]
    ) -> list[Message]:
        placed = list(placed)
        if not any(may_state(message) or message.role == "setting" for message in placed):
            return super()._insert(session, user, thread_ids, placed)
        earlier, stated = self._statements.of(user).names, list[tuple[int, Statement, str]]()
        names = Names(_own(user, earlier), earlier)

        def read() -> Iterator[Message]:
            """One by one, so that the tree's reading of each finds its language and sentences cached."""
            for message in placed:
                stated.extend(_statements_by_rule([message := self._naming_statements(user, message)], names))
                yield message

        stored = super()._insert(session, user, thread_ids, read())
        self.state(session, user, stated)
        return stored

    def _naming_statements(self, user: User, message: Message) -> Message:
        """A correction names every statement of its fact, so it holds while any of them is left."""
        if message.role != "setting" or "statement" not in message.details:
            return message
        known = self.knowledge(user)
        if wrong := [fact for fact in known.now if fact.id == message.details["ends"]]:
            ends = " ".join(known.statement_ids(wrong[0]))
            return replace(message, details=message.details | {"ends": ends})
        return message

    def state(self, session: Session, user: User, stated: Sequence[tuple[int, Statement, str]]) -> None:
        if stated:
            statements.insert(session, user.id, stated)
        if any(origin != statements.BY_RULE or old_corrections.is_old(said.replaces) for _, said, origin in stated):
            old_corrections.rewrite(session, user.id)

    def derive_anew(self, session: Session, user: User) -> None:
        """Have today's rules read every message. What a model extracted is kept. The caller has locked `user`."""
        statements.delete_by_origin(session, user.id, statements.BY_RULE)
        names = Names(_own(user, Names()))
        for sourced in statements.in_order(session, user.id):
            names.add(sourced.statement)
        for page in messages.pages(self.database, user.id):
            read = [(_statements_by_rule([message], names), message.seq, derive(message)) for message in page]
            statements.insert(session, user.id, (row for stated, _, _ in read for row in stated))
            messages.set_derived(session, user.id, ((seq, derived) for _, seq, derived in read))
        old_corrections.rewrite(session, user.id)
        changes.note(session, user.id)
        users.update(session, user.id, outdated=0)

    def _derive_outdated(self) -> None:
        """Finishes a migration, a user at a time."""
        with self.database.read() as session:
            outdated = users.outdated(session)
        for name in outdated:
            with self.database.write() as session:
                if (user := users.lock(self.database, session, name)) and users.is_outdated(session, user.id):
                    self.derive_anew(session, user)

    def mark_as_command(self, session: Session, user: User, seq: int, command: Details) -> None:
        """An edited question is stored before a rule has taken it for a request to us, which states no facts."""
        [message] = messages.by_seq(session, user.id, [seq]).values()
        message = replace(message, details=message.details | command)
        messages.set_details(session, user.id, seq, message.details)
        messages.set_derived(session, user.id, [(seq, derive(message))])
        statements.delete_of_message(session, user.id, seq)
        jobs.set_priority(session, user.id, [seq], jobs.Priority.READ)

    def remove(self, session: Session, user: User, gone: Sequence[Message]) -> None:
        if gone:
            statements.set_fact_ids(session, self.knowledge(user).reassigned_fact_ids(message.id for message in gone))
        super().remove(session, user, gone)

    def knowledge(self, user: User | None) -> Knowledge:
        return self._statements.of(user).knowledge

    def own_names(self, user: User) -> frozenset[str]:
        """The speakers who are the user."""
        return _own(user, self._statements.of(user).names)

    def people_in(self, user: User | None, text: str) -> list[str]:
        return self._statements.of(user).names.people_in(text)


def _own(user: User, names: Names) -> frozenset[str]:
    return names.own | {USER, "human", "me", user.name.casefold()}


def _statements_by_rule(given: Iterable[Message], names: Names) -> list[tuple[int, Statement, str]]:
    found = []
    for message in given:
        for statement in statements_in(message, names.own, names.people_in(message.text) if may_state(message) else ()):
            found.append((message.seq, statement, statements.BY_RULE))
            names.add(statement)
    return found
