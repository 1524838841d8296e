"""What kind of question a message is, and what it is about."""

from dataclasses import dataclass
from itertools import takewhile

from threadkeep.language.catalog import DEFAULT_LANGUAGE, languages
from threadkeep.language.detect import detect_language
from threadkeep.language.facts.kin import kin_in
from threadkeep.language.facts.relations import favorite
from threadkeep.language.phrases import phrases
from threadkeep.language.sentences import sentences
from threadkeep.language.spelling import plain, tidy
from threadkeep.language.words import spaced

_LONGEST = 300  # of the part of a sentence that is looked at
_LONGEST_FOLLOW_UP = 120
_LONGEST_FRAGMENT = 5  # words
_END_MARKS = " .!?。！？,，"


@dataclass(frozen=True)
class FactQuestion:
    relation: str | None  # None: everything that is known
    of: str | None = None  # a relation such as "brother", or a name; None: the user


def is_question(text: str) -> bool:
    """Whether any sentence asks something, with or without a question mark."""
    spoken = _languages_of(text)
    return any(_asks(sentence, spoken) for sentence in sentences(text))


def only_asks(text: str) -> bool:
    """Whether the text tells nothing: it is questions, and at most a greeting beside them."""
    spoken = _languages_of(text)
    told = [sentence for sentence in sentences(text) if not _is_only_opener(sentence, spoken)]
    return bool(told) and all(_asks(sentence, spoken) for sentence in told)


def is_bare_question(text: str) -> bool:
    """Whether the text is a short question from its first word on, unlike "I lost my key, what now?"."""
    if len(text) > _LONGEST_FOLLOW_UP or not only_asks(text):
        return False
    is_fragment = len(spaced(text).split()) <= _LONGEST_FRAGMENT and "," not in plain(text)  # "padlock number?"
    return is_fragment or _asks(text.strip().rstrip("?？"), _languages_of(text))


def is_follow_up(text: str) -> bool:
    """Whether the text cannot be understood without the turn before it."""
    if len(text) > _LONGEST_FOLLOW_UP:
        return False
    simple = plain(tidy(text))
    for language in _languages_of(text):
        if phrases(language, "questions", "follow_up").starting(simple, _after_opener(simple, language)):
            return True
        if phrases(language, "questions", "refers_back").within(simple) and _asks(text, [language]):
            return True
    return False


def topic_of(text: str) -> str:
    """X, of "what did I say about X?". Any other text is returned as it is."""
    if len(text) > _LONGEST:
        return text
    written = tidy(text).rstrip(_END_MARKS)
    simple = plain(written)
    for language in languages():
        if found := phrases(language, "questions", "memory_frame").starting(simple, _after_opener(simple, language)):
            return found.part("topic", written).strip(_END_MARKS) or text
    return text


def find_fact_question(text: str) -> FactQuestion | None:
    """The question, if it is one that the facts answer in full."""
    if len(text) > _LONGEST:
        return None
    written = tidy(text).rstrip(_END_MARKS)
    simple = plain(written)
    for language in languages():
        start = phrases(language, "questions", "lead_in").skip(simple)
        found = phrases(language, "questions", "fact").starting(simple, start)
        if not found or not phrases(language, "questions", "ending").whole(simple[found.end :]):
            continue
        if start == 0 and not _asks(text, [language]):
            continue
        kin = kin_in(found, language)
        if found.meaning == "favorite":
            return FactQuestion(favorite(found.part("thing", written), language))
        return FactQuestion(
            None if found.meaning == "all" else found.meaning, kin or found.part("who", written) or None
        )
    return None


def find_fact_questions(text: str) -> list[FactQuestion]:
    """Those that the text ends with, whatever leads up to them: "I forget: what's my name, and where do I live?"."""
    if whole := find_fact_question(text):
        return [whole]
    if len(text) > _LONGEST or not is_question(text):
        return []
    breaks = phrases(detect_language(text) or DEFAULT_LANGUAGE, "statements", "clause_break")
    clauses = [clause for sentence in sentences(tidy(text)) for clause in breaks.split(plain(sentence), sentence)]
    asked = (find_fact_question(f"{clause}?") for clause in reversed(clauses) if clause.strip(_END_MARKS))
    return [question for question in takewhile(bool, asked) if question][::-1]


def _languages_of(text: str) -> list[str]:
    spoken = detect_language(text)
    return [spoken] if spoken else list(languages())


def _after_opener(simple: str, language: str) -> int:
    return phrases(language, "questions", "opener").skip(simple)


def _is_only_opener(sentence: str, spoken: list[str]) -> bool:
    simple = plain(sentence[:_LONGEST])
    return any(_after_opener(simple, language) == len(simple) for language in spoken)


def _asks(sentence: str, spoken: list[str]) -> bool:
    if "?" in plain(sentence[-6:]):
        return True
    simple = plain(tidy(sentence[:_LONGEST]))
    for language in spoken:
        found = phrases(language, "questions", "asking").starting(simple, _after_opener(simple, language))
        if found and (found.meaning == "always" or (found.meaning == "unmarked" and simple[-1] not in ".!")):
            return True
    return False
