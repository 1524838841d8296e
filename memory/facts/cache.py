"""Each user's statements in memory, kept in step with the database by reading only the new rows."""

import threading
from collections import OrderedDict
from collections.abc import Sequence

from threadkeep.memory.facts.knowledge import Knowledge
from threadkeep.memory.facts.names import Names
from threadkeep.storage import statements
from threadkeep.storage.database import Database
from threadkeep.storage.statements import Sourced
from threadkeep.storage.users import User

_CACHED_USERS = 1_000


class Stated:
    """One user's statements. Their facts are worked out when they are asked for, so an import does not wait."""

    def __init__(self, revision: int = 0, rows: Sequence[Sourced] = ()) -> None:
        self.revision, self.last_row = revision, 0
        self.names = Names()
        self._rows: list[Sourced] = []
        self._latest: tuple[int, ...] = ()
        self._knowledge: Knowledge | None = None
        self._lock = threading.Lock()
        self._take(rows)

    @property
    def knowledge(self) -> Knowledge:
        with self._lock:
            if self._knowledge is None:
                self._knowledge = Knowledge(sorted(self._rows, key=_place))
            return self._knowledge

    def catch_up(self, rows: Sequence[Sourced], revision: int) -> bool:
        """False, and nothing is taken, unless these rows are all that led from our revision to that one."""
        with self._lock:
            chain = [self.revision]
            for follows, reached in dict.fromkeys((row.follows, row.revision) for row in rows):
                if follows != chain[-1]:
                    return False
                chain.append(reached)
            if revision not in chain:
                return False
            self._take(rows)
            self.revision = chain[-1]
            return True

    def _take(self, rows: Sequence[Sourced]) -> None:
        if not rows:
            return
        ordered = sorted(rows, key=_place)
        if self._knowledge and ordered[0].order > self._latest:
            self._knowledge.extend(ordered)
        else:  # an older message may change all that follows it
            self._knowledge = None
        self._rows += ordered
        self._latest = max(self._latest, ordered[-1].order)
        for row in ordered:
            self.names.add(row.statement)
            self.last_row = max(self.last_row, row.row)


def _place(sourced: Sourced) -> tuple[tuple[int, ...], bool, int]:
    return sourced.order, sourced.origin != statements.BY_RULE, sourced.row


class StatementCache:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._users: OrderedDict[int, Stated] = OrderedDict()
        self._lock = threading.Lock()

    def of(self, user: User | None) -> Stated:
        if user is None or not user.facts_revision:
            return Stated()
        stated = self._users.get(user.id)
        if stated is None or stated.revision != user.facts_revision:
            with self._database.read() as session:
                revision = statements.revision(session, user.id)
                if not (
                    stated and stated.catch_up(statements.stored_after(session, user.id, stated.last_row), revision)
                ):
                    stated = Stated(revision, statements.in_order(session, user.id))
        with self._lock:
            self._users[user.id] = stated
            self._users.move_to_end(user.id)
            if len(self._users) > _CACHED_USERS:
                self._users.popitem(last=False)
        return stated
