"""Requests that are recognised by rule: to echo, to summarise, to forget, and short answers."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from threadkeep.language.catalog import languages
from threadkeep.language.facts.support import has_first_person
from threadkeep.language.phrases import Found, phrases, vocabulary
from threadkeep.language.spelling import plain, tidy

_HEAD_CHARS = 300  # a request is made at the start of a message, however long the text that follows
_LONGEST_ANSWER = 60
_END_MARKS = " .!?。！？,，~"
_QUOTES = "\"'“”„‘’«»「」《》"


@dataclass(frozen=True)
class EchoRequest:
    text: str
    language: str | None  # that of the word that asked; "echo" belongs to all


@dataclass(frozen=True)
class SummaryRequest:
    target: Literal["text", "thread", "document", "last"]
    argument: str  # the text, or the document's name or topic
    length: str | None
    called: str = field(default="", compare=False)  # the words for it, if they name a kind of text: "the PDF"


@dataclass(frozen=True)
class ForgetRequest:
    about: str | None  # None: what was said last
    everything: bool = False
    thread: bool = False
    is_of_memory: bool = field(default=False, compare=False)  # it says so: "what I told you about…", "my…"


def find_echo(text: str) -> EchoRequest | None:
    text = text.strip()
    for language, found in _requests(text, "echo"):
        if found.meaning == "no":
            return None
        if found.meaning == "word" and _is_about_an_echo(text[found.start :], language):
            return None
        if echoed := text[found.end :].lstrip():
            return EchoRequest(echoed, None if found.part("shared") else language)
    return None


def may_ask_for_echo(text: str) -> bool:
    """Whether it has any word for saying something again."""
    simple = plain(text[:_HEAD_CHARS] + " " + text[-_HEAD_CHARS:])
    return any(phrases(language, "requests", "repeating").within(simple) for language in languages())


def _is_about_an_echo(text: str, language: str) -> bool:
    """A capital tells them apart: "Echo chambers are bad" begins a sentence; "echo chambers are bad" is a command."""
    return (
        text[:2].istitle()
        and phrases(language, "requests", "echo_as_noun").starting(plain(text[:_HEAD_CHARS])) is not None
    )


def find_summary_request(text: str) -> SummaryRequest | None:
    text = text.strip()
    for language, found in _requests(text, "summary"):
        said_length = found.part("length")
        length = vocabulary(language, "requests", "length").meaning(said_length) if said_length else None
        rest = text[found.end :].strip()
        named = (found.part("target", text) or "").strip(_END_MARKS + _QUOTES)
        target = phrases(language, "requests", "summary_target").whole(plain(named))
        kind = target.meaning if target else "document"
        if kind == "thread":
            return SummaryRequest("thread", "", length)
        if rest and (not named or kind == "last"):
            return SummaryRequest("text", rest, length)
        if not named or kind == "last":
            return SummaryRequest("last", "", length, called=named)
        if rest or (not target and phrases(language, "requests", "running_text").within(plain(named))):
            return SummaryRequest("text", rest if target else text[found.places["target"][0] :], length)
        name = (target.part("name", named) if target else named).strip(_QUOTES)
        return SummaryRequest("document", name, length, called=named if target else "")
    return None


def find_forget_request(text: str) -> ForgetRequest | None:
    if len(text) > _HEAD_CHARS:
        return None
    text = _without_thanks(tidy(text).rstrip(_END_MARKS))
    for language, found in _requests(text, "forget"):
        if found.meaning == "no":
            return None
        if found.meaning == "everything":
            return ForgetRequest(None, everything=True)
        about = found.part("about", text).strip(_END_MARKS + _QUOTES)
        target = phrases(language, "requests", "summary_target").whole(plain(about))
        if target and target.meaning == "thread":
            return ForgetRequest(None, thread=True)
        is_of_memory = has_first_person(about) or phrases(language, "requests", "remembered").within(plain(text))
        return ForgetRequest(about or None, is_of_memory=bool(is_of_memory))
    return None


def _without_thanks(text: str) -> str:
    simple = plain(text)
    thanks = (found for code in languages() for found in phrases(code, "requests", "thanks").each(simple))
    return next((text[: found.start].rstrip(_END_MARKS) for found in thanks if found.end == len(text)), text)


def asks_for_writing(text: str) -> bool:
    """Whether the message sets a task that only a model can do."""
    return any(_requests(text.strip(), "writing"))


def is_greeting(text: str) -> bool:
    return _consists_of(text, "greeting")


def is_yes(text: str) -> bool:
    return "?" not in plain(text[:_HEAD_CHARS]) and _consists_of(text, "yes")


def is_no(text: str) -> bool:
    return _consists_of(text, "no")


def _requests(text: str, name: str) -> Iterator[tuple[str, Found]]:
    """Each language's match at the start of the text, after any "could you please"."""
    head = plain(text[:_HEAD_CHARS])
    for language in languages():
        start = phrases(language, "requests", "opener").skip(head)
        if found := phrases(language, "requests", name).starting(head, start):
            yield language, found


def _consists_of(text: str, name: str) -> bool:
    """Whether the whole text is such phrases, with nothing but courtesies between them."""
    if len(text) > _LONGEST_ANSWER:
        return False
    simple = plain(tidy(text))
    for language in languages():
        pieces = vocabulary(language, "requests", name).split(simple, simple)
        rest = vocabulary(language, "requests", "courtesy").split(" ".join(pieces), " ".join(pieces))
        if len(pieces) > 1 and not any(character.isalnum() for character in "".join(rest)):
            return True
    return False
