"""Which language a message is in."""

from collections.abc import Sequence
from functools import lru_cache

from threadkeep.language.catalog import DEFAULT_LANGUAGE
from threadkeep.language.detect import detect_language
from threadkeep.language.requests.commands import find_echo

_TELLING_CHARS = 2_000


def language_of(text: str, earlier: Sequence[str]) -> str:
    """A message that gives no sign of its language is in that of the one before it."""
    signs = (_sign_of_language(said[:_TELLING_CHARS]) for said in (text, *reversed(earlier)))
    if language := next(filter(None, signs), None):
        return language
    echo = find_echo(text)
    return (detect_language(echo.text) if echo else None) or DEFAULT_LANGUAGE


@lru_cache(maxsize=64)
def _sign_of_language(text: str) -> str | None:
    """What is to be echoed is no sign: the word that asks for it is."""
    echo = find_echo(text)
    return echo.language if echo else detect_language(text)
