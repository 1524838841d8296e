"""Text as the words that search compares: lower case, without accents, and Chinese Simplified, in ones and twos."""

import re
import threading
import unicodedata
from collections.abc import Callable, Sequence
from functools import cache

import Stemmer

from threadkeep.language.catalog import DEFAULT_LANGUAGE, languages
from threadkeep.language.chinese import simplified

HAN = "\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0002ffff"
_RAISED_DIGITS = "⁰¹²³⁴⁵⁶⁷⁸⁹"
_HAN_RUN = re.compile(f"([{HAN}]+)")

_UPPER, _LOWER = "A-ZÀ-ÖØ-Þ", "a-zß-öø-ÿ"
# Where a word begins inside a name.
_HUMP = re.compile(f"[{_UPPER}](?:(?<=[{_LOWER}0-9].)|(?<=[{_UPPER}].)(?=[{_LOWER}]{{2}}))")
_LETTERS = re.compile(f"[{_UPPER}{_LOWER}0-9]{{4,}}")
_LONGEST_NAME = 60  # a longer run of letters is a key or encoded data


class _Folding(dict[int, str]):
    """A table for `str.translate` that learns each character when it first meets it."""

    def __missing__(self, code: int) -> str:
        parts = unicodedata.normalize("NFKD", chr(code)).casefold()
        kept = (part for part in parts if unicodedata.category(part) not in ("Mn", "Mc", "Cf"))
        self[code] = "".join(_folded_character(part) for part in kept)
        if chr(code) in _RAISED_DIGITS:  # an exponent or a footnote's mark is no part of the word before it
            self[code] = f" {self[code]} "
        return self[code]


def _folded_character(character: str) -> str:
    if character.isalnum():
        return simplified(character)
    return f" {character} " if unicodedata.category(character) == "So" else " "  # an emoji is a word


_FOLDING = _Folding()
_stemmers = threading.local()  # a Snowball stemmer must not be shared between threads


def fold(text: str) -> str:
    """Lower case without accents, and a space for each mark of punctuation."""
    return text.translate(_FOLDING)


def is_han(word: str) -> bool:
    return _HAN_RUN.match(word) is not None


def words(text: str) -> list[str]:
    """The folded words. Chinese has no spaces, so each character and each pair of neighbours counts as one."""
    folded = fold(text)
    if folded.isascii():
        return folded.split()
    return _HAN_RUN.sub(lambda run: f" {' '.join(_ones_and_twos(run[0]))} ", folded).split()


def camel_case_names(text: str) -> dict[str, str]:
    """Each name such as parseHTTPHeader, with its words: "parse HTTP Header"."""
    names = (name for name in _LETTERS.findall(text) if _HUMP.search(name)) if _HUMP.search(text) else ()
    return {name: _HUMP.sub(r" \g<0>", name) for name in names if len(name) <= _LONGEST_NAME}


def spaced(text: str) -> str:
    """The folded words and Chinese characters in order, a space around each: `in` on two of these finds a phrase."""
    return f" {' '.join(_HAN_RUN.sub(lambda run: ' '.join(['', *run[0], '']), fold(text)).split())} "


def _ones_and_twos(run: str) -> list[str]:
    return [*run, *(run[start : start + 2] for start in range(len(run) - 1))]


def content_words(text: str, language: str | None) -> list[str]:
    """The words that carry the meaning: `words` without the stop words of `language` and of Chinese."""
    stop = stop_words(language or DEFAULT_LANGUAGE)
    return [word for word in words(_han_stop_words().sub(" ", text)) if word not in stop]


@cache
def stop_words(language: str) -> frozenset[str]:
    return frozenset(fold(languages()[language]["words"]["stop"]).split())


@cache
def _han_stop_words() -> re.Pattern[str]:
    found = (word for language in languages() for word in stop_words(language) if is_han(word))
    return re.compile("|".join(sorted(found, key=len, reverse=True)))


def stems(folded_words: Sequence[str], language: str) -> list[str]:
    data = languages()[language]["words"]
    if "stemmer" not in data:
        return list(folded_words)
    if not hasattr(_stemmers, language):
        setattr(_stemmers, language, Stemmer.Stemmer(data["stemmer"], 0))
    regular = _regulariser(language)
    found: list[str] = getattr(_stemmers, language).stemWords([regular(word) for word in folded_words])
    return found


@cache
def _regulariser(language: str) -> Callable[[str], str]:
    """Undoes what a stemmer cannot: irregular forms, and endings that it knows only with their accents."""
    data = languages()[language]["search"]
    groups = [fold(group).split() for group in data.get("irregular", "").split(",")]
    base = {form: group[0] for group in groups for form in group[1:]}
    endings: dict[str, str] = data.get("endings", {})
    any_ending = tuple(endings)

    def regular(word: str) -> str:
        if word.endswith(any_ending) and word not in base:
            ending = next(ending for ending in any_ending if word.endswith(ending))
            return word.removesuffix(ending) + endings[ending]
        return base.get(word, word)

    return regular
