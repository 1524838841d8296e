"""How much of the past a message calls for, and which part."""

from dataclasses import dataclass
from functools import lru_cache

from threadkeep.language.catalog import languages
from threadkeep.language.detect import detect_language
from threadkeep.language.phrases import phrases
from threadkeep.language.spelling import plain, tidy, tokens

_LOOKED_AT = 1_000  # characters
_LONGEST_SMALL_TALK = 120
_SHORTEST_REQUEST = 3  # words


@dataclass(frozen=True)
class Scope:
    small_talk: bool = False
    personal: bool = False  # it speaks of the user or of a shared past
    last_thread: bool = False  # "where were we?"
    count: bool = False  # it needs every instance
    summary: bool = False
    order: bool = False  # it asks what came when
    reply: bool = False  # it asks what the assistant said
    advice: bool = False  # it asks for something new, which preferences bear on

    @property
    def overview(self) -> bool:
        return self.summary or self.order


def is_small_talk(text: str) -> bool:
    """A greeting, thanks or another courtesy, and nothing else."""
    return len(text) <= _LONGEST_SMALL_TALK and _is_small_talk(text)


@lru_cache(maxsize=1_024)
def _is_small_talk(text: str) -> bool:
    simple = plain(tidy(text))
    return any(phrases(code, "scope", "small_talk").skip(simple) == len(simple) for code in languages())


def scope_of(text: str) -> Scope:
    return _scope_of(text[:_LOOKED_AT])


@lru_cache(maxsize=16)  # the search and each excerpt ask
def _scope_of(text: str) -> Scope:
    simple, spoken = plain(tidy(text)), detect_language(text)
    codes = [spoken] if spoken else list(languages())

    def has(entry: str, within: str = simple) -> bool:
        return any(phrases(code, "scope", entry).within(within) for code in codes)

    is_sentence = len(tokens(simple)) >= _SHORTEST_REQUEST  # "travel tips" is a search
    return Scope(
        small_talk=is_small_talk(text),
        personal=has("reply")
        or has("personal", " ".join(phrases(codes[0], "scope", "impersonal").split(simple, simple))),
        last_thread=has("last_thread"),
        count=has("count"),
        summary=has("summary"),
        order=has("order"),
        reply=has("reply"),
        advice=is_sentence and has("advice") and not (has("reply") or has("summary") or has("order") or has("past")),
    )
