"""Which rows hold a word, in any of its forms."""

import re
import string
from array import array
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from threadkeep.language.catalog import languages
from threadkeep.language.words import is_han, stems

# How much a word counts as the one that was asked for.
SAME = 1.0
IN_COMPOUND = 0.8
PART_OF_IT = 0.6
MISSPELT = 0.6

_SHORTEST_PART = 4
_SHORTEST_MISSPELT = 5
_LONGEST_VARIED = 40
_MOST_COMPOUNDS = 200


class Lexicon:
    """Words are kept as typed and stemmed only when asked, so a short message's language is never guessed."""

    def __init__(self) -> None:
        self._rows: defaultdict[str, array[int]] = defaultdict(lambda: array("i"))
        self._by_stem: defaultdict[str, dict[str, list[str]]] = defaultdict(dict)
        self._stemmed: defaultdict[str, int] = defaultdict(int)
        self._long_words, self._listed = "", 0

    def add(self, words: Sequence[str], ends: Sequence[int], rows: NDArray[np.intc]) -> None:
        """`rows` has those of each word in turn, up to its end."""
        held, packed, size, start = self._rows, memoryview(rows.tobytes()), rows.itemsize, 0
        for word, end in zip(words, ends, strict=True):
            held[word].frombytes(packed[start * size : end * size])
            start = end

    def rows(self, word: str) -> NDArray[np.int32]:
        return np.array(self._rows.get(word, ()), dtype=np.int32)

    def inflections(self, word: str, language: str | None) -> set[str]:
        if is_han(word):
            return {word} & self._rows.keys()
        return {form for code in _spoken(language) for form in self._stems(code).get(stems([word], code)[0], ())}

    def forms(self, word: str, language: str | None) -> dict[str, float]:
        """The stored words that may stand for `word`, with how much each counts."""
        same = self.inflections(word, language)
        found: dict[str, float] = {}
        if word.isalpha() and not is_han(word) and len(word) <= _LONGEST_VARIED:
            if len(word) >= _SHORTEST_MISSPELT:
                found |= dict.fromkeys(self._misspellings(word, language, stored=bool(same)), MISSPELT)
            for code in _spoken(language):
                if languages()[code]["search"].get("compounds"):
                    found |= dict.fromkeys(self._parts(word, code), PART_OF_IT)
                    found |= dict.fromkeys(self._compounds(word, code), IN_COMPOUND)
        return found | dict.fromkeys(same, SAME)

    def _misspellings(self, word: str, language: str | None, stored: bool) -> list[str]:
        """A word that was never stored may be the slip; otherwise only a word that was stored once may be."""
        near = _one_edit_away(word)
        if stored:
            return [other for other in self._rows.keys() & near if len(self._rows[other]) == 1]
        # In the shortest words, a slip and another ending together make another word: "movie", "moved".
        by_stem = [self._stems(code) for code in _spoken(language) if len(word) > _SHORTEST_MISSPELT]
        inflected = (form for forms in by_stem for stem in forms.keys() & near for form in forms[stem])
        return [*(self._rows.keys() & near), *inflected]

    def _compounds(self, word: str, language: str) -> list[str]:
        stem = stems([word], language)[0]
        core = stem if len(stem) >= _SHORTEST_PART else word
        if len(core) < _SHORTEST_PART - 1:
            return []
        self._long_words += "".join(f"{new}\n" for new in self._since(self._listed) if len(new) > _SHORTEST_PART + 2)
        self._listed = len(self._rows)
        text, found = self._long_words, []
        for match in islice(re.finditer(re.escape(core), text), _MOST_COMPOUNDS):
            start, end = text.rfind("\n", 0, match.start()) + 1, text.find("\n", match.end())
            before, after = match.start() - start, end - match.end()
            at_an_end = (before == 0 and after >= _SHORTEST_PART) or (before >= 3 and after <= 2)
            if at_an_end or (len(core) > _SHORTEST_PART and before >= 3):
                found.append(text[start:end])
        return found

    def _parts(self, word: str, language: str) -> Iterator[str]:
        for cut in range(_SHORTEST_PART, len(word) - _SHORTEST_PART + 1):
            yield from self.inflections(word[:cut], language) | self.inflections(word[cut:], language)

    def _stems(self, language: str) -> dict[str, list[str]]:
        by_stem = self._by_stem[language]
        if self._stemmed[language] < len(self._rows):
            new = [word for word in self._since(self._stemmed[language]) if word.isascii() or not is_han(word)]
            for word, stem in zip(new, stems(new, language), strict=True):
                by_stem.setdefault(stem, []).append(word)
            self._stemmed[language] = len(self._rows)
        return by_stem

    def _since(self, count: int) -> Iterator[str]:
        return islice(reversed(self._rows), len(self._rows) - count)


def _spoken(language: str | None) -> list[str]:
    """The languages that a word in letters may be in: any, inside Chinese or where the query gives no sign."""
    stemmed = [code for code, data in languages().items() if "stemmer" in data["words"]]
    return [language] if language in stemmed else stemmed


@lru_cache(maxsize=256)
def _one_edit_away(word: str) -> set[str]:
    cuts = [(word[:cut], word[cut:]) for cut in range(1, len(word) + 1)]  # the first letter is rarely the wrong one
    dropped = {head + tail[1:] for head, tail in cuts}
    swapped = {head + tail[1::-1] + tail[2:] for head, tail in cuts}
    typed = {
        head + letter + rest for head, tail in cuts for rest in (tail, tail[1:]) for letter in string.ascii_lowercase
    }
    return (dropped | swapped | typed) - {word}
