"""Works out facts from statements, one message at a time and in the order of their dates."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta
from hashlib import blake2b

from threadkeep.language.facts import relations
from threadkeep.language.facts.relations import PARTNERS, PEOPLE_AND_PETS, is_single, opposite, value_key
from threadkeep.language.words import fold, words
from threadkeep.records import USER, Statement
from threadkeep.storage.statements import BY_RULE, Sourced

WORD_BEGINNING = 4  # stands in for a stem, in any language
_GAME = timedelta(hours=1)  # a game that nobody ends is over after so long
NEXT_MESSAGE = 2  # in numbers, as a reply may stand between
_SETTINGS = "summary_length", "pref:"


@dataclass(eq=False)
class Person:
    """The user, someone whom they introduced, or another speaker. Two may share a name."""

    name: str
    kin: set[str] = field(default_factory=set)
    holding: defaultdict[str, dict[str, "Span"]] = field(default_factory=lambda: defaultdict(dict))
    doubts: defaultdict[str, list[Sourced]] = field(default_factory=lambda: defaultdict(list))


@dataclass(eq=False)
class Span:
    """A fact while it is worked out."""

    person: Person
    relation: str
    value: str
    key: str
    number: int
    stated: dict[str, Sourced] = field(default_factory=dict)  # by the ID of each statement
    named_by: tuple[str, Sourced] | None = None  # the one that was stored first
    ended_by: Sourced | None = None
    linked: Person | None = None  # the brother, of "my brother is Rui"
    is_corrected: bool = False  # its spelling was set on purpose
    corrections: list[Sourced] = field(default_factory=list)  # such as "No, it's Bath", right after a source

    @property
    def id(self) -> str:
        assert self.named_by
        return self.named_by[1].fact_id or self.named_by[0]


class Ledger:
    def __init__(self) -> None:
        self.user = Person(USER)
        self.spans: list[Span] = []
        self.people: defaultdict[str, list[Person]] = defaultdict(list, {USER: [self.user]})
        self.by_source: defaultdict[str, list[Span]] = defaultdict(list)
        self.by_word: defaultdict[str, list[Span]] = defaultdict(list)
        self.last_ended: dict[tuple[Person, str], Span] = {}
        self.ended: defaultdict[str, list[Span]] = defaultdict(list)  # by the message that ended them
        self.corrections: dict[int, str] = {}  # the IDs of the bare ones, by their numbers
        self._by_statement: dict[str, Span] = {}
        self._guessed_links: dict[str, tuple[str, Sourced]] = {}
        self._last_stating: dict[int, Sourced] = {}  # by thread, like the next
        self._frames: dict[int, Sourced] = {}

    def read(self, message: Sequence[Sourced]) -> None:
        """Take in the statements of one message."""
        first = message[0]
        is_framed = self._is_framed(first)
        for statement_id, sourced in _with_ids(message):
            said = sourced.statement
            if said.relation in (relations.GAME, relations.FRAMES_NEXT):
                self._frames[sourced.thread] = sourced
                is_framed = is_framed and said.holds
            elif said.relation == relations.CORRECTS_LAST:
                self._note_correction(sourced)
            elif not _is_overruled(sourced, message):
                is_play = is_framed and not said.relation.startswith(_SETTINGS)
                self._take(statement_id, _with_certainty(sourced, sure=False) if is_play else sourced)
        if first.source in self.by_source:
            self._last_stating[first.thread] = first

    def _is_framed(self, sourced: Sourced) -> bool:
        frame = self._frames.get(sourced.thread)
        if frame is None or not frame.statement.holds or sourced.at - frame.at > _GAME:
            return False
        return frame.statement.relation == relations.GAME or sourced.seq - frame.seq <= NEXT_MESSAGE

    def _note_correction(self, sourced: Sourced) -> None:
        self.corrections[sourced.seq] = sourced.source
        last = self._last_stating.get(sourced.thread)
        if last and 0 < sourced.seq - last.seq <= NEXT_MESSAGE:
            for span in self.by_source[last.source]:
                span.corrections.append(sourced)

    def _take(self, statement_id: str, sourced: Sourced) -> None:
        said = sourced.statement
        is_by_id = said.replaces.startswith(relations.BY_ID)
        named = [self._by_statement[key] for key in said.replaces[1:].split() if is_by_id and key in self._by_statement]
        if is_by_id and not said.holds:
            self._end([span for span in named if not span.ended_by], sourced)
            return
        if said.holds and not said.value and said.relation == "favorite_topic":  # it was forgotten
            return
        self._confirm_link(said)
        people = [named[0].person] if named else self._people_meant(said)
        if not said.sure or len(people) != 1:
            self._note_doubt(sourced, people)
            if said.value and said.subject == USER and said.relation in PEOPLE_AND_PETS and said.holds:
                self._guessed_links[entity(said.value)] = statement_id, sourced
            return
        person, key = people[0], value_key(said.value, said.relation)
        holding = person.holding[said.relation]
        if not said.holds:  # with no value, it ends them all
            self._end([holding[key]] if key in holding else [] if said.value else list(holding.values()), sourced)
            return
        replaced = [span for span in named if not span.ended_by] if is_by_id else _replaced(said, holding)
        self._end(replaced, sourced)
        span = holding.get(key) or self._begin(person, key, sourced, replaced)
        if is_by_id or (_is_respelled(said) and not span.is_corrected and said.value != span.value.lower()):
            span.value, span.is_corrected = said.value, is_by_id
            if span.linked:
                span.linked.name = said.value
        span.stated[statement_id] = sourced
        if span.named_by is None or sourced.seq < span.named_by[1].seq:
            span.named_by = statement_id, sourced
        self._by_statement[statement_id] = span
        self.by_source[sourced.source].append(span)

    def _confirm_link(self, said: Statement) -> None:
        """ "My sister is Ayla" may tell her faith. "Ayla lives in Bern" shows that it was her name."""
        if said.sure and (link := self._guessed_links.pop(entity(said.subject), None)):
            statement_id, guess = link
            if not self.user.holding[guess.statement.relation]:
                self._take(statement_id, _with_certainty(guess, sure=True))

    def _people_meant(self, said: Statement) -> list[Person]:
        if not said.subject:  # "my sister lives in Ghent"
            return [link.linked for link in self.user.holding[said.kin].values() if link.linked]
        named = self.people[entity(said.subject)]
        if said.kin:
            return [self._person(said.subject, said.kin)]
        if not named:
            named.append(Person(said.subject))
        return named

    def _person(self, name: str, kin: str) -> Person:
        """A girlfriend who becomes a wife is one person. A sister and a colleague of one name are two."""
        named, alike = self.people[entity(name)], set(PARTNERS) if kin in PARTNERS else {kin}
        person = next((p for p in named if p is not self.user and (p.kin & alike or not p.kin)), None)
        if person is None:
            named.append(person := Person(name))
        person.kin.add(kin)
        return person

    def _note_doubt(self, sourced: Sourced, people: Sequence[Person]) -> None:
        said = sourced.statement
        if sourced.origin == BY_RULE or said.holds:
            for person in people:
                for relation in PARTNERS if said.relation == "partner" else (said.relation,):
                    person.doubts[relation].append(sourced)

    def _begin(self, person: Person, key: str, sourced: Sourced, replaced: Sequence[Span]) -> Span:
        said = sourced.statement
        holding, contrary = person.holding[said.relation], person.holding.get(opposite(said.relation) or "", {})
        self._end([contrary[key]] if key in contrary else [], sourced)
        self._end(list(holding.values()) if is_single(said.relation) else [], sourced)
        # A list that is set anew keeps the entries that it repeats.
        kept = (s for s in self.ended.get(sourced.source, ()) if s.ended_by and s not in replaced)
        span = next((s for s in kept if (s.person, s.relation, s.key) == (person, said.relation, key)), None)
        if span is None:
            self.spans.append(span := Span(person, said.relation, said.value, key, len(self.spans)))
            for word in words(f"{person.name} {said.relation} {said.value}"):
                self.by_word[word[:WORD_BEGINNING]].append(span)
            if said.relation in PEOPLE_AND_PETS:
                span.linked = self._linked(said, replaced)
        span.ended_by, holding[key] = None, span
        return span

    def _linked(self, said: Statement, replaced: Sequence[Span]) -> Person:
        """Whom a link names. Someone whose name is respelled keeps their facts; another name is another person."""
        respelled = (span.linked for span in replaced if relations.is_respelling(said.value, span.value))
        person = next(filter(None, respelled), None)
        if person is None:
            return self._person(said.value, said.relation)
        self.people[entity(person.name)].remove(person)
        self.people[entity(said.value)].append(person)
        person.name = said.value
        return person

    def _end(self, spans: Sequence[Span], cause: Sourced) -> None:
        for span in dict.fromkeys(spans):
            del span.person.holding[span.relation][span.key]
            span.ended_by = cause
            self.ended[cause.source].append(span)
            self.last_ended[span.person, span.relation] = span


def entity(name: str) -> str:
    return " ".join(fold(name).split())


def _with_ids(message: Sequence[Sourced]) -> Iterator[tuple[str, Sourced]]:
    """An ID tells where a statement stands and nothing of its value, which could be guessed from a digest."""
    counts: Counter[tuple[str, str]] = Counter()
    for sourced in message:
        relation = sourced.statement.relation.partition(":")[0]  # the rest is a key of the user's own
        counts[kind := (sourced.origin, relation)] += 1
        place = "\0".join((sourced.source, sourced.origin, relation, str(counts[kind]), "edited" * sourced.edited))
        yield blake2b(place.encode(), digest_size=6).hexdigest(), sourced


def _with_certainty(sourced: Sourced, *, sure: bool) -> Sourced:
    return replace(sourced, statement=replace(sourced.statement, sure=sure))


def _is_respelled(said: Statement) -> bool:
    """ "Jurgen", then "Jürgen". Where several values hold, another spelling is only a paraphrase."""
    return is_single(said.relation) or relations.is_name(said.relation)


def _replaced(said: Statement, holding: dict[str, Span]) -> list[Span]:
    if said.replaces == relations.SIMILAR_NAME:
        is_new = value_key(said.value, said.relation) not in holding
        return [span for span in holding.values() if is_new and relations.similar_names(said.value, span.value)][-1:]
    old = holding.get(value_key(said.replaces, said.relation)) if said.replaces else None
    return [old] if old else []


def _is_overruled(sourced: Sourced, message: Sequence[Sourced]) -> bool:
    """Whether a model read the same words otherwise, or called the rules' reading wrong."""
    ruled = sourced.statement
    if sourced.origin != BY_RULE or not ruled.holds:
        return False
    for read in (other.statement for other in message if other.origin != BY_RULE):
        same_kind = (entity(read.subject), read.relation) == (entity(ruled.subject), ruled.relation)
        if value_key(read.value) == value_key(ruled.value):
            if not (same_kind and read.holds and ruled.sure):
                return True
        elif same_kind and read.holds and is_single(read.relation):
            return True
    return False
