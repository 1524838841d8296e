"""Facts: what follows from a user's statements, read in the order of their dates."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from hashlib import blake2b

from threadkeep.language.facts.relations import PEOPLE_AND_PETS, is_single, opposite, value_key
from threadkeep.language.words import fold, words
from threadkeep.records import USER, Fact
from threadkeep.storage.statements import Sourced

_LINKS_FOLLOWED = 2
_WORD_BEGINNING = 4  # stands in for a stem, in any language


@dataclass
class _Span:
    first: Sourced
    value: str
    until: datetime | None = None
    sources: dict[str, None] = field(default_factory=dict)

    @cached_property
    def id(self) -> str:
        said = self.first.statement
        identity = "\0".join((said.subject, said.relation, said.value, self.first.source))
        return blake2b(identity.encode(), digest_size=5).hexdigest()

    def fact(self) -> Fact:
        said = self.first.statement
        return Fact(self.id, said.subject, said.relation, self.value, self.first.at, self.until, tuple(self.sources))


def work_out(statements: Iterable[Sourced]) -> list[Fact]:
    """Every fact that ever held, oldest first."""
    spans: list[_Span] = []
    holding: dict[tuple[str, str | None], dict[str, _Span]] = {}
    latest: dict[tuple[str, str, str], tuple[_Span, str]] = {}  # of each value: its last span, and what ended it

    def end(subject: str, relation: str | None, keys: Iterable[str], cause: Sourced) -> None:
        for key in list(keys):
            if span := holding.get((subject, relation), {}).pop(key, None):
                span.until = cause.at
                latest[subject, str(relation), key] = span, cause.source

    for sourced in statements:
        said = sourced.statement
        subject, key = _entity(said.subject), value_key(said.value, said.relation)
        values = holding.setdefault((subject, said.relation), {})
        if not said.holds:
            # It names what it ends by value or by ID; with neither, it ends them all.
            ended = (held for held, span in values.items() if held == key or said.value in ("", span.id))
            end(subject, said.relation, ended, sourced)
            continue
        if key not in values:
            end(subject, opposite(said.relation), [key], sourced)
            end(subject, said.relation, values if is_single(said.relation) else (), sourced)
            span, ended_by = latest.get((subject, said.relation, key), (None, None))
            if span is None or ended_by != sourced.source:  # a list that is set anew keeps the entries it repeats
                spans.append(span := _Span(sourced, said.value))
            span.until, values[key] = None, span
        if is_single(said.relation):
            values[key].value = said.value  # "Jurgen", corrected to "Jürgen"
        values[key].sources[sourced.source] = None
    return [span.fact() for span in spans]


def _entity(name: str) -> str:
    return " ".join(fold(name).split())


@dataclass(frozen=True)
class Knowledge:
    """One user's facts, as a small graph."""

    ever: Sequence[Fact] = ()

    @cached_property
    def now(self) -> list[Fact]:
        return [fact for fact in self.ever if fact.until is None]

    @cached_property
    def entities(self) -> frozenset[str]:
        return frozenset(name for fact in self.now for name in entities_in(fact.subject, fact.relation, fact.value))

    @cached_property
    def _by_subject(self) -> dict[str, list[Fact]]:
        found: dict[str, list[Fact]] = {}
        for fact in self.now:
            found.setdefault(_entity(fact.subject), []).append(fact)
        return found

    @cached_property
    def _by_word(self) -> dict[str, list[int]]:
        found: dict[str, list[int]] = {}
        for place, fact in enumerate(self.now):
            for word in words(f"{fact.subject} {fact.relation} {fact.value}"):
                found.setdefault(word[:_WORD_BEGINNING], []).append(place)
        return found

    def of(self, subject: str, relation: str | None = None) -> list[Fact]:
        return [fact for fact in self._by_subject.get(_entity(subject), ()) if relation in (None, fact.relation)]

    def mentioning(self, wanted: Iterable[str]) -> list[Fact]:
        """The facts with any of these words: those with the most last, and among equals the newest."""
        counts = Counter(place for word in wanted for place in self._by_word.get(word[:_WORD_BEGINNING], ()))
        return [self.now[place] for place in sorted(counts, key=lambda place: (counts[place], place))]

    def about(self, entity: str, history: bool = False) -> list[Fact]:
        """The entity's facts, and those of the entities they lead to. The user, who links to all, leads nowhere."""
        facts = self.ever if history else self.now
        reached = {_entity(entity)}
        found = {fact for fact in facts if _entity(fact.value) in reached}
        for _ in range(_LINKS_FOLLOWED):
            linked = {fact for fact in facts if _entity(fact.subject) in reached}
            found |= linked
            reached |= {_entity(fact.value) for fact in linked} - {USER}
        return [fact for fact in facts if fact in found]


def entities_in(subject: str, relation: str, value: str) -> list[str]:
    """The people and pets that a fact brings in, whom later messages may speak of by name."""
    return [name for name in (subject, value if relation in PEOPLE_AND_PETS else USER) if name != USER]
