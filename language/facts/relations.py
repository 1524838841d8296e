"""The relations that facts are made of: how they behave, and how they are put into words."""

import re
from difflib import SequenceMatcher
from functools import cache, lru_cache

from threadkeep.language.catalog import DEFAULT_LANGUAGE, languages
from threadkeep.language.phrases import vocabulary, word_set
from threadkeep.language.spelling import plain, tidy
from threadkeep.language.words import fold, stems, stop_words
from threadkeep.records import USER

PEOPLE_AND_PETS = (
    "wife", "husband", "partner", "girlfriend", "boyfriend", "mother", "father", "boss", "brother", "sister", "son",
    "daughter", "grandmother", "grandfather", "aunt", "uncle", "cousin", "friend", "colleague", "neighbor",
    "cat", "dog", "pet",
)  # fmt: skip
PARTNERS = ("partner", "wife", "husband", "girlfriend", "boyfriend")
PETS = ("pet", "cat", "dog")
KNOWN_RELATIONS = (
    "name", "lives_in", "from", "age", "birthday", "works_at", "works_as", "likes", "dislikes", "allergic_to",
    "favorite_topic", "favorite_color", "favorite_food", "summary_length", "prefers", "has", *PEOPLE_AND_PETS,
)  # fmt: skip
_SINGLE = frozenset({
    "name", "lives_in", "from", "age", "birthday", "summary_length",
    "wife", "husband", "partner", "girlfriend", "boyfriend", "mother", "father", "boss",
})  # fmt: skip
# Marks in `Statement.replaces`: a name that is spelled much like the new one, and the start of a list of IDs.
SIMILAR_NAME, BY_ID = "~", "#"
# Relations that are never facts. They say what a message does to its neighbours in the thread.
CORRECTS_LAST, FRAMES_NEXT, GAME = "talk:corrects_last", "talk:frames_next", "talk:game"
_ALIKE = 0.6  # the share of their letters that a name and its correction have in common
_RESPELLED = 0.8  # the same, of two spellings of one name
_OPPOSITES = {"likes": "dislikes", "dislikes": "likes"}


def is_single(relation: str) -> bool:
    """Whether a new value ends the old one."""
    return relation in _SINGLE or (relation.startswith(("favorite_", "pref:")) and relation != "favorite_topic")


def is_name(relation: str) -> bool:
    return relation == "name" or relation in PEOPLE_AND_PETS


def similar_names(name: str, other: str, least: float = _ALIKE) -> bool:
    first, second = plain(name).partition(" ")[0], plain(other).partition(" ")[0]
    return first.startswith(second) or SequenceMatcher(None, first, second).ratio() >= least


def is_respelling(name: str, other: str) -> bool:
    """Sara and Sarah, or Pip and Pippa; not Mark and Mary."""
    return similar_names(name, other, _RESPELLED) or similar_names(other, name, _RESPELLED)


def opposite(relation: str) -> str | None:
    return _OPPOSITES.get(relation)


def favorite(thing: str, language: str) -> str:
    """The relation for "my favourite <thing>", the same in every language for common things."""
    known = vocabulary(language, "facts", "thing").meaning(plain(thing))
    return f"favorite_{known or '_'.join(fold(thing).split())}"


@lru_cache(maxsize=4_096)
def value_key(value: str, relation: str | None = None) -> str:
    """What paraphrases of a value have in common. Given a relation to a name, Daniel and Daniele stay apart."""
    words = fold(value.replace("+", " plus ").replace("#", " sharp ")).split()
    if relation and is_name(relation):
        return " ".join(words) or value
    start = next((at for at, word in enumerate(words) if word not in _leading_words()), 0)
    if start and _is_title(value, words[start], relation):
        start = 0
    return " ".join(stems([_affixes().sub("", word) for word in words[start:]], DEFAULT_LANGUAGE)) or value


def _is_title(value: str, first_word: str, relation: str | None) -> bool:
    """The article belongs to "The Who", and among topics to "the Police" and "Die Ärzte", but not to "the WHO"."""
    article, _, name = value.partition(" ")
    is_band_or_work = relation == "favorite_topic" and name.istitle() and (article.istitle() or article == "the")
    return not name.isupper() and (is_band_or_work or first_word in stop_words(DEFAULT_LANGUAGE))


@cache
def _leading_words() -> frozenset[str]:
    return frozenset(word for language in languages() for word in word_set(language, "facts", "leading_words"))


@cache
def _affixes() -> re.Pattern[str]:
    return re.compile("|".join(filter(None, (data["facts"].get("affixes") for data in languages().values()))))


def describe(subject: str, relation: str, value: str, language: str, kin: str | None = None) -> str:
    """A fact as a sentence to the user. `kin` tells its subject from a namesake."""
    data = languages()[language]["facts"]
    if kin:
        label = data["labels"].get(kin, kin)
        subject = f"{subject} ({label[0].lower()}{label[1:]})"
    templates = data["about_user" if subject == USER else "about_other"]
    kind, label = relation, relation.replace("_", " ")
    if relation == "summary_length" and value in data["lengths"]:
        value = data["lengths"][value]
    elif relation.startswith("pref:"):
        kind, label = "preference", relation.removeprefix("pref:")
    elif subject == USER and relation in data["labels"]:
        kind, label = "named" if relation in PEOPLE_AND_PETS else "labelled", data["labels"][relation]
    elif relation.startswith("favorite_") and relation not in templates:
        kind, label = "favorite", label.removeprefix("favorite ")
    template: str = templates.get(kind, templates["other"])
    return template.format(subject=subject, label=label, value=value)


def summary_length(word: str) -> str | None:
    """short, medium or long, for such a word in any language."""
    meanings = (vocabulary(language, "facts", "length").meaning(plain(tidy(word))) for language in languages())
    return next(filter(None, meanings), None)


def spell_length(length: str, like: str) -> str:
    """`length` in the language of the earlier spelling `like`."""
    for language, data in languages().items():
        if meaning := vocabulary(language, "facts", "length").meaning(plain(tidy(like))):
            return like if meaning == length else str(data["facts"]["lengths"].get(length, length))
    return length
