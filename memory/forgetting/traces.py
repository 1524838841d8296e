"""Which sentences of a text give away what is being forgotten. It takes less if the writer saw that."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import filterfalse, pairwise

from threadkeep.language.catalog import DEFAULT_LANGUAGE
from threadkeep.language.detect import detect_language
from threadkeep.language.facts.support import has_first_person, has_second_person
from threadkeep.language.phrases import word_set
from threadkeep.language.requests.questions import only_asks
from threadkeep.language.requests.scope import is_small_talk
from threadkeep.language.sentences import sentence_places, sentences
from threadkeep.language.words import content_words, fold, is_han, spaced, stems, words
from threadkeep.records import Message

Place = tuple[int, int]

_RUN = 6  # this many words in a row are a quotation
_MOST_OF_IT = 0.6  # of a sentence's words
_LONGEST_GREETING, _LONGEST_REMARK = 60, 400  # characters
_SHORTEST_CODE = 3
_LONG_WORD = 7  # letters
_YEAR = re.compile(r"(19|20)\d\d")
_CLAUSE_BREAK = re.compile("[,;，；]")
_NAME = re.compile(r"(?<=\w )[A-ZÀ-Þ]\w+")
_NEEDLE = re.compile(r"[a-z0-9]+|[^\W\x00-\u2e7f]{1,2}")  # what SQL finds whatever its case


@dataclass(frozen=True)
class _Sentence:
    terms: frozenset[str]
    keys: frozenset[str]  # those that may give it away alone


class Traces:
    def __init__(self, erased: Sequence[Message], values: Iterable[str]) -> None:
        """`values` are those of the facts that go."""
        self._language = detect_language(" ".join(message.text[:200] for message in erased[:20])) or DEFAULT_LANGUAGE
        self._stems: dict[str, str] = {}
        self._of_time = self.terms(" ".join(word_set(self._language, "dates", "cues")))
        self._sentences: dict[str, list[_Sentence]] = {}
        self._runs: set[int] = set()
        self.needles: set[str] = set()  # a text that repeats one of the messages unseen has one of these
        self.values = {term for value in values for term in self._telling(value) or self.terms(value)}
        self.keys_of = {message.seq: self._take(message) for message in erased}
        self.keys = self.values.union(*self.keys_of.values())
        self._codes = {key for key in self.keys if _is_code(key) and len(key) >= _LONG_WORD}

    def terms(self, text: str) -> set[str]:
        distinct = set(words(text))
        if new := list(distinct.difference(self._stems)):
            self._stems.update(zip(new, stems(new, self._language), strict=True))
        return set(map(self._stems.__getitem__, distinct))

    def excuse_codes_in(self, kept: Iterable[Message]) -> None:
        """A code that the user has given elsewhere too may have come from there."""
        for message in kept if self._codes else ():
            self._codes -= self.terms(message.text)

    def by_witness(self, text: str, question: str, seen: set[str], other_sources: Collection[str]) -> list[Place]:
        """For a writer who saw the keys `seen`: one of them that it had from nowhere else, or most of a sentence.

        That the question has the word excuses a sentence, unless the sentence says it of the user.
        """
        asked, suspects = self.terms(question), self.terms(text) & (seen | self.values)
        is_personal = has_first_person(question)  # having asked about Lisbon does not tell "which city is mine?"
        for source in filterfalse(only_asks, other_sources) if suspects else ():
            suspects -= self.terms(source)
        unasked = suspects - asked
        for source in filter(only_asks, other_sources) if unasked and not is_personal else ():
            unasked -= self.terms(source)
        confirms = is_personal and only_asks(question) and self._is_restated(asked, set(), 1, 2)  # a "yes" is enough

        def gives_away(sentence: str) -> bool:
            terms = self.terms(sentence)
            if not terms.isdisjoint(suspects if has_second_person(sentence) else unasked):
                return True
            return self._is_restated(terms, asked, _MOST_OF_IT, 2)

        places = sentence_places(text)
        told = [place for at, place in enumerate(places) if (confirms and not at) or gives_away(text[slice(*place)])]
        return sorted({*told, *self._quotations(text, question)})

    def by_stranger(self, text: str, question: str) -> list[Place]:
        """For a writer who is not known to have seen it: a long code, a quotation, or a whole sentence's words."""
        asked, whole = self.terms(question), self.terms(text)
        codes, told = self._codes - asked, []
        if not whole.isdisjoint(codes) or self._is_restated(whole, asked, 1, 3):  # quick, and seldom so
            each = ((place, self.terms(text[slice(*place)])) for place in sentence_places(text))
            told = [place for place, terms in each if terms & codes or self._is_restated(terms, asked, 1, 3)]
        return sorted({*told, *self._quotations(text, question)})

    def shares_a_key(self, text: str) -> bool:
        return not self.terms(text).isdisjoint(self.keys)

    def _take(self, message: Message) -> set[str]:
        is_canned = message.details.get("stock") and message.role == "assistant"
        if is_canned or (len(message.text) < _LONGEST_GREETING and is_small_talk(message.text)):
            return set()
        self._runs.update(self._telling_runs(message.text))
        self.needles |= _needles(message.text)
        if message.role in ("assistant", "summary"):  # in replies, match only identifiers
            return set(filter(_is_code, self.terms(message.text)))
        keys: set[str] = set()
        for written in sentences(message.text):
            told = self._telling(written)
            sentence = _Sentence(frozenset(told), self._keys_in(written, told, len(message.text) <= _LONGEST_REMARK))
            keys |= sentence.keys
            for term in sentence.terms:
                self._sentences.setdefault(term, []).append(sentence)
        return keys

    def _keys_in(self, sentence: str, told: list[str], is_remark: bool) -> frozenset[str]:
        """Of a remark, all but everyday words. Of a long text: names, codes, long words and the last."""
        own = self._telling(_without_asides(sentence)) if any(map(_is_code, told)) else told
        own = [term for term in own if term not in self._of_time]
        ordinary = self.terms(" ".join(_ordinary(self._language)))
        keys = {*filter(_is_code, told), *self.terms(" ".join(_NAME.findall(sentence))).intersection(told), *own[-1:]}
        keys |= {term for term in own if len(term) >= _LONG_WORD or (is_remark and term not in ordinary)}
        keys -= word_set(self._language, "detect", "common")
        return frozenset(key for key in keys if _is_code(key) or not key.isdigit())

    def _is_restated(self, terms: set[str], asked: set[str], share: float, least: int) -> bool:
        """The question may supply some of the words: "Where do I live?" and "In Lisbon." make a whole."""

        def is_told(sentence: _Sentence) -> bool:
            gives_away = not (sentence.keys or sentence.terms).isdisjoint(terms) and not sentence.terms & terms <= asked
            told = sum(term in terms or term in asked for term in sentence.terms)
            return gives_away and told >= max(least, share * len(sentence.terms))

        return any(map(is_told, {near for term in self._sentences.keys() & terms for near in self._sentences[term]}))

    def _quotations(self, text: str, question: str) -> list[Place]:
        """A quotation may run over the end of a sentence."""
        if not (quoted := self._runs.intersection(map(hash, _runs(text))).difference(map(hash, _runs(question)))):
            return []

        def quotes(first: Place, last: Place) -> bool:
            return not quoted.isdisjoint(map(hash, _runs(text[first[0] : last[1]])))

        places = sentence_places(text)
        within = [place for place in places if quotes(place, place)]
        across = [place for pair in pairwise(places) if not set(pair) & set(within) and quotes(*pair) for place in pair]
        return [*within, *across] or list(places)

    def _telling_runs(self, text: str) -> Iterable[int]:
        """Those with several words of substance, so that no "let me know if you need more" is a quotation."""
        ordinary = _ordinary(self._language)
        return (hash(run) for run in _runs(text) if 2 * sum(word not in ordinary for word in run) >= len(run))

    def _telling(self, text: str) -> list[str]:
        telling = content_words(text, detect_language(text) or self._language)
        return stems([word for word in telling if len(word) > 1 or word.isdigit()], self._language)


