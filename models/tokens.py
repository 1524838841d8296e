"""Token counts without a tokenizer: cheap, and on the high side, because they guard limits."""

import re
from functools import lru_cache

# Each match is one token. A word of up to ten small letters is one; longer ones, as German has them, are several.
_WORDS = r" [a-z]{1,10}\b|(?<=[a-z])[a-z]{1,4}| ?[A-Z]?[a-z]{1,5}| ?[A-Z]{1,2}|'[a-z]{1,2}\b"
_MARKS = r""" ?\*\*| ?[-"(`…]|[.?]"|\\n"""
_TOKEN = re.compile(rf"{_WORDS}|[0-9]{{1,2}}|{_MARKS}| {{1,4}}|.", re.DOTALL)
_CACHED_CHARS = 4_000
_FIRST_WIDE = "\u2000"  # symbols, CJK and emoji: a tokenizer splits the rare ones into their bytes


def estimate_tokens(text: str) -> int:
    return _recent_estimate(text) if len(text) <= _CACHED_CHARS else _estimate(text)


def _estimate(text: str) -> int:
    tokens = _TOKEN.findall(text)
    return len(tokens) if text.isascii() else sum(map(_weight, tokens))


_recent_estimate = lru_cache(maxsize=1_024)(_estimate)  # a window is measured several times a turn, turn after turn


def clip_to_tokens(text: str, most: int) -> str:
    """The longest start of the text that fits."""
    if len(text) <= _CACHED_CHARS and estimate_tokens(text) <= most:
        return text
    for token in _TOKEN.finditer(text):
        most -= _weight(token[0])
        if most < 0:
            return text[: token.start()]
    return text


def _weight(token: str) -> int:
    return 1 if token < _FIRST_WIDE or token == "…" else 2 if token <= "\uffff" else 3
