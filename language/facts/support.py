"""Signs that a text is about its writer, or adds to something."""

from functools import cache

from threadkeep.language.catalog import languages
from threadkeep.language.phrases import phrases
from threadkeep.language.spelling import plain
from threadkeep.language.words import fold, words


def has_first_person(text: str) -> bool:
    return not _listed("oneself").isdisjoint(words(text))


def has_second_person(text: str) -> bool:
    return not _listed("addressed").isdisjoint(words(text))


def speaks_of_self(sentence: str, language: str) -> bool:
    """Always true in a language that leaves its pronouns out."""
    return languages()[language]["claims"].get("drops_pronouns") or has_first_person(sentence)


def has_other_subject(sentence: str, language: str) -> bool:
    """Whether it begins with "the…" and never comes to its writer."""
    determiners = languages()[language]["search"].get("determiners", "").split()
    return fold(sentence).strip().partition(" ")[0] in determiners and not has_first_person(sentence)


def adds_to_earlier(text: str, language: str) -> bool:
    return phrases(language, "statements", "adds").within(plain(text)) is not None


@cache
def _listed(entry: str) -> frozenset[str]:
    return frozenset(word for data in languages().values() for word in fold(data["claims"][entry]).split())
