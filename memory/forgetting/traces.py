"""Whether a text repeats what is being forgotten. How much it takes depends on whether its writer saw that."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import filterfalse

from threadkeep.language.catalog import DEFAULT_LANGUAGE
from threadkeep.language.detect import detect_language
from threadkeep.language.facts.support import has_first_person
from threadkeep.language.phrases import word_set
from threadkeep.language.requests.questions import only_asks
from threadkeep.language.requests.scope import scope_of
from threadkeep.language.sentences import sentences
from threadkeep.language.spelling import plain
from threadkeep.language.words import content_words, fold, is_han, spaced, stems, words
from threadkeep.records import Message

_RUN = 6  # this many words in a row are a quotation
_MOST_OF_IT = 0.6  # of a sentence's words
_FEW_KEYS = 50
_LONGEST_GREETING = 60  # characters
_SHORTEST_CODE = 3
_LONG_WORD = 7  # letters
_YEAR = re.compile(r"(19|20)\d\d")
_CLAUSE_BREAK = re.compile("[,;，；]")
_NAME = re.compile(r"(?<=\w )[A-ZÀ-Þ]\w+")


@dataclass(frozen=True)
class _Sentence:
    terms: frozenset[str]
    keys: frozenset[str]  # those that may give it away alone: names, codes, long words, and the one that it ends in


class Traces:
    def __init__(self, erased: Sequence[Message], values: Iterable[str], kept: Iterable[Message]) -> None:
        """`values` are those of the facts that go, and `kept` the messages that owe nothing to what goes."""
        self._language = detect_language(" ".join(message.text[:200] for message in erased[:20])) or DEFAULT_LANGUAGE
        self._stems: dict[str, str] = {}
        self._of_time = self.terms(" ".join(word_set(self._language, "dates", "cues")))
        self._sentences: dict[str, list[_Sentence]] = {}
        self._runs: set[int] = set()
        self._keys: set[str] = set()
        for message in erased:
            self._take(message)
        self._values = {term for value in values for term in self.terms(value)}
        for message in kept if self._keys else ():
            if len(self._keys) > _FEW_KEYS or _may_hold(plain(message.text), self._keys):
                self._keys -= self.terms(message.text)

    def _take(self, message: Message) -> None:
        if message.details.get("stock") and message.role == "assistant":
            return
        if len(message.text) < _LONGEST_GREETING and scope_of(message.text).small_talk:  # it gives nothing away
            return
        self._runs.update(self._telling_runs(message.text))
        if message.role in ("assistant", "summary"):  # its words are anyone's, but a code in it is its own
            self._keys.update(filter(_is_code, self.terms(message.text)))
            return
        for written in sentences(message.text):
            told = self._telling(written)
            names = self.terms(" ".join(_NAME.findall(written)))
            own = self._telling(_without_asides(written)) if any(map(_is_code, told)) else told
            own = [term for term in own if term not in self._of_time]
            keys = {*filter(_is_code, told), *names.intersection(told), *own[-1:]}
            keys |= {term for term in own if len(term) >= _LONG_WORD}
            keys -= word_set(self._language, "detect", "common")
            sentence = _Sentence(frozenset(told), frozenset(key for key in keys if _is_code(key) or not key.isdigit()))
            self._keys |= sentence.keys
            for term in sentence.terms:
                self._sentences.setdefault(term, []).append(sentence)

    def terms(self, text: str) -> set[str]:
        distinct = set(words(text))
        if new := list(distinct.difference(self._stems)):
            self._stems.update(zip(new, stems(new, self._language), strict=True))
        return set(map(self._stems.__getitem__, distinct))

    def repeated_by_witness(self, text: str, question: str, other_sources: Collection[str]) -> bool:
        """For a writer who saw it: one telling word that it had from nowhere else, or most of a sentence."""
        said, asked = self.terms(text), self.terms(question)
        if suspects := (said - asked) & (self._keys | self._values):
            # Having asked about Lisbon does not tell the answer to "which city is mine?".
            for source in filterfalse(only_asks, other_sources) if has_first_person(question) else other_sources:
                suspects -= self.terms(source)
        return bool(suspects) or self._restates(text, said, asked, _MOST_OF_IT, 2) or self._quotes(text, question)

    def repeated_by_stranger(self, text: str, question: str) -> bool:
        """For a writer who is not known to have seen it: a long code, a quotation, or a whole sentence's words."""
        said, asked = self.terms(text), self.terms(question)
        has_code = any(_is_code(term) and len(term) >= _LONG_WORD for term in (said - asked) & self._keys)
        return has_code or self._restates(text, said, asked, 1, 3) or self._quotes(text, question)

    def shares_a_key(self, text: str) -> bool:
        return not self.terms(text).isdisjoint(self._keys | self._values)

    def _restates(self, text: str, said: set[str], asked: set[str], share: float, least: int) -> bool:
        """The question may supply some of the words: "Where do I live?" and "In Lisbon." make a whole."""

        def is_told(sentence: _Sentence, terms: set[str]) -> bool:
            gives_away = not (sentence.keys or sentence.terms).isdisjoint(terms) and not sentence.terms & terms <= asked
            told = sum(term in terms or term in asked for term in sentence.terms)
            return gives_away and told >= max(least, share * len(sentence.terms))

        near = {found for term in self._sentences.keys() & said for found in self._sentences[term]}
        in_whole = [sentence for sentence in near if is_told(sentence, said)]  # quick, and seldom any
        parts = map(self.terms, sentences(text)) if in_whole else ()
        return any(is_told(sentence, terms) for terms in parts for sentence in in_whole)

    def _quotes(self, text: str, question: str) -> bool:
        quoted = self._runs.intersection(map(hash, _runs(text)))
        return bool(quoted and quoted.difference(map(hash, _runs(question))))

    def _telling_runs(self, text: str) -> Iterable[int]:
        """Those with several words of substance, so that no "let me know if you need more" is a quotation."""
        ordinary = _ordinary(self._language)
        return (hash(run) for run in _runs(text) if 2 * sum(word not in ordinary for word in run) >= len(run))

    def _telling(self, text: str) -> list[str]:
        found = content_words(text, detect_language(text) or self._language)
        return stems([word for word in found if len(word) > 1 or word.isdigit()], self._language)


def _without_asides(sentence: str) -> str:
    """In "my PIN is 4455, keep it safe" the second clause is an aside, as it has neither the code nor its writer."""
    clauses = _CLAUSE_BREAK.split(sentence)
    return " ".join(clause for clause in clauses if has_first_person(clause) or any(map(_is_code, words(clause))))


def _runs(text: str) -> Iterable[tuple[str, ...]]:
    said = fold(text).split() if text.isascii() else spaced(text).split()
    length = 2 * _RUN if said and is_han(said[0]) else _RUN
    return zip(*(said[start:] for start in range(length)), strict=False)


def _may_hold(text: str, terms: Collection[str]) -> bool:
    """Far quicker than finding a text's terms. A stem's last letter may not be the word's."""
    return any(term[: max(3, len(term) - 1)] in text for term in terms)


def _is_code(term: str) -> bool:
    return len(term) >= _SHORTEST_CODE and any(map(str.isdigit, term)) and not _YEAR.fullmatch(term)


@cache
def _ordinary(language: str) -> frozenset[str]:
    return (
        word_set(language, "words", "stop")
        | word_set(language, "detect", "common")
        | word_set(language, "summaries", "vague")
    )
