"""Whether a message is a plain request for arithmetic."""

import re
from dataclasses import dataclass

from threadkeep.language.calculator.arithmetic import MOST_CHARS
from threadkeep.language.calculator.notation import NUMBER, PREVIOUS, clean, continuing, to_symbols, unknown_names
from threadkeep.language.catalog import languages
from threadkeep.language.phrases import phrases
from threadkeep.language.words import is_han

_LONGEST_ENDING = 60
_LONGEST_WITHOUT_DIGITS = 100
_SYMBOLS_ONLY = re.compile(r"[a-z\d .,;()+*/^%!°-]+")
_ONE_VALUE = re.compile(rf"[-(]? ?(?:{NUMBER} ?[%°]?|[a-z]+)\)?")
_OPERATION = re.compile(r"[-+*/^!]|mod\b|[a-z]\d* ?\(")
_BROKEN = re.compile(
    r"[-+*/^(,;] *$|\(\)|[\d%!] +[\d.a-ln-z]|\b(?:e|pi|ans) +[\d(]|^[!%),;]|(?<![a-z])(?!pi\b|e\b|ans\b)[a-z]+ *$"
)
_CODE = re.compile(r"\w\(|__|\d ?[-+*/^(]|[+*/^(] ?\d|^[-+*/^()]")
_PROSE = re.compile(r"[a-z]{2,} [a-z]{2,}|[a-z]{3,} .*\d.* [a-z]{3,}|[^\x00-\x7f]{3}|[a-z].*=|=.*[a-z]")
_DAY, _MONTH = r"(?:0?[1-9]|[12]\d|3[01])", r"(?:0?[1-9]|1[0-2])"
# Dates, and numbers that are codes: not sums even after "what is".
_IDENTIFIER = re.compile(
    rf"\d{{4}}([-/]){_MONTH}\1{_DAY}(?:[ t]\d\d?:\d\d(?::\d\d)?)?"
    rf"|(?:{_DAY}([-/]){_MONTH}\2|{_MONTH}([-/]){_DAY}\3)(?:19|20)\d\d(?: \d\d?:\d\d)?"
    r"|\+\d{1,3}[ (-][\d ()/-]{6,}|\+\d{7,}|\(\d{2,4}\) ?\d{3,5}[ -]\d{3,4}|(?:1-)?\d{3}-\d{2,4}-\d{4}"
    r"|\d+(?:\.\d+){2,}-\d+|\d\d?:\d\d ?- ?\d\d?:\d\d"
)
# Phone numbers, years, scores and times: sums only when they are asked for.
_LOOKALIKE = re.compile(
    r"\d{3,5}-\d{4}|\d{5}-\d{3}|\d{3,}(?:-\d{3,}){2,}"
    r"|(?:19|20)\d\d ?[-/] ?(?:19|20)\d\d|(?:19|20)\d\d(?:!+|[-/][012]\d)"
    rf"|{_MONTH}/(?:19|20)\d\d|(?=\d\d.\d\d.\d\d$){_DAY}([-/]){_DAY}\1\d\d|\d\d?(?::\d\d?){{1,2}}"
    r"|24/7|50/50"
    r"|(?:[\d ()/-]*[(/-])?0\d[\d ()/-]*|\d+-\d+(?:,? \d+-\d+)+|.*%!+|\d+!!+|\d+\.\d+\.x"
)


@dataclass(frozen=True)
class SumRequest:
    expression: str
    follows_up: bool  # it needs the previous result
    explicit: bool  # it has a verb or a question of calculation


@dataclass(frozen=True)
class _Unwrapped:
    text: str
    commanded: bool  # "calculate …"
    asked: bool  # "what is …", "… = ?"


