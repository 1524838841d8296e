"""Signs that a sentence bears out a claim about its writer."""

from threadkeep.language.catalog import languages
from threadkeep.language.words import fold, words


def speaks_of_self(sentence: str, language: str) -> bool:
    """Always true in a language that leaves its pronouns out."""
    return "oneself" not in languages()[language]["claims"] or _has(sentence, language, "oneself")


def denies(clause: str, language: str) -> bool:
    return _has(clause, language, "denial")


def _has(text: str, language: str, entry: str) -> bool:
    return not set(fold(languages()[language]["claims"][entry]).split()).isdisjoint(words(text))
