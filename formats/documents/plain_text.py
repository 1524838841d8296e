"""Plain text and source code."""

import codecs
import re
from collections.abc import Iterator

import chardet

from threadkeep.errors import FormatError
from threadkeep.formats import limits
from threadkeep.records import Passage

# Those of our languages. Among all that exist, a short text is often taken for the wrong one.
_ENCODINGS = [
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"),
    *("cp1252", "gb18030"),
]
_NOT_TEXT = "it holds binary data, or text in an encoding that we do not read. Save it as UTF-8 text."


def sections(data: bytes) -> Iterator[Passage]:
    yield Passage(decode(data))


def decode(data: bytes) -> str:
    check_size(data)
    found = chardet.detect(data, max_bytes=limits.MARKUP_BYTES, include_encodings=_ENCODINGS, compat_names=False)
    # It names none for a text that begins like a binary format, as "BMW" does like a bitmap.
    decoder = codecs.getincrementaldecoder(found["encoding"] or "utf-8")()
    try:
        return normalized(decoder.decode(data))  # like chardet, it allows for a last character that was cut in half
    except UnicodeError:
        raise FormatError(_NOT_TEXT) from None


def check_size(data: bytes) -> None:
    if len(data) > limits.MARKUP_BYTES:
        raise FormatError(f"it is over {limits.MARKUP_BYTES // 10**6} MB of text. Split it into smaller files.")


def normalized(text: str) -> str:
    if "\0" in text:
        raise FormatError(_NOT_TEXT)
    return re.sub(r"\r{0,2}\n|\r", "\n", text)
