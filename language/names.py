"""Whether a text names someone or something, and whether a question asks for that."""

import re
from functools import cache

from threadkeep.language.catalog import languages
from threadkeep.language.words import words

# A capital inside a sentence, but not after a comma or before an exclamation, where people are addressed.
_NAME = re.compile(r"[a-zà-ÿ] [\"“]?[A-ZÀ-Þ][a-zà-ÿ]++(?![!,?])|[\"“《][^\W\d_]")


def names_something(text: str) -> bool:
    return _NAME.search(text) is not None


def asks_for_name(question: str) -> bool:
    return not _asking_words().isdisjoint(words(question))


@cache
def _asking_words() -> frozenset[str]:
    return frozenset(word for data in languages().values() for word in data["search"]["asks_for_name"].split())
