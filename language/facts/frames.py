"""Where a message stops being its writer's own words: at a text to translate, a pasted letter, or a game."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from threadkeep.language.catalog import languages
from threadkeep.language.detect import opening_language
from threadkeep.language.phrases import WORD_START, phrases
from threadkeep.language.sentences import sentence_places
from threadkeep.language.spelling import plain, tokens
from threadkeep.language.words import is_han, stop_words

_COLON = re.compile(r"(?<!\d):(?![/)(dp]\S|[)(])|(?<=\d):(?!\d)")  # not that of a time, an address or a smiley
_CLAUSE_START = r"(?:(?<=[.!?,\n])|(?<=[.!?-] ))"
_LABEL_WORDS, _LABEL_CHARACTERS = 2, 4  # "Good news:" introduces nobody else's text
_OPENING = 200  # characters


@dataclass(frozen=True)
class Framing:
    own: str  # the text before any frame
    sure_until: int  # what follows a colon, a late greeting or the mention of a text may not be the writer's


def framing(text: str) -> Framing:
    """A frame covers its own sentence and all that follows. It may be in another language than what it covers."""
    simple, spoken = plain(text), _spoken(text)
    if any(_has(simple, language, "joke") for language in spoken):
        return Framing("", 0)
    sure_until = _late_greeting(simple, spoken[0])
    if sure_until < len(text) and _introduces_text(simple[:sure_until], simple[sure_until:], spoken[0]):
        text = text[:sure_until]
    for start, end in sentence_places(text):
        sentence = simple[start:end]
        for language in _spoken(text[start:end]):
            if any(_has(sentence, language, entry) for entry in ("frame", "game", "letter")):
                return Framing(text[:start], sure_until)
            if end == len(text.rstrip()) and _has(sentence, language, "points_back"):
                return Framing("", 0)
            if _hands_over(sentence, simple[end:], language):
                return Framing(text[:start], sure_until)
            if _has(sentence, language, "borrowed"):
                sure_until = min(sure_until, start)
            for lead, rest in _at_colons(sentence, language):
                if _introduces_text(lead, rest, language):
                    return Framing(text[: end - len(rest)], sure_until)
                if not _is_label(lead):
                    sure_until = min(sure_until, end - len(rest))
    return Framing(text, sure_until)


def _hands_over(sentence: str, rest: str, language: str) -> bool:
    """A request that names a text, with more on the next line: "Shorten this bio." It opens with "please" or a verb."""
    ends_line = rest.lstrip(" ").startswith("\n")
    if not (ends_line and _has(sentence, language, "pasted")) or _has(sentence, language, "keep"):
        return False
    at = phrases(language, "requests", "opener").skip(sentence)
    is_polite = _has(sentence[:at], language, "please") or sentence.endswith("?")
    return is_polite or stop_words(language).isdisjoint(tokens(sentence[at:])[:1])


def _late_greeting(simple: str, language: str) -> int:
    """Where a greeting stands after other words, as a letter does after the request to check it; else the end."""
    begun = phrases(language, "statements", "filler").skip(simple)
    greetings = phrases(language, "statements", "hello", _CLAUSE_START).each(simple)
    return next((found.start for found in greetings if found.start > begun), len(simple))


def game_change(text: str) -> bool | None:
    """True if the message begins a game, and False if it ends one."""
    simple, spoken = plain(text[:_OPENING]), _spoken(text)
    if any(_has(simple, language, "game_over") for language in spoken):
        return False
    return any(_has(simple, language, "game") for language in spoken) or None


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
    ends_line |= lead.rstrip(" ").endswith(("\n", "?"))
    return bool(asks) or ends_line or _has(lead, language, "pasted") or _has(lead, language, "reporting")


def _is_label(lead: str) -> bool:
    return len(lead) <= _LABEL_CHARACTERS if is_han(lead) else lead.count(" ") < _LABEL_WORDS


def _has(simple: str, language: str, entry: str) -> bool:
    return phrases(language, "statements", entry, WORD_START).within(simple) is not None


def _spoken(text: str) -> list[str]:
    return [language] if (language := opening_language(text)) else list(languages())
