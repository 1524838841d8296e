"""Which parts of a text match a query, compared as search compares them."""

import re
from itertools import groupby

import numpy as np
from pydantic import BaseModel

from threadkeep.language.detect import detect_language
from threadkeep.language.requests.operators import read_condition
from threadkeep.language.words import HAN, content_words, words
from threadkeep.memory.recall.lexicon import Lexicon

# One Chinese character, a word with its combining accents, or any other character.
_PIECE = re.compile(rf"[{HAN}]|(?:[^\W_{HAN}][\u0300-\u036f]*)+|.", re.DOTALL)


class Segment(BaseModel):
    text: str
    match: bool


def wanted_words(query: str) -> list[str]:
    """Without what the query excludes, and without its stop words unless it has no others."""
    text = condition.wanted() if (condition := read_condition(query)) else query
    return content_words(text, detect_language(text)) or words(text)


def matching_words(text: str, wanted: list[str]) -> set[str]:
    """The text's forms of each wanted word. Where it has none: the compounds and typing slips that search takes."""
    lexicon, language, distinct = Lexicon(), detect_language(text), list(set(words(text)))
    lexicon.add(distinct, range(1, len(distinct) + 1), np.zeros(len(distinct), np.intc))  # all in one row
    return {form for word in wanted for form in lexicon.inflections(word, language) or lexicon.forms(word, language)}


def highlight(text: str, wanted: list[str]) -> list[Segment]:
    matching = matching_words(text, wanted)
    marked = ((piece, not matching.isdisjoint(words(piece))) for piece in _PIECE.findall(text))
    runs = groupby(marked, key=lambda pair: pair[1])
    return [Segment(text="".join(piece for piece, _ in run), match=match) for match, run in runs]
