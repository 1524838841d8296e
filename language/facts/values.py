"""The value of a statement: where it ends, and whether it can be what its relation needs."""

import re
from functools import cache
from itertools import takewhile

from threadkeep.language.catalog import languages, places
from threadkeep.language.facts.relations import is_name
from threadkeep.language.phrases import phrases, vocabulary, word_set
from threadkeep.language.spelling import plain, tokens
from threadkeep.language.words import fold, is_han, stop_words

LISTED = frozenset({"likes", "dislikes", "allergic_to", "favorite_topic"})  # "I like A, B and C"
_MOST_WORDS = 6
_MOST_WORDS_OF = {"name": 4, "employer": 9, "thing": 8}
_MOST_CHARACTERS = 12  # in a script without spaces
_TRAILING_SYMBOLS = re.compile(r"(?<=[\w+#])[^\w+#]+$")
_EMOJI = re.compile(r" ?[^\x00-\u2e7f、\u3040-\u9fff\uff00-\uffef]")
_QUOTES = " \"'“”„‘’«»「」《》*"
_KINDS = {"lives_in": "place", "from": "place", "works_at": "employer", "works_as": "job", "has": "possession"}


def read_values(written: str, relation: str, language: str, *, guessed: bool = False) -> list[str]:
    """The values that `written` begins with. A `guessed` name counts only if it is written like one."""
    if relation == "summary_length":
        return list(filter(None, [vocabulary(language, "statements", "length").meaning(plain(written))]))
    if relation in ("age", "birthday") or relation.startswith("pref:"):
        return list(filter(None, [written.strip(_QUOTES)]))
    kind = "name" if is_name(relation) else _KINDS.get(relation, "thing")
    written = _cut(_EMOJI.split(written)[0], "value_end", language)
    if kind != "thing":
        written = _cut_outside_names(written, language, joins=kind in ("employer", "place"))
    items = _items(written, language) if relation in LISTED else [written]
    values = (_TRAILING_SYMBOLS.sub("", item).strip(_QUOTES) for item in items)
    if kind == "name":
        values = (_name_in(value, language, guessed=guessed) for value in values)
    # What follows a doubtful item is doubtful too.
    return list(takewhile(lambda value: _fits(value, kind, language, guessed=guessed), values))


def leading_name(written: str, language: str) -> str:
    """The capitalised words at the start, with any "van" or "da" between them."""
    particles = word_set(language, "statements", "name_particles")
    written = "".join(takewhile(lambda character: not is_han(character), written))  # no space comes before those
    words = list(takewhile(lambda word: word[:1].isupper() or word in particles, written.split()))
    words = list(takewhile(lambda word: word != "I" and not word.startswith(("I'", "I’")), words))
    while words and words[-1] in particles:
        words.pop()
    return " ".join(words)


def _cut(written: str, name: str, language: str) -> str:
    end = phrases(language, "statements", name).within(plain(written))
    return written[: end.start] if end else written


def _cut_outside_names(written: str, language: str, *, joins: bool) -> str:
    """Up to the first "and", "for" or the like, unless it stands inside a name: "Marks and Spencer"."""
    ends = list(phrases(language, "statements", "short_value_end").each(plain(written)))
    joiners = word_set(language, "statements", "name_joiners") if joins else ()
    for end, stop in zip(ends, [*(end.start for end in ends[1:]), None], strict=False):
        before, after = written[: end.start].rpartition(" ")[2], " ".join(written[end.end : stop].split())
        inside = before[:1].isupper() and after and after == leading_name(after, language)
        if not (inside and end.text[end.start : end.end].strip() in joiners):
            return written[: end.start]
    return written


def _items(written: str, language: str) -> list[str]:
    """The "and" of "a safe and quiet place" parts no list, nor that of "books about art and travel"."""
    items = phrases(language, "statements", "list_break").split(plain(written), written)
    unfinished = phrases(language, "statements", "unfinished")
    stop = word_set(language, "words", "stop")
    goes_on = (unfinished.within(item) or not stop.isdisjoint(item.split()[1:-1]) for item in map(plain, items[:-1]))
    return [written] if any(goes_on) else items


def is_given_name(value: str) -> bool:
    """Whether it begins with a common first name, which needs no capital to be taken for one."""
    return plain(value).partition(" ")[0] in _given_names()


def is_known(value: str, relation: str) -> bool:
    """Whether the value is known to be what the relation needs. That is what makes a fact of an ambiguous form."""
    if is_name(relation):
        return is_given_name(value)
    return _KINDS.get(relation) == "place" and not places().isdisjoint(_names_of_place(value))


def _names_of_place(value: str) -> list[str]:
    """With and without an article. In Chinese a town comes before its district, and there is no space to part them."""
    if is_han(value):
        return [value[:end] for end in range(2, len(value) + 1)]
    words = fold(value).split()
    return ["-".join(words[start:]) for start in range(1 + (len(words) > 1 and _is_stop_word(words[0])))]


def is_doubtful(value: str, relation: str) -> bool:
    """ "I live in hope", "aus dem Meeting": a place that does not begin with a capital must be a known one."""
    first = value.partition(" ")[0]
    if _KINDS.get(relation) == "employer":  # German gives every noun a capital: "bei offenem Fenster"
        return first.islower() and not value.islower() and not _is_stop_word(fold(first).strip())
    return _KINDS.get(relation) == "place" and first.islower() and not is_known(value, relation)


def _is_stop_word(word: str) -> bool:
    return any(word in stop_words(language) for language in languages())


@cache
def _given_names() -> frozenset[str]:
    return frozenset(name for language in languages() for name in word_set(language, "names", "given"))


def _name_in(value: str, language: str, *, guessed: bool) -> str:
    capitalised = leading_name(value, language)
    if guessed and not is_han(value) and not (" " not in value and is_given_name(value)):
        return value if value == capitalised and not value.isupper() else ""
    return capitalised or value


def _fits(value: str, kind: str, language: str, *, guessed: bool) -> bool:
    simple = plain(value)
    most_words = _MOST_WORDS_OF.get(kind, _MOST_WORDS)
    if not any(map(str.isalpha, value)) or value.count(" ") >= most_words or len(value) > 80:
        return False
    if sum(map(is_han, value)) > _MOST_CHARACTERS or "…" in simple or "?" in simple:
        return False
    if any(phrases(language, "statements", name).within(simple) for name in ("not_a_value", "unfinished")):
        return False
    if phrases(language, "statements", f"not_a_{kind}").starting(simple):
        return False
    has_capital = value != value.lower() or is_han(value)
    if guessed and kind == "name":
        return simple not in word_set(language, "words", "stop")
    if kind == "name":
        return has_capital or word_set(language, "words", "stop").isdisjoint(tokens(simple))
    return has_capital or not phrases(language, "statements", "points_at").starting(simple)
