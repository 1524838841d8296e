"""The separate questions in a message, and the codes and numbers that a question names."""

import re

from threadkeep.language.catalog import DEFAULT_LANGUAGE
from threadkeep.language.detect import detect_language
from threadkeep.language.phrases import phrases
from threadkeep.language.requests.questions import is_question
from threadkeep.language.sentences import sentences
from threadkeep.language.spelling import plain, tidy

_LONGEST = 300
_END_MARKS = " .!?。！？,，"
_WITH_DIGITS = re.compile(r"[a-z\d]+(?:[-_./:][a-z\d]+)*", re.ASCII)
_COUNT = re.compile(r"[\d.:]+[a-z]{0,2}")  # 12, 3.5, 5th, 10:30am
_PIECES = re.compile(r"[a-z]+|\d+")
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3})")


def question_parts(text: str) -> list[str]:
    """Each part that asks by itself: "What is my name, and where is the key?" has two."""
    if len(text) > _LONGEST:
        return [text]
    breaks = phrases(detect_language(text) or DEFAULT_LANGUAGE, "questions", "part_break")
    parts: list[str] = []
    for sentence in filter(is_question, sentences(tidy(text))):
        pieces = [piece.strip(_END_MARKS) for piece in breaks.split(plain(sentence), sentence)]
        parts += [f"{piece}?" for piece in pieces] if all(map(is_question, pieces)) else [sentence]
    return parts if len(parts) > 1 else [text]


def codes_in(text: str) -> list[str]:
    """Its words with digits, in their plain spelling."""
    return [word for word in _WITH_DIGITS.findall(_THOUSANDS.sub("", plain(text))) if any(map(str.isdigit, word))]


def is_identifier(code: str) -> bool:
    return _COUNT.fullmatch(code) is None


def has_code(text: str, code: str) -> bool:
    """Exactly, whatever stands between its letters and digits."""
    pieces = _PIECES.findall(code) if is_identifier(code) else re.findall(r"\d+", code)
    start, end = (
        (r"(?<!\d)" if pieces[0].isdigit() else "(?<![a-z])"),
        (r"(?!\d)" if pieces[-1].isdigit() else "(?![a-z])"),
    )
    return re.search(start + r"[-_./: ]?".join(pieces) + end, _THOUSANDS.sub("", plain(text))) is not None
