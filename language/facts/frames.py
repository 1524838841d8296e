"""Where a message stops being its writer's own words: at a text to translate, a pasted letter, or a game."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from threadkeep.language.catalog import DEFAULT_LANGUAGE
from threadkeep.language.detect import opening_language
from threadkeep.language.phrases import WORD_START, phrases
from threadkeep.language.sentences import sentence_places
from threadkeep.language.spelling import plain
from threadkeep.language.words import is_han

_COLON = re.compile(r"(?<!\d):(?![/)(dp]\S|[)(])|(?<=\d):(?!\d)")  # not that of a time, an address or a smiley
_LABEL_WORDS, _LABEL_CHARACTERS = 2, 4  # "Good news:" introduces nobody else's text
_OPENING = 200  # characters


@dataclass(frozen=True)
class Framing:
    own: str  # the text before any frame
    sure_until: int  # from here on it follows a colon or the mention of a text, and may or may not be the writer's


def framing(text: str) -> Framing:
    """A frame covers its own sentence and all that follows. It may be in another language than what it covers."""
    simple, sure_until = plain(text), len(text)
    if any(phrases(code, "statements", "joke", WORD_START).within(simple) for code in _spoken(text)):
        return Framing("", 0)
    for start, end in sentence_places(text):
        sentence = simple[start:end]
        for language in _spoken(text[start:end]):
            if _has(sentence, language, "frame") or _has(sentence, language, "game"):
                return Framing(text[:start], sure_until)
            if _has(sentence, language, "borrowed"):
                sure_until = min(sure_until, start)
            for lead, rest in _at_colons(sentence, language):
                if _introduces_text(lead, rest, language):
                    return Framing(text[: end - len(rest)], sure_until)
                if not _is_label(lead):
                    sure_until = min(sure_until, end - len(rest))
    return Framing(text, sure_until)


def game_change(text: str) -> bool | None:
    """True if the message begins a game, and False if it ends one."""
    simple, [language] = plain(text[:_OPENING]), _spoken(text)
    return False if _has(simple, language, "game_over") else _has(simple, language, "game") or None


def frames_next(text: str) -> bool:
    """Whether it announces a text and ends before that comes: "Translate this:"."""
    return text.rstrip().endswith((":", "：")) and len(text) <= _OPENING and framing(f"{text} x").own != f"{text} x"


def _at_colons(sentence: str, language: str) -> Iterator[tuple[str, str]]:
    start = phrases(language, "statements", "filler").skip(sentence) if ":" in sentence else len(sentence)
    for colon in _COLON.finditer(sentence, start):
        lead = sentence[start : colon.start()].strip()
        if lead and not _has(sentence[: colon.start()], language, "keep"):
            yield lead, sentence[colon.end() :]


def _introduces_text(lead: str, rest: str, language: str) -> bool:
    asks = phrases(language, "requests", "writing").starting(f"{lead}:")
    ends_line = not rest.strip(" ") or rest.lstrip(" ").startswith("\n")
    return bool(asks) or ends_line or _has(lead, language, "pasted") or _has(lead, language, "reporting")


def _is_label(lead: str) -> bool:
    return len(lead) <= _LABEL_CHARACTERS if is_han(lead) else lead.count(" ") < _LABEL_WORDS


def _has(simple: str, language: str, entry: str) -> bool:
    return phrases(language, "statements", entry, WORD_START).within(simple) is not None


def _spoken(text: str) -> list[str]:
    return [opening_language(text) or DEFAULT_LANGUAGE]