def _needles(text: str) -> set[str]:
    """Its codes, and the longest word of each sentence and of every few words in a row."""
    needles = set()
    for sentence in sentences(text):
        pieces = _NEEDLE.findall(sentence.lower())
        windows = (pieces[start : start + _RUN] for start in range(max(1, len(pieces) - _RUN + 1)))
        needles |= {max(window, key=len)[:_LONG_WORD] for window in windows if window} | set(filter(_is_code, pieces))
    return needles


def _without_asides(sentence: str) -> str:
    """In "my PIN is 4455, keep it safe" the second clause is an aside, as it has neither the code nor its writer."""
    clauses = _CLAUSE_BREAK.split(sentence)
    return " ".join(clause for clause in clauses if has_first_person(clause) or any(map(_is_code, words(clause))))


def _runs(text: str) -> Iterable[tuple[str, ...]]:
    folded = fold(text).split() if text.isascii() else spaced(text).split()
    length = 2 * _RUN if folded and is_han(folded[0]) else _RUN
    return zip(*(folded[start:] for start in range(length)), strict=False)


def _is_code(term: str) -> bool:
    return len(term) >= _SHORTEST_CODE and any(map(str.isdigit, term)) and not _YEAR.fullmatch(term)


@cache
def _ordinary(language: str) -> frozenset[str]:
    return (
        word_set(language, "words", "stop")
        | word_set(language, "detect", "common")
        | word_set(language, "summaries", "vague")
    )
