"""Which language a message is in, from its common words and its letters."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import chain

from threadkeep.language.catalog import languages
from threadkeep.language.phrases import word_set
from threadkeep.language.spelling import plain

_SAMPLE_CHARS, _OPENING_CHARS = 1_000, 200
_FIRST_WORD = 1.5  # a sentence begins in its own language, whatever it goes on to quote
_CAPITALISED = 0.5  # it may be part of a name or a title
_SPELLING = 0.4  # an unknown word that only looks like the language's
_LATIN = "A-Za-zÀ-ÖØ-öø-ɏ"
# A single Latin letter is a word only between words: not the e of 1e5 or sqrt(e).
_WORD = re.compile(rf"[{_LATIN}]{{2,}}|(?<!\S)[{_LATIN}](?=['’]| \w)|[^\W\d_{_LATIN}]")


def detect_language(text: str) -> str | None:
    """The language's code, or None when the text gives no sign or fits two languages equally."""
    return _language_of(text[:_SAMPLE_CHARS])


def opening_language(text: str) -> str | None:
    """The language that the text begins in, whatever it goes on to paste. Quicker, too."""
    return _language_of(text[:_OPENING_CHARS])


@lru_cache(maxsize=64)  # one message is asked about by several readers
def _language_of(sample: str) -> str | None:
    words = _WORD.findall(unicodedata.normalize("NFC", sample))
    if all(len(word) == 1 and word.isascii() for word in words):
        return None
    scores: defaultdict[str, float] = defaultdict(float)
    for language, score in chain(_signs(words[0], is_first=True), *map(_signs, words[1:])):
        scores[language] += score
    best = max(scores.values(), default=0)
    leaders = [language for language, score in scores.items() if best - score < 1e-9]
    return leaders[0] if len(leaders) == 1 else None


@lru_cache(maxsize=30_000)
def _signs(word: str, is_first: bool = False) -> tuple[tuple[str, float], ...]:
    """What a word adds to the score of each language."""
    known = _speakers().get(plain(word), ())
    weight = _FIRST_WORD if is_first else _CAPITALISED if word.istitle() and len(word) > 1 else 1
    alike = _spelled_like(word) if len(known) != 1 else ()
    return *((code, weight / len(known)) for code in known), *((code, _SPELLING * min(weight, 1)) for code in alike)


@cache
def _speakers() -> dict[str, tuple[str, ...]]:
    """The languages that use each common word."""
    speakers: dict[str, tuple[str, ...]] = {}
    for language in languages():
        for word in word_set(language, "words", "stop") | word_set(language, "detect", "common"):
            if word not in word_set(language, "detect", "no_sign"):
                speakers[word] = (*speakers.get(word, ()), language)
    return speakers


def _spelled_like(word: str) -> Iterator[str]:
    lower = word.lower()
    return (language for language, pattern in _spellings().items() if pattern.search(lower))


@cache
def _spellings() -> dict[str, re.Pattern[str]]:
    return {language: re.compile(data["detect"]["spelling"]) for language, data in languages().items()}
