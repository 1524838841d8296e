"""A query, read: the words to look for, whom and which days it names, and what it means."""

import re
from dataclasses import dataclass, field
from datetime import date

import numpy as np
from numpy.typing import NDArray

from threadkeep.language.catalog import DEFAULT_LANGUAGE
from threadkeep.language.dates import Span, spans_mentioned
from threadkeep.language.detect import detect_language
from threadkeep.language.requests.questions import is_question, topic_of
from threadkeep.language.requests.scope import Scope, scope_of
from threadkeep.language.requests.subjects import named_day_words, names_document
from threadkeep.language.words import camel_case_names, content_words, fold, is_han, stems, words
from threadkeep.memory.archive.inputs import now
from threadkeep.memory.search.index import Index
from threadkeep.storage.moments import moment_of, written_at

MOST_TERMS = 48
_MOST_CHARS = 4_000
_EARLIER_WEIGHT = 0.5
_LONE_CHARACTER_WEIGHT = 0.6
_ROLES = frozenset({"user", "assistant", "system", "tool", "document", "summary"})
_WORD = re.compile(r"\w+(?:['’]s\b)?")


@dataclass(frozen=True)
class Term:
    word: str
    weight: float = 1.0
    followed: bool = False  # it is from the message that a follow-up follows


@dataclass(frozen=True)
class Question:
    text: str
    language: str | None
    terms: tuple[Term, ...]
    meaning: str  # the text to embed
    speakers: tuple[int, ...] = ()
    names: tuple[str, ...] = ()
    days: tuple[Span, ...] = ()
    asks: bool = False
    scope: Scope = field(default_factory=Scope)
    documents: tuple[int, ...] = ()  # the threads of those that it names
    vector: NDArray[np.int8] | None = None


def read_question(index: Index, text: str, earlier: str = "") -> Question:
    """`earlier` is what a follow-up follows."""
    if len(text) > _MOST_CHARS:  # in a long paste, the question stands at one end
        text = f"{text[: _MOST_CHARS // 2]} {text[-_MOST_CHARS // 2 :]}"
    earlier = topic_of(earlier[:_MOST_CHARS])
    language = detect_language(f"{text} {earlier}")
    topic = topic_of(text)
    named = _speakers_named(index, topic, language)
    # A speaker's name says who spoke. Left in the text, it would find the greetings addressed to them.
    bare = _WORD.sub(lambda word: "" if fold(word[0]).partition(" ")[0] in named else word[0], topic)
    if not content_words(bare, language):
        bare = topic
    unknown = [parts for name, parts in camel_case_names(bare).items() if not len(index.lexicon.rows(fold(name)))]
    days = tuple(spans_mentioned(text, _today(index)))
    days_of_month = {str(span.first.day) for span in days if span.first == span.last}  # "3 May" is not about threes
    only_dating = days_of_month | (named_day_words(text, language) if days else set())  # each day has its "yesterday"
    terms = _terms(" ".join([bare, *unknown]), language, 1.0)
    terms = {stem: term for stem, term in terms.items() if term.word not in only_dating}
    terms = _terms(earlier, language, _EARLIER_WEIGHT if terms else 1.0, followed=True) | terms
    chosen = sorted(terms.values(), key=lambda term: (-term.weight, -len(term.word)))[:MOST_TERMS]
    scope = scope_of(text)
    return Question(
        text=f"{earlier}\n{topic}",
        language=language,
        terms=tuple(chosen) or tuple(map(Term, list(dict.fromkeys(words(text)))[:MOST_TERMS])),
        meaning=f"{earlier} {bare}".strip() or text,
        speakers=tuple(speaker for speakers in named.values() for speaker in speakers),
        names=tuple(named),
        days=days,
        asks=bool(earlier) or scope.advice or is_question(text),
        scope=scope,
        documents=tuple(thread for thread, name in index.documents.items() if names_document(text, name)),
    )


def _today(index: Index) -> date:
    """Where the user last wrote from."""
    return written_at(moment_of(now()), index.zone).date()


def _terms(text: str, language: str | None, weight: float, followed: bool = False) -> dict[str, Term]:
    found = content_words(text, language)
    return {
        stem: Term(word, weight * (_LONE_CHARACTER_WEIGHT if len(word) == 1 and is_han(word) else 1.0), followed)
        for word, stem in zip(found, stems(found, language or DEFAULT_LANGUAGE), strict=True)
    }


def _speakers_named(index: Index, text: str, language: str | None) -> dict[str, list[int]]:
    """Each word of the text that is part of a speaker's name, in the text's order, with those speakers."""
    asked = dict.fromkeys(word for word in content_words(text, language) if len(word) > 1 and not word.isdigit())
    speakers: dict[str, list[int]] = {}
    for name, speaker in index.speakers.items():
        for word in () if name in _ROLES else asked.keys() & words(name):
            speakers.setdefault(word, []).append(speaker)
    return {word: speakers[word] for word in asked if word in speakers}
