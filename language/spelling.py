"""Text in the one spelling that phrases are matched in.

Unlike `words.fold`, this keeps punctuation and maps each character to exactly one, so that the place of a match is
also its place in the text as it was written.
"""

import re
import unicodedata
from functools import cache

from threadkeep.language.catalog import languages
from threadkeep.language.chinese import simplified

_MARKS = dict(zip("’‘´ʼ“”„«»「」『』。–—−‐‑", "''''" + '"' * 9 + "." + "-" * 5, strict=True))
_ASCII_SEPARATORS = bytes(code if chr(code).isalnum() and code < 128 else 32 for code in range(256))
_TOKEN = re.compile(r"[a-z0-9]+|[^\x00-\x7f]")


@cache
def _variants() -> dict[str, str]:
    pairs = (pair for data in languages().values() for pair in data["spelling"].get("variants", "").split())
    return _MARKS | {pair[0]: pair[1] for pair in pairs}


class _Plain(dict[int, str]):
    def __missing__(self, code: int) -> str:
        character = _variants().get(chr(code)) or simplified(chr(code))
        is_full_width = "\uff01" <= character <= "\uff5e"  # other compatibility forms stay: ² is not 2
        base = unicodedata.normalize("NFKD" if is_full_width else "NFD", character)[0].lower()[0]
        self[code] = " " if base.isspace() and not base.isascii() else base
        return self[code]


_PLAIN = _Plain()


def plain(text: str) -> str:
    """Lower case, without accents, full-width forms or Traditional characters, and as long as `text`."""
    return text.lower() if text.isascii() else text.translate(_PLAIN)


def tidy(text: str) -> str:
    """One line with single spaces, each accent joined to its letter."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def tokens(plain_text: str) -> list[str]:
    """The words of a plain text; in other scripts, the characters. Made to be fast, for pre-filters."""
    if plain_text.isascii():
        return plain_text.encode().translate(_ASCII_SEPARATORS).decode().split()
    return _TOKEN.findall(plain_text)


def spellings(word: str, language: str) -> set[str]:
    """The plain forms of a word: "für" is also typed "fuer"."""
    typed = str.maketrans(languages()[language]["spelling"].get("typed_as", {}))
    return {plain(word), plain(word.translate(typed))}
