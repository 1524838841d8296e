"""The facts that a message states in plain words. These rules would rather miss a fact than invent one."""

from collections.abc import Collection
from dataclasses import dataclass, field

from threadkeep.language.catalog import languages
from threadkeep.language.clauses import Clause, asserted_clauses, prose_sentences
from threadkeep.language.phrases import Found, phrases, vocabulary, word_set
from threadkeep.language.relations import PEOPLE_AND_PETS, favorite
from threadkeep.language.spelling import plain, tokens
from threadkeep.language.values import LISTED, leading_name, read_values
from threadkeep.language.words import fold
from threadkeep.records import USER, Statement

_LONGEST_MESSAGE = 10_000  # anything longer was pasted, and its "I" is seldom the user
_MOST_ITEM_WORDS = 3


def find_statements(text: str, known: Collection[str] = ()) -> list[Statement]:
    """What the writer says about themselves, and about the people whose names are `known`."""
    if len(text) > _LONGEST_MESSAGE:
        return []
    simple = plain(text)
    words = tokens(simple)
    spoken = [code for code in languages() if not word_set(code, "statements", "cues").isdisjoint(words)]
    names = [name for name in known if name != USER and plain(name) in simple] if spoken else []
    statements: list[Statement] = []
    for language in spoken:
        if (names or _has_hint(simple, language)) and not phrases(language, "statements", "fiction").within(simple):
            statements += _Reader(language, names).read(text)
    return list(dict.fromkeys(statements))


def _has_hint(simple: str, language: str) -> bool:
    """A second pre-filter, for a language whose cue words are in most messages."""
    return "hint" not in languages()[language]["statements"] or bool(
        phrases(language, "statements", "hint").within(simple)
    )


@dataclass
class _Reader:
    """Reads clause by clause, keeping in mind whom the one before was about."""

    language: str
    names: list[str]
    statements: list[Statement] = field(default_factory=list)
    last: Statement | None = None  # what the clause before said
    person: str | None = None  # whom "he" or "she" would mean

    def read(self, text: str) -> list[Statement]:
        for sentence in prose_sentences(text):
            self.last, about_writer = None, False
            items: list[Clause] = []
            for clause in asserted_clauses(sentence, self.language):
                said = (
                    self._about_someone(clause)
                    or self._about_writer(clause, implied=about_writer)
                    or self._correction(clause)
                )
                if not said and self.last and self.last.relation in LISTED:
                    items.append(clause)
                    continue
                self._continue_list(items)
                self._note(said)
                about_writer = bool(said) and self.person is None
            self._continue_list(items)
        return self.statements

    def _note(self, said: list[Statement]) -> None:
        self.statements += said
        self.last = said[-1] if said else None
        if self.last and self.last.relation in PEOPLE_AND_PETS:
            self.person = self.last.value
            self.names.append(self.person)
        else:
            self.person = self.last.subject if self.last and self.last.subject != USER else None

    def _about_writer(self, clause: Clause, *, implied: bool) -> list[Statement]:
        forms = phrases(self.language, "statements", "forms")
        found = forms.whole(clause.simple)
        if not found and implied:  # "I'm Ana and live in Porto"
            clause = Clause.of(languages()[self.language]["statements"]["writer"] + clause.written)
            found = forms.whole(clause.simple)
        if not found:
            return []
        if found.meaning == "introduces":
            return self._introduction(found, clause)
        return self._stated(USER, found, clause)

    def _introduction(self, found: Found, clause: Clause) -> list[Statement]:
        """A name, as in "my brother Rui", and what the clause goes on to say about him."""
        rest = clause.after(found.places["rest"][0])
        relation = self._relation("kin_name", found, clause)
        name = leading_name(rest.written, self.language)
        if not read_values(name, relation, self.language, guessed=True) or name[-2:] in ("'s", "’s"):
            return []
        return [Statement(USER, relation, name), *self._predicate(name, rest.after(len(name)))]

    def _about_someone(self, clause: Clause) -> list[Statement]:
        for name in self.names:
            if clause.simple.startswith(plain(name)) and (said := self._predicate(name, clause.after(len(name)))):
                return said
        if self.person is None:
            return []
        pronoun = phrases(self.language, "statements", "pronoun").starting(clause.simple)
        if pronoun or self.last:
            return self._predicate(
                self.person, Clause.of(" " + clause.written[pronoun.end if pronoun else 0 :].lstrip())
            )
        return []

    def _predicate(self, subject: str, clause: Clause) -> list[Statement]:
        found = phrases(self.language, "statements", "predicates").whole(clause.simple)
        return self._stated(subject, found, clause) if found else []

    def _correction(self, clause: Clause) -> list[Statement]:
        """The second half of "my name is not Sam, it's Samira"."""
        denied = self.last
        if denied is None or denied.holds or denied.relation not in ("name", "lives_in"):
            return []
        found = phrases(self.language, "statements", "correction").starting(clause.simple)
        if not found:
            return []
        values = read_values(
            clause.written[found.end :], denied.relation, self.language, guessed=not denied.value.islower()
        )
        return [Statement(denied.subject, denied.relation, value) for value in values]

    def _continue_list(self, items: list[Clause]) -> None:
        """Takes the clauses after "I like A" as more of its list, if they read as one: ", B and C"."""
        last, values = self.last, []
        if last is None:
            return
        for item in items:
            more = read_values(item.written, last.relation, self.language)
            if not more or any(value.count(" ") >= _MOST_ITEM_WORDS for value in more):
                break
            values += more
        if len(values) > 1:
            self.statements += [Statement(last.subject, last.relation, value, last.holds) for value in values]
        items.clear()

    def _stated(self, subject: str, found: Found, clause: Clause) -> list[Statement]:
        """A form's parts are named for their relations. Where it only guesses, a value must be capitalised."""
        statements = []
        for part in found.places.keys() - {"kin", "thing", "key"}:
            relation = self._relation(part, found, clause)
            written = found.part(part, clause.written)
            values = read_values(written, relation, self.language, guessed=found.meaning in ("guesses", "ends_guessed"))
            statements += [
                Statement(subject, relation, value, not found.meaning.startswith("ends")) for value in values
            ]
        return sorted(statements, key=lambda statement: statement.relation)

    def _relation(self, part: str, found: Found, clause: Clause) -> str:
        if part == "kin_name":
            return vocabulary(self.language, "statements", "kin").meaning(found.part("kin")) or "friend"
        if part == "favorite":
            return favorite(found.part("thing", clause.written), self.language)
        if part == "setting":
            key = "_".join(fold(found.part("key", clause.written)).split())
            return "summary_length" if key == "summary_length" else f"pref:{key}"
        return part
