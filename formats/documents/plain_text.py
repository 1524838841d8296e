"""Plain text."""

import re
from collections.abc import Iterator

from charset_normalizer import from_bytes

from threadkeep.errors import FormatError
from threadkeep.formats import limits
from threadkeep.records import Passage

# Those of our languages. Among all that exist, a short text is often taken for the wrong one.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "gb18030"]


def sections(data: bytes) -> Iterator[Passage]:
    yield Passage(decode(data))


def decode(data: bytes) -> str:
    if len(data) > limits.MARKUP_BYTES:
        raise FormatError(f"it is over {limits.MARKUP_BYTES // 10**6} MB of text. Split it into smaller files.")
    match = from_bytes(data, cp_isolation=_ENCODINGS).best()
    if match is None or "\0" in str(match):
        raise FormatError("it holds binary data, or text in an encoding that we do not read. Save it as UTF-8 text.")
    return re.sub(r"\r{0,2}\n|\r", "\n", str(match))
