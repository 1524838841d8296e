"""The requests that a rule decides, with no model and no recall."""

import re
from functools import lru_cache

from threadkeep.language.calculator.arithmetic import is_readable
from threadkeep.language.calculator.sums import SumRequest, find_sum
from threadkeep.language.catalog import languages
from threadkeep.language.phrases import phrases
from threadkeep.language.requests.commands import (
    EchoRequest,
    ForgetRequest,
    SummaryRequest,
    find_echo,
    find_forget_request,
    find_summary_request,
)
from threadkeep.language.spelling import plain, tidy

Request = EchoRequest | SumRequest | SummaryRequest | ForgetRequest

_END_OF_REPLY = 400  # characters, in which a reply asks back
_END_MARKS = " .!?。！？,，~"
_SHELL = re.compile(r" (>>?|\|\|?|&&) [\w./~$]")
# A date, a size, a range, a time, a rating or a vote.
_MAY_BE_AN_ANSWER = re.compile(r"[\d.,]+(?: ?[-/x×:] ?[\d.,]+)+|[-+]? ?[\d.,]+ ?[%!*+x]?")


@lru_cache(maxsize=16)  # two nodes of a turn ask
def plain_request(text: str, language: str) -> Request | None:
    # Echo comes first: "echo 1+1" is not a sum.
    return find_echo(text) or find_sum(text, language) or find_summary_request(text) or find_forget_request(text)


def is_unmistakable(request: Request, text: str, language: str, models_reply: str) -> bool:
    """Whether the words can mean nothing else. `models_reply` is what they follow, if a model wrote that."""
    simple = plain(tidy(text[:_END_OF_REPLY])).rstrip(_END_MARKS)
    match request:
        case EchoRequest():
            return _is_marked_off(request, text) and not _may_be_about_echo(text, simple)
        case SumRequest():
            if models_reply and request.follows_up:  # "double it" may mean the recipe
                return False
            answers = _MAY_BE_AN_ANSWER.fullmatch(simple) and _has("asks_for_input", _ending(models_reply))
            return not answers and is_readable(request.expression, language)
        case ForgetRequest():
            goes_on = any(
                phrases(code, "requests", "goes_on").within(plain(request.about or "")) for code in languages()
            )
            return _has("names_memory", simple) and not goes_on and not _has("never_mind", simple)
        case SummaryRequest():
            return True  # its words are; whether there is such a text is for the memory to say


def _is_marked_off(request: EchoRequest, text: str) -> bool:
    """After an everyday verb, "the recipe for four" is a thing to say again, and only ": the recipe" is a text."""
    before = text.strip().removesuffix(request.text)
    one_word = before[-1:].isspace() and " " not in request.text
    return (
        request.language is None or one_word or plain(before).rstrip()[-1:] in ":," or plain(request.text)[0] in "\"'"
    )


def _may_be_about_echo(text: str, simple: str) -> bool:
    """A shell's line with a pipe or a question, or a sentence about echoes. A colon makes it a command."""
    if ":" in simple.partition(" ")[0]:
        return False
    asks_about_it = simple.startswith("echo ") and re.search(r"[,.;\n]\s.*[?？]\s*$", text[-_END_OF_REPLY:], re.DOTALL)
    return bool(asks_about_it or _SHELL.search(simple)) or any(
        phrases(code, "requests", "echo_as_noun").starting(simple) for code in languages()
    )


def _ending(reply: str) -> str:
    return plain(reply[-_END_OF_REPLY:]).rstrip()


def _has(entry: str, simple: str) -> bool:
    return any(phrases(language, "requests", entry).within(simple) for language in languages())
