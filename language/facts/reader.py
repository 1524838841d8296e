"""Reads a text of one language clause by clause, keeping in mind whom the clause before was about."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from itertools import takewhile

from threadkeep.language.catalog import languages
from threadkeep.language.facts.clauses import Clause, asserted_clauses, prose_sentences
from threadkeep.language.facts.kin import kin_in, kin_named
from threadkeep.language.facts.relations import PEOPLE_AND_PETS, SIMILAR_NAME, favorite, similar_names
from threadkeep.language.facts.values import LISTED, is_doubtful, is_given_name, is_known, leading_name, read_values
from threadkeep.language.phrases import Found, phrases
from threadkeep.language.spelling import plain, tidy
from threadkeep.language.words import fold
from threadkeep.records import USER, Statement

_MOST_ITEM_WORDS = 3
_NO_ONES_NAMES = frozenset({USER, "human", "me"})
_YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)")
_MOVES = "moves", "opening"
_AMBIGUOUS = "guesses", "given_name", *_MOVES  # "I moved to X" may be said of a town or of a database
_JOBS = "works_at", "works_as"
_TASTES = "likes", "dislikes", "prefers"


@dataclass
class Reader:
    language: str
    known: Collection[str]
    own_names: Collection[str]
    year: int | None
    sentence: str = ""  # in its plain spelling
    rest: str = ""  # the sentence after it
    opening: bool = True  # no clause of the sentence has been read yet
    statements: list[Statement] = field(default_factory=list)
    last: Statement | None = None  # what the clause before said
    by_writer: Statement | None = None  # the same, if the next clause may leave out its "I"
    person: tuple[str, str] | None = None  # the name and kin of whom "he" or "she" would mean
    introduced: dict[str, str] = field(default_factory=dict)  # the kin of each name

    def read(self, text: str) -> list[Statement]:
        said = prose_sentences(text)
        for sentence, following in zip(said, [*said[1:], ""], strict=False):
            self.sentence, self.rest = plain(tidy(sentence)), plain(following)
            if not self._read_correction(tidy(sentence)):
                self._read_sentence(sentence)
        return self.statements

    def _read_correction(self, sentence: str) -> bool:
        """ "My dog is called Pippa, not Pip"."""
        found = phrases(self.language, "statements", "instead_of").within(self.sentence)
        if not found or "?" in self.sentence:
            return False
        count = len(self.statements)
        self._read_sentence(sentence[: found.start])
        if self.last is None or not self.last.holds or len(self.statements) == count:
            del self.statements[count:]
            return False
        self.statements[-1] = replace(self.statements[-1], replaces=found.part("old", sentence))
        return True

    def _read_sentence(self, sentence: str) -> None:
        self.opening, self.last, self.by_writer = True, None, None
        items: list[Clause] = []
        for clause in asserted_clauses(self._without_apposition(sentence), self.language):
            said = (
                self._about_someone(clause)
                or self._about_writer(clause)
                or self._correction(clause)
                or self._respelling(clause)
            )
            self.opening = self.opening and not clause.simple
            if not said and self.last and self.last.relation in (*LISTED, *_TASTES):
                items.append(clause)
                continue
            self._continue_list(items)
            self._note(said)
        self._continue_list(items)

    def _without_apposition(self, sentence: str) -> str:
        """The commas of "my brother, Rui, lives…" part no clauses."""
        found = "," in sentence and phrases(self.language, "statements", "apposition").within(plain(sentence))
        if not found:
            return sentence
        start, end = found.places["name"]
        return sentence[: start - 1] + sentence[start:end] + sentence[end + 1 :]

    def _note(self, said: list[Statement]) -> None:
        corrects = bool(said) and phrases(self.language, "statements", "corrects").starting(self.sentence)
        for statement in said:
            if statement.relation in _JOBS and statement.holds and statement.sure and self._replaces():
                self.statements.append(replace(statement, value="", holds=False))
            respells = corrects and statement.holds and statement.relation in PEOPLE_AND_PETS
            self.statements.append(replace(statement, replaces=SIMILAR_NAME) if respells else statement)
        self.last = last = said[-1] if said else None
        self.by_writer = last if last and last.subject == USER else None
        if last and last.relation in PEOPLE_AND_PETS:
            self.person = last.value, last.relation
            self.introduced[last.value] = last.relation
        else:
            self.person = (last.subject, last.kin) if last and last.subject != USER else None

    def _replaces(self) -> bool:
        """A second job holds beside the first, unless the sentence tells of a change: "I now work at…"."""
        changes, adds = (self._says(name, self.sentence) for name in ("changes", "adds"))
        return changes and not adds

    def _says(self, entry: str, simple: str) -> bool:
        return phrases(self.language, "statements", entry).within(simple) is not None

    def _about_writer(self, clause: Clause) -> list[Statement]:
        found = phrases(self.language, "statements", "forms").whole(clause.simple)
        if not found:
            return self._with_subject_left_out(clause)
        if found.meaning == "introduces":
            return self._introduction(found, clause)
        if found.meaning == "given_name" and not self._introduces_self(found.part("name")):
            return []
        if found.meaning == "opening" and not self.opening:
            return []
        return self._stated(USER, found, clause)

    def _with_subject_left_out(self, clause: Clause) -> list[Statement]:
        """ "I'm Ana, 34, and live in Porto", or "I have a dog called Rex and a cat called Tom"."""
        if self.by_writer is None:
            return []
        openings = languages()[self.language]["statements"]["writer"]
        is_kin = self.by_writer.relation in PEOPLE_AND_PETS
        for kind in ("kin",) if is_kin else ("any", self.by_writer.relation):
            whole = Clause.of(openings.get(kind, "") + clause.written)
            found = phrases(self.language, "statements", "forms").whole(whole.simple)
            if found and found.meaning not in ("guesses", "given_name", "introduces"):
                return self._stated(USER, found, whole) if not is_kin or "kin" in found.places else []
        return []

    def _introduces_self(self, name: str) -> bool:
        """ "Hi, this is Eva" does, and "this is Eva, my sister" does not."""
        greets = self._says("greets", self.sentence)
        return greets and is_given_name(name) and not kin_named(self.sentence, self.language)

    def _introduction(self, found: Found, clause: Clause) -> list[Statement]:
        """A name, as in "my brother Rui", and what the clause goes on to say about him."""
        start = found.places["rest"][0]
        rest, kin = clause.after(start), self._relation("kin_name", found, clause)
        if nameless := self._predicate("", kin, Clause.of(f" {rest.written}")):
            return nameless
        name = leading_name(rest.written, self.language)
        if not name and is_given_name(rest.written):
            name = rest.written.partition(" ")[0]
        if not read_values(name, kin, self.language, guessed=True) or name[-2:] in ("'s", "’s"):
            return []
        return [Statement(USER, kin, name), *self._predicate(name, kin, rest.after(len(name)))]

    def _about_someone(self, clause: Clause) -> list[Statement]:
        for name in (*self.introduced, *self.known):
            kin = self.introduced.get(name, "")
            named = clause.after(phrases(self.language, "statements", "article").skip(clause.simple))  # "o Rui"
            if named.simple.startswith(plain(name)) and (said := self._predicate(name, kin, named.after(len(name)))):
                return said
        if self.person is None:
            return []
        pronoun = phrases(self.language, "statements", "pronoun").starting(clause.simple)
        if pronoun or self.last:
            rest = clause.written[pronoun.end if pronoun else 0 :].lstrip()
            return self._predicate(*self.person, Clause.of(f" {rest}"))
        return []

    def _predicate(self, subject: str, kin: str, clause: Clause) -> list[Statement]:
        found = phrases(self.language, "statements", "predicates").whole(clause.simple)
        return [replace(said, kin=kin) for said in self._stated(subject, found, clause)] if found else []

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
        return [replace(denied, value=value, holds=True) for value in values]

    def _respelling(self, clause: Clause) -> list[Statement]:
        """ "Actually it's Samira", from someone who was Sam. From anyone else it may be about anyone."""
        found = phrases(self.language, "statements", "it_is").starting(clause.simple)
        if not found or not self._says("corrects", self.sentence):
            return []
        stated = (statement.value for statement in self.statements if statement.relation == "name")
        old = [name for name in (*self.own_names, *stated) if name not in _NO_ONES_NAMES]
        names = read_values(clause.written[found.end :], "name", self.language, guessed=True)
        return [Statement(USER, "name", name) for name in names if any(similar_names(name, was) for was in old)]

    def _continue_list(self, items: list[Clause]) -> None:
        """Takes the clauses after "I like A" as more of its list, if they read as one: ", B and C"."""
        last, values = self.last, []
        if last is None:
            return
        groups = [read_values(item.written, last.relation, self.language) for item in items]
        items.clear()
        if self._was_an_adjective(last, list(takewhile(bool, groups))):
            self.statements[-1] = replace(self.statements[-1], sure=False)
            return
        for group in groups if last.relation in LISTED else ():
            if not group or any(value.count(" ") >= _MOST_ITEM_WORDS for value in group):
                break
            values += group
        if len(values) > 1:
            self.statements += [replace(last, value=value) for value in values]

    def _was_an_adjective(self, last: Statement, groups: list[list[str]]) -> bool:
        """In "I prefer clear, concise answers" single words lead up to a phrase, and no "and" makes it a list."""
        if not (last.holds and last.relation in _TASTES) or any(len(group) > 1 for group in groups):
            return False
        values = [last.value, *(group[0] for group in groups)]
        single = list(takewhile(lambda value: value.islower() and " " not in value, values))
        rest = values[len(single) :]
        if not (single and rest and all(" " in value for value in rest)):
            return False
        return plain(", ".join([*single, rest[0]])) in self.sentence

    def _stated(self, subject: str, found: Found, clause: Clause) -> list[Statement]:
        """A form's parts are named for their relations. An ambiguous form is a guess unless its value is known."""
        is_move, is_ambiguous = found.meaning in _MOVES, found.meaning in _AMBIGUOUS
        after = self.sentence.partition(clause.simple[: found.places["lives_in"][0] + 1])[2] if is_move else ""
        if self._says("over", after) or _is_closed_period(self.sentence, self.year):
            return []
        is_current = not (is_move and (self._is_old_news(self.sentence) or self._says("over", self.rest)))
        statements = []
        for part in found.places.keys() - {"kin", "thing", "key"}:
            relation = self._relation(part, found, clause)
            written, needs_capital = found.part(part, clause.written), is_ambiguous or found.meaning == "capitalised"
            values = read_values(written, relation, self.language, guessed=needs_capital)
            if part == "liked_verb":
                values = [_infinitive(value, self.language) for value in values]
            for value in values:
                is_clear = is_known(value, relation) if is_ambiguous else not is_doubtful(value, relation)
                sure = found.meaning == "ends" or (is_current and is_clear)
                statements.append(Statement(subject, relation, value, found.meaning != "ends", sure))
        return sorted(statements, key=lambda statement: statement.relation)

    def _is_old_news(self, simple: str) -> bool:
        """A move of years ago says little about today."""
        years = [int(year) for year in _YEAR.findall(simple)]
        return any(year < (self.year or year + 1) for year in years) or self._says("long_ago", simple)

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


def _is_closed_period(simple: str, this_year: int | None) -> bool:
    years = {int(year) for year in _YEAR.findall(simple)}
    return len(years) > 1 and max(years) < (this_year or max(years) + 1)


def _infinitive(verb: str, language: str) -> str:
    for ending, instead in languages()[language]["facts"].get("infinitives", {}).items():
        if re.search(ending, verb):
            return re.sub(ending, instead, verb).capitalize()
    return verb