def find_sum(text: str, language: str) -> SumRequest | None:
    """The arithmetic that the message asks for. A broken one is returned too if it is clearly asked for."""
    if _is_plainly_prose(text):
        return None
    request = _unwrap(clean(text[: 2 * MOST_CHARS]), language)
    written, explicit = request.text, request.commanded or request.asked
    if not written or (not request.commanded and _IDENTIFIER.fullmatch(written[:_LONGEST_ENDING])):
        return None
    if not explicit and len(written) < _LONGEST_ENDING and _LOOKALIKE.fullmatch(written):
        return None
    if len(written) > MOST_CHARS or len(text) > 2 * MOST_CHARS:
        is_sum = not unknown_names(written) and _SYMBOLS_ONLY.fullmatch(written) and _OPERATION.search(written)
        return (
            SumRequest(text, follows_up=False, explicit=explicit)
            if is_sum or (explicit and not written.strip("(0123456789)"))
            else None
        )
    symbols = continuing(to_symbols(written, language))
    if unknown_names(symbols) or not _SYMBOLS_ONLY.fullmatch(symbols):
        is_broken_sum = (
            request.commanded
            and (_CODE.search(symbols) or _is_foreign(written, text))
            and not _PROSE.search(re.sub(r"'[^']*'|\"[^\"]*\"", "", symbols[:200]))
        )
        return SumRequest(written, follows_up=False, explicit=True) if is_broken_sum else None
    if not _is_sum(symbols, request):
        return None
    return SumRequest(symbols, follows_up=PREVIOUS in symbols, explicit=explicit)


def _is_foreign(written: str, text: str) -> bool:
    """One word in letters after a command in Chinese is no sentence that goes on."""
    return written.isascii() and " " not in written and is_han(text.lstrip())


def _is_plainly_prose(text: str) -> bool:
    """A cheap way out for most of what is said: long, and without a digit or a bracket."""
    return len(text) > _LONGEST_WITHOUT_DIGITS and not re.search(r"[\d(]", text)


def _is_sum(symbols: str, request: _Unwrapped) -> bool:
    if request.commanded:
        return symbols != PREVIOUS
    if _ONE_VALUE.fullmatch(symbols) or not _OPERATION.search(symbols) or not re.search(r"\d|ans|pi|\be\b", symbols):
        return False
    if len(request.text) == 1 or (request.text.startswith("(") and re.fullmatch(r"\((\d+\+)?\d+/\d+\)", request.text)):
        return request.asked  # a lone ¾
    return request.asked or (symbols.count("(") == symbols.count(")") and not _BROKEN.search(symbols))


def _unwrap(text: str, language: str) -> _Unwrapped:
    """The text without its greeting, its "what is" and its "= ?"."""
    bare = text.rstrip("?. ")
    if _SYMBOLS_ONLY.fullmatch(bare) and not unknown_names(bare):
        return _Unwrapped(bare, commanded=False, asked=False)
    for code in dict.fromkeys([language, *languages()]):
        request = _unwrap_in(text, code)
        if request.text != bare:
            return request
    return _Unwrapped(bare, commanded=False, asked=False)


def _unwrap_in(text: str, language: str) -> _Unwrapped:
    kinds: set[str] = set()
    at = 0
    while (found := phrases(language, "calculator", "before").starting(text, at)) and found.end > at:
        kinds.add(found.meaning)
        at = found.end
    text = text[at:].lstrip(":,= ").rstrip("?. ")
    for _ in range(3):  # "… equals what, please"
        start = max(0, len(text) - _LONGEST_ENDING)
        found = phrases(language, "calculator", "after").within(text[start:])
        if found:
            kinds.add(found.meaning)
            text = text[: start + found.start].rstrip("?., ")
        elif text.endswith("="):
            kinds.add("question")
            text = text.rstrip("= ")
        else:
            break
    if text.endswith("!") and _only_exclaims(text, language, commanded="command" in kinds):
        text = text.rstrip("!?. ")
    return _Unwrapped(text, commanded="command" in kinds, asked="question" in kinds)


def _only_exclaims(text: str, language: str, *, commanded: bool) -> bool:
    """Whether a final "!" is punctuation and not a factorial."""
    rest = text.rstrip("!")
    if not re.search(r"[\d)]$", rest):
        return True
    ends_commands = languages()[language]["calculator"].get("exclaims_commands", False)
    return bool(commanded and ends_commands and "!" not in rest and not rest.isdigit())
