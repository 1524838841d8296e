"""What a user asks of the assistant beyond one turn: standing instructions, preferences, and taking them back."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache

from threadkeep.language.catalog import DEFAULT_LANGUAGE, languages
from threadkeep.language.detect import detect_language
from threadkeep.language.phrases import WORD_START, phrases
from threadkeep.language.sentences import sentence_places
from threadkeep.language.spelling import plain
from threadkeep.language.words import content_words, fold, is_han, stems

Place = tuple[int, int]

_LOOKED_AT = 1_000  # characters
_LONGEST_SENTENCE = 400
_PASTE = re.compile(r"```|\n\s*\n|\n>|[:：](?!\d)|[\"“„「]")


def instructions_in(text: str, language: str | None = None) -> list[Place]:
    """Where the text tells the assistant what to do from now on."""
    places = _sentences_opening(text, "instruction", language)
    return [(start, end) for start, end in places if not _has(text[start:end], "only_once", language)]


def withdrawals_in(text: str, language: str | None = None) -> list[Place]:
    return sorted({*_sentences_opening(text, "withdrawal", language), *returns_in(text, language)})


def returns_in(text: str, language: str | None = None) -> list[Place]:
    """Where the text asks to go back to an earlier way: "English again, please"."""
    return list(_sentences_opening(text, "goes_back", language))


def names_a_rule(withdrawal: str) -> bool:
    return _has(withdrawal, "names_a_rule")


def is_conditional(instruction: str) -> bool:
    return _has(instruction, "condition")


def states_preference(text: str, language: str | None = None) -> bool:
    return _has(text, "preference", language)


def sets_constraint(text: str) -> bool:
    return _has_cached(text[:_LOOKED_AT], "constraint")


def corrects(text: str) -> bool:
    return _has_cached(text[:_LOOKED_AT], "correction")


def subject_of(wish: str) -> set[str]:
    """The stems that tell one instruction from another: of "always answer in bullet points", the last two."""
    language = detect_language(wish) or DEFAULT_LANGUAGE
    said = [word for word in content_words(wish, language) if len(word) > 1 or not is_han(word)]
    return set(stems(said, language)) - _frame(language)


def _sentences_opening(text: str, entry: str, language: str | None) -> Iterator[Place]:
    """What follows a colon, a quotation mark, a blank line or a salutation may be pasted, so no wish begins there."""
    head = text[:_LOOKED_AT]
    simple, places = plain(head), sentence_places(head)
    for code in _spoken(head, language):
        lead_in, found = phrases(code, "wishes", "lead_in"), False
        own_from = lead_in.skip(simple)
        pasted = _PASTE.search(head, own_from)
        for start, end in places:
            if pasted and start > pasted.start():
                break
            sentence = simple[start : min(end, start + _LONGEST_SENTENCE)]
            at = lead_in.skip(sentence)
            is_asking = sentence.endswith("?") and not at  # but "could you always…?" is an instruction
            if not is_asking and any(phrases(code, "wishes", entry).starting(sentence, p) for p in {at, 0}):
                found = True
                yield start, len(head.rstrip()) if sentence.endswith(":") else end  # a list follows
            if end < len(head) and phrases(code, "statements", "letter", WORD_START).within(sentence):
                break
        if found:
            return


def _has(text: str, entry: str, language: str | None = None) -> bool:
    simple = plain(text[:_LOOKED_AT])
    return any(phrases(code, "wishes", entry, WORD_START).within(simple) for code in _spoken(text, language))


_has_cached = lru_cache(maxsize=1_024)(_has)  # a thread's requests and hits are asked about turn after turn


def _spoken(text: str, language: str | None) -> list[str]:
    found = language or detect_language(text)
    return [found] if found else list(languages())


@cache
def _frame(language: str) -> frozenset[str]:
    return frozenset(stems(fold(languages()[language]["wishes"]["frame"]).split(), language))
