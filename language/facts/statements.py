"""The facts that a message states in plain words. These rules would rather miss a fact than invent one."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from difflib import SequenceMatcher

from threadkeep.language.catalog import languages
from threadkeep.language.facts.clauses import Clause, asserted_clauses, prose_sentences
from threadkeep.language.facts.kin import kin_in, kin_named
from threadkeep.language.facts.relations import PEOPLE_AND_PETS, favorite
from threadkeep.language.facts.values import LISTED, is_given_name, leading_name, read_values
from threadkeep.language.phrases import Found, phrases, word_set
from threadkeep.language.spelling import plain, tokens
from threadkeep.language.words import fold
from threadkeep.records import USER, Statement

_LONGEST_MESSAGE = 10_000  # anything longer was pasted, and its "I" is seldom the user
_MOST_ITEM_WORDS = 3
_ALIKE = 0.6  # the share of their letters that a name and its correction have in common
_NO_ONES_NAMES = frozenset({USER, "human", "me"})


def find_statements(text: str, known: Collection[str] = (), own_names: Collection[str] = ()) -> list[Statement]:
    """What the writer says about themselves, and about the people whose names are `known`.

    "Actually it's Samira" gives a name only if it is like one of `own_names`, those that the writer has had.
    """
    if len(text) > _LONGEST_MESSAGE:
        return []
    simple = plain(text)
    words = tokens(simple)
    spoken = [code for code in languages() if not word_set(code, "statements", "cues").isdisjoint(words)]
    names = [name for name in known if name != USER and plain(name) in simple] if spoken else []
    statements: list[Statement] = []
    for language in spoken:
        if (names or _has_hint(simple, language)) and not phrases(language, "statements", "fiction").within(simple):
            statements += _Reader(language, names, own_names).read(text)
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
    own_names: Collection[str]
    sentence: str = ""
    opening: bool = True  # no clause of the sentence has been read yet
    statements: list[Statement] = field(default_factory=list)
    last: Statement | None = None  # what the clause before said
    person: str | None = None  # whom "he" or "she" would mean

    def read(self, text: str) -> list[Statement]:
        for sentence in prose_sentences(text):
            self.sentence, self.opening, self.last, about_writer = sentence, True, None, False
            items: list[Clause] = []
            for clause in asserted_clauses(self._without_apposition(sentence), self.language):
                said = (
                    self._about_someone(clause)
                    or self._about_writer(clause, implied=about_writer)
                    or self._correction(clause)
                    or self._respelling(clause)
                )
                self.opening = self.opening and not clause.simple
                if not said and self.last and self.last.relation in LISTED:
                    items.append(clause)
                    continue
                self._continue_list(items)
                self._note(said)
                about_writer = bool(said) and self.person is None
            self._continue_list(items)
        return self.statements

    def _without_apposition(self, sentence: str) -> str:
        """The commas of "my brother, Rui, lives…" part no clauses."""
        found = "," in sentence and phrases(self.language, "statements", "apposition").within(plain(sentence))
        if not found:
            return sentence
        start, end = found.places["name"]
        return sentence[: start - 1] + sentence[start:end] + sentence[end + 1 :]

    def _note(self, said: list[Statement]) -> None:
        for statement in said:
            if statement.relation in ("works_at", "works_as") and statement.holds and self._replaces():
                self.statements.append(Statement(statement.subject, statement.relation, "", holds=False))
        self.statements += said
        self.last = said[-1] if said else None
        if self.last and self.last.relation in PEOPLE_AND_PETS:
            self.person = self.last.value
            self.names.append(self.person)
        else:
            self.person = self.last.subject if self.last and self.last.subject != USER else None

    def _replaces(self) -> bool:
        """A second job holds beside the first, unless the sentence tells of a change: "I now work at…"."""
        simple = plain(self.sentence)
        changes, adds = (phrases(self.language, "statements", name).within(simple) for name in ("changes", "adds"))
        return bool(changes and not adds)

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
        if found.meaning == "given_name" and not self._introduces_self(found.part("name")):
            return []
        if found.meaning == "opening" and not self.opening:
            return []
        return self._stated(USER, found, clause)

    def _introduces_self(self, name: str) -> bool:
        """ "Hi, this is Eva" does, and "this is Eva, my sister" does not."""
        greets = phrases(self.language, "statements", "greets").within(plain(self.sentence))
        return bool(greets) and is_given_name(name) and not kin_named(self.sentence, self.language)

    def _introduction(self, found: Found, clause: Clause) -> list[Statement]:
        """A name, as in "my brother Rui", and what the clause goes on to say about him."""
        rest = clause.after(found.places["rest"][0])
        relation = self._relation("kin_name", found, clause)
        name = leading_name(rest.written, self.language)
        if not name and is_given_name(rest.written):
            name = rest.written.partition(" ")[0]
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
        if denied is None or denied.holds or denied.relation not in ("name", "lives_in", "works_at"):
            return []
        found = phrases(self.language, "statements", "correction").starting(clause.simple)
        if not found:
            return []
        values = read_values(
            clause.written[found.end :], denied.relation, self.language, guessed=not denied.value.islower()
        )
        return [Statement(denied.subject, denied.relation, value) for value in values]

    def _respelling(self, clause: Clause) -> list[Statement]:
        """ "Actually it's Samira", from someone who was Sam. From anyone else it may be about anyone."""
        found = phrases(self.language, "statements", "it_is").starting(clause.simple)
        if not found or not phrases(self.language, "statements", "corrects").within(plain(self.sentence)):
            return []
        stated = (statement.value for statement in self.statements if statement.relation == "name")
        old = [plain(name) for name in (*self.own_names, *stated) if name not in _NO_ONES_NAMES]
        names = read_values(clause.written[found.end :], "name", self.language, guessed=True)
        return [Statement(USER, "name", name) for name in names if any(_alike(plain(name), was) for was in old)]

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
            guessed = found.meaning in ("guesses", "ends_guessed", "given_name")
            values = read_values(written, relation, self.language, guessed=guessed)
            if part == "liked_verb":
                values = [_infinitive(value, self.language) for value in values]
            statements += [
                Statement(subject, relation, value, not found.meaning.startswith("ends")) for value in values
            ]
        return sorted(statements, key=lambda statement: statement.relation)

    def _relation(self, part: str, found: Found, clause: Clause) -> str:
        if part == "kin_name":
            return kin_in(found, self.language) or "friend"
        if part == "liked_verb":
            return "likes"
        if part == "favorite":
            return favorite(found.part("thing", clause.written), self.language)
        if part == "setting":
            key = "_".join(fold(found.part("key", clause.written)).split())
            return "summary_length" if key == "summary_length" else f"pref:{key}"
        return part


def _alike(name: str, other: str) -> bool:
    first, second = name.partition(" ")[0], other.partition(" ")[0]
    return first.startswith(second) or SequenceMatcher(None, first, second).ratio() >= _ALIKE


def _infinitive(verb: str, language: str) -> str:
    for ending, instead in languages()[language]["facts"].get("infinitives", {}).items():
        if re.search(ending, verb):
            return re.sub(ending, instead, verb).capitalize()
    return verb
