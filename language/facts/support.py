"""Signs that a text is about its writer, adds to something, or denies it."""

from functools import cache

from threadkeep.language.catalog import languages
from threadkeep.language.phrases import phrases
from threadkeep.language.spelling import plain
from threadkeep.language.words import fold, words


def has_first_person(text: str) -> bool:
    return not _listed("oneself", None).isdisjoint(words(text))


def has_second_person(text: str) -> bool:
    return not _listed("addressed", None).isdisjoint(words(text))


def speaks_of_self(sentence: str, language: str) -> bool:
    """Always true in a language that leaves its pronouns out."""
    return languages()[language]["claims"].get("drops_pronouns") or has_first_person(sentence)


def has_other_subject(sentence: str, language: str) -> bool:
    """Whether it begins with "the…" and never comes to its writer."""
    determiners = languages()[language]["search"].get("determiners", "").split()
    return fold(sentence).strip().partition(" ")[0] in determiners and not has_first_person(sentence)


def adds_to_earlier(text: str, language: str) -> bool:
    return phrases(language, "statements", "adds").within(plain(text)) is not None


def denies(clause: str, language: str) -> bool:
    return not _listed("denial", language).isdisjoint(words(clause))


@cache
def _listed(entry: str, language: str | None) -> frozenset[str]:
    chosen = [languages()[language]] if language else languages().values()
    return frozenset(word for data in chosen for word in fold(data["claims"][entry]).split())
