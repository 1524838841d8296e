"""Kinds of things that questions ask for, and the words that their answers have instead: "instrument", "cello"."""

from dataclasses import dataclass
from functools import cache
from itertools import chain

from threadkeep.language.catalog import languages
from threadkeep.language.facts.kin import kin_named
from threadkeep.language.facts.relations import PETS
from threadkeep.language.facts.support import has_other_subject, speaks_of_self
from threadkeep.language.phrases import phrases
from threadkeep.language.requests.subjects import is_light
from threadkeep.language.spelling import plain
from threadkeep.language.words import content_words, fold, is_han, spaced, stems, words

_LONGEST = 300  # of a question, and of an answer: a long text has a word of every kind


@dataclass(frozen=True)
class Rewording:
    """A question as the words that an answer may have."""

    question: str
    language: str
    kinds: tuple[tuple[str, ...], ...]  # an answer has a word of each
    rest: tuple[str, ...]  # and all of these

    def query(self) -> str:
        return " OR ".join(f'"{word}"' if " " in word else word for word in self.kinds[0])

    def fits(self, text: str) -> bool:
        if len(text) > _LONGEST or not self._same_person(text):
            return False
        said, stemmed = spaced(text), set(stems(words(text), self.language))

        def has(word: str) -> bool:
            return spaced(word) in said or (word in self.rest and stems([word], self.language)[0] in stemmed)

        return all(map(has, self.rest)) and all(any(map(has, kind)) for kind in self.kinds)

    def _same_person(self, text: str) -> bool:
        """A word of the right kind is weak evidence, so it must be said of whom the question is about."""
        asked = kin_named(" ".join([self.question, *chain(*self.kinds)]), self.language)
        others = kin_named(text, self.language) - asked - set(PETS)
        own = speaks_of_self(text, self.language) and not has_other_subject(text, self.language)
        return own and not others and speaks_of_self(self.question, self.language)


def reword(question: str, language: str) -> Rewording | None:
    """None if the question asks for no kind that the language's data knows."""
    simple = plain(question[:_LONGEST])
    found = list(phrases(language, "kinds", "asked").each(simple))
    if not found:
        return None
    for kind in reversed(found):
        simple = f"{simple[: kind.start]} {simple[kind.end :]}"
    rest = [word for word in content_words(simple, language) if not (is_han(word) and len(word) > 1)]
    kinds = tuple(_members(language, name) for name in dict.fromkeys(kind.meaning for kind in found))
    return Rewording(question, language, kinds, tuple(word for word in rest if not is_light(word, language)))


@cache
def _members(language: str, kind: str) -> tuple[str, ...]:
    return tuple(fold(word) for word in languages()[language]["kinds"]["answers"][kind].split())
