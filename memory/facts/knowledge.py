"""One user's facts, as a small graph. A look-up costs the same however many there are."""

import threading
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import groupby, islice

from threadkeep.language.facts.relations import is_single, opposite
from threadkeep.memory.facts.ledger import NEXT_MESSAGE, WORD_BEGINNING, Ledger, Person, Span, entity
from threadkeep.records import USER, Fact, Statement
from threadkeep.storage.statements import Sourced

_LINKS_FOLLOWED = 2
_MOST_WITH_A_WORD = 100
_MOST_DOUBTS = 3


def work_out(statements: Iterable[Sourced]) -> list[Fact]:
    """Every fact that ever held, oldest first."""
    return Knowledge(statements).ever


class Knowledge:
    """It grows in place as statements are stored, so every method takes the lock and returns a list of its own."""

    def __init__(self, statements: Iterable[Sourced] = ()) -> None:
        self._ledger = Ledger()
        self._lock = threading.RLock()
        self._ever: list[Fact] | None = None
        self._spans: dict[str, Span] = {}  # of the facts that were handed out
        self.extend(statements)

    def extend(self, statements: Iterable[Sourced]) -> None:
        """They are in order, and later than all before."""
        with self._lock:
            self._ever = None
            for _, message in groupby(statements, key=lambda sourced: sourced.seq):
                self._ledger.read(list(message))

    @property
    def ever(self) -> list[Fact]:
        with self._lock:
            if self._ever is None:
                self._ever = self._facts(self._ledger.spans)
            return self._ever

    @property
    def now(self) -> list[Fact]:
        return [fact for fact in self.ever if fact.until is None]

    def newest(self, count: int) -> list[Fact]:
        with self._lock:
            return self._facts(_holding(self._ledger.spans[: -_MOST_WITH_A_WORD - 1 : -1])[:count])

    def relations(self) -> list[str]:
        """Those that the user has had facts of."""
        with self._lock:
            return list(self._ledger.user.holding)

    def of(self, subject: str, relation: str | None = None, last: int | None = None) -> list[Fact]:
        """The facts of everyone with that name, oldest first."""
        with self._lock:
            return self._of(self._ledger.people.get(entity(subject), ()), relation, last)

    def of_linked(self, link: Fact, relation: str | None) -> list[Fact]:
        """The facts of the very person whom a fact such as "my sister is Mara" names."""
        with self._lock:
            person = self._spans[link.id].linked
            return self._of([person] if person else [], relation, None)

    def mentioning(self, wanted: Iterable[str]) -> list[Fact]:
        """The latest facts with any of these words: those with the most last, and among equals the newest."""
        with self._lock:
            listed = (self._ledger.by_word.get(word[:WORD_BEGINNING], [])[-_MOST_WITH_A_WORD:] for word in wanted)
            counts = Counter(span for spans in listed for span in _holding(spans))
            return self._facts(sorted(counts, key=lambda span: (counts[span], span.number))[-_MOST_WITH_A_WORD:])

    def about(self, name: str, history: bool = False) -> list[Fact]:
        """The entity's facts, and those of the entities they lead to. The user, who links to all, leads nowhere."""
        facts = self.ever if history else self.now
        reached = {entity(name)}
        found = {fact for fact in facts if entity(fact.value) in reached}
        for _ in range(_LINKS_FOLLOWED):
            linked = {fact for fact in facts if entity(fact.subject) in reached}
            found |= linked
            reached |= {entity(fact.value) for fact in linked} - {USER}
        return [fact for fact in facts if fact in found]

    def stated_in(self, source: str) -> list[Fact]:
        with self._lock:
            return self._facts(self._ledger.by_source.get(source, ()))

    def statements_of(self, source: str) -> list[Statement]:
        """Those of a message that made facts."""
        with self._lock:
            spans = dict.fromkeys(self._ledger.by_source.get(source, ()))
            return [s.statement for span in spans for s in span.stated.values() if s.source == source]

    def was_corrected(self, fact: Fact) -> bool:
        with self._lock:
            return self._spans[fact.id].is_corrected

    def ended_by(self, fact: Fact) -> Sourced | None:
        with self._lock:
            return self._spans[fact.id].ended_by

    def last_said(self, fact: Fact) -> Sourced:
        with self._lock:
            return next(reversed(self._spans[fact.id].stated.values()))

    def stating(self, fact: Fact) -> list[Sourced]:
        """The last few times that it was said."""
        with self._lock:
            return list(islice(reversed(self._spans[fact.id].stated.values()), _MOST_DOUBTS))

    def statement_ids(self, fact: Fact) -> list[str]:
        with self._lock:
            return list(self._spans[fact.id].stated)

    def ids_of_same_fact(self, sourced: Sourced) -> list[str]:
        """The IDs of this statement and of all that say the same."""
        with self._lock:
            spans = self._ledger.by_source.get(sourced.source, ())
            return [key for span in spans if sourced in span.stated.values() for key in span.stated]

    def doubts(self, fact: Fact) -> list[Sourced]:
        """The guesses and bare corrections that came after it was last stated."""
        with self._lock:
            span, last = self._spans[fact.id], self.last_said(fact)
            found = [*span.person.doubts.get(span.relation, [])[-_MOST_DOUBTS:], *span.corrections[-_MOST_DOUBTS:]]
            return [sourced for sourced in found if sourced.order > last.order]

    def corrections_after(self, seq: int) -> list[str]:
        """The ID of a bare correction right after the message with this number, if there is one."""
        with self._lock:
            following = range(seq + 1, seq + NEXT_MESSAGE + 1)
            return [self._ledger.corrections[at] for at in following if at in self._ledger.corrections]

    def open_matter(self, relation: str) -> tuple[Sourced | None, list[Sourced]]:
        """For a relation of the user's with no fact: what ended the last one, and the guesses since."""
        with self._lock:
            ended = self._ledger.last_ended.get((self._ledger.user, relation))
            cause = ended.ended_by if ended else None
            guesses = self._ledger.user.doubts.get(relation, [])[-_MOST_DOUBTS:]
            return cause, [sourced for sourced in guesses if not cause or sourced.order > cause.order]

    def outcome(self, fact: Fact) -> tuple[str, list[Fact]]:
        """Of a fact that has ended: the ID of the message with the last word on it, and what holds instead."""
        with self._lock:
            ledger, span = self._ledger, self._spans[fact.id]
            while cause := span.ended_by:
                person, kinds = span.person, (span.relation, opposite(span.relation))
                again = (person.holding.get(kind or "", {}) for kind in kinds)
                begun = (s for s in ledger.by_source.get(cause.source, ()) if s.number > span.number)
                heirs = [
                    *(held for holding in again for held in _in_place_of(span, holding)),
                    *(heir for heir in begun if heir.person is person and heir.relation in kinds),
                ]
                if not heirs:
                    return cause.source, []
                span = heirs[0]
            [held] = self._facts([span])
            return held.sources[-1], [held]

    def reassigned_fact_ids(self, gone: Iterable[str]) -> list[tuple[str, int]]:
        """For each fact that outlives the message that gave it its ID: that ID, and the row that takes it over."""
        with self._lock:
            going, heirs = set(gone), []
            for span in {span for source in going for span in self._ledger.by_source.get(source, ())}:
                if left := [sourced for sourced in span.stated.values() if sourced.source not in going]:
                    heirs.append((span.id, min(left, key=lambda sourced: sourced.seq).row))
            return heirs

    def _of(self, people: Iterable[Person], relation: str | None, last: int | None) -> list[Fact]:
        kinds = (h for person in people for kind, h in person.holding.items() if relation in (None, kind))
        spans = [span for holding in kinds for span in islice(reversed(holding.values()), last)]
        return self._facts(sorted(spans, key=lambda span: span.number)[-(last or 0) :])

    def _facts(self, spans: Iterable[Span]) -> list[Fact]:
        facts = []
        for span in spans:
            self._spans[span.id] = span
            since, until = next(iter(span.stated.values())).at, span.ended_by.at if span.ended_by else None
            sources = tuple(dict.fromkeys(sourced.source for sourced in span.stated.values()))
            person = span.person
            kin = min(person.kin, default=None) if len(self._ledger.people[entity(person.name)]) > 1 else None
            facts.append(Fact(span.id, person.name, span.relation, span.value, since, until, sources, kin))
        return facts


def _holding(spans: Sequence[Span]) -> list[Span]:
    return [span for span in spans if span.ended_by is None]


def _in_place_of(ended: Span, holding: dict[str, Span]) -> list[Span]:
    if is_single(ended.relation):
        return list(holding.values())
    return [holding[ended.key]] if ended.key in holding else []
