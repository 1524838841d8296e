"""Which parts of a text match a query, compared as search compares them."""

import re
from dataclasses import dataclass
from itertools import groupby

import numpy as np
from pydantic import BaseModel

from threadkeep.language.detect import detect_language
from threadkeep.language.requests.operators import read_condition
from threadkeep.language.words import HAN, content_words, words
from threadkeep.memory.search.lexicon import Lexicon

# One Chinese character, a word with its combining accents, or any other character.
_PIECE = re.compile(rf"[{HAN}]|(?:[^\W_{HAN}][\u0300-\u036f]*)+|.", re.DOTALL)


class Segment(BaseModel):
    text: str
    match: bool


@dataclass(frozen=True)
class Wanted:
    words: list[str]
    language: str | None  # the query's, by which search varies its words in a text of any language


def wanted_words(query: str) -> Wanted:
    """Without what the query excludes, and without its stop words unless it has no others."""
    text = condition.wanted() if (condition := read_condition(query)) else query
    language = detect_language(text)
    return Wanted(content_words(text, language) or words(text), language)


def matching_words(text: str, wanted: Wanted) -> set[str]:
    """The text's forms of each wanted word. Where it has none: the compounds and typing slips that search takes."""
    lexicon, language, distinct = Lexicon(), wanted.language, list(set(words(text)))
    lexicon.add(distinct, range(1, len(distinct) + 1), np.zeros(len(distinct), np.intc))  # all in one row
    return {
        form for word in wanted.words for form in lexicon.inflections(word, language) or lexicon.forms(word, language)
    }


def highlight(text: str, wanted: Wanted) -> list[Segment]:
    matching = matching_words(text, wanted)
    marked = ((piece, not matching.isdisjoint(words(piece))) for piece in _PIECE.findall(text))
    runs = groupby(marked, key=lambda pair: pair[1])
    return [Segment(text="".join(piece for piece, _ in run), match=match) for match, run in runs]
