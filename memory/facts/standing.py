"""The instructions that a user has given for all time, and has not taken back."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import lru_cache

from threadkeep.language.requests.wishes import (
    instructions_in,
    is_conditional,
    names_a_rule,
    returns_in,
    subject_of,
    withdrawals_in,
)
from threadkeep.language.words import words
from threadkeep.memory.archive.traits import is_for_profile
from threadkeep.records import Excerpt, Message


@dataclass(frozen=True)
class Wish:
    place: tuple[int, int]
    subject: frozenset[str]
    wording: frozenset[str]
    gives: bool
    takes_back: bool  # "stop using emoji" does both
    goes_back: bool


@dataclass(frozen=True)
class Standing:
    in_force: list[Excerpt]  # the newest first
    withdrawn: set[str]  # message IDs


def standing(said: Sequence[Message], own_names: Collection[str]) -> Standing:
    """`said` holds the messages that give or take back an instruction. Only the user's own count."""
    held: list[tuple[Message, Wish]] = []
    withdrawn = set()
    for message in sorted(said, key=lambda message: (message.at, message.seq)):
        is_own = is_for_profile(message)  # a page can talk a model into a note
        if (
            not is_own
            or message.details.get("overruled")
            or (message.speaker and message.speaker.casefold() not in own_names)
        ):
            continue
        for wish in _wishes(message.text):
            ended = _taken_back(wish, held, message) if wish.takes_back else []
            withdrawn |= {earlier.id for earlier, _ in ended}
            held = [pair for pair in held if pair not in ended and pair[1].wording != wish.wording]
            # Which instruction "English again" ends, words cannot tell. A model can, if it sees both.
            held += [(message, wish)] * (wish.gives or (wish.goes_back and bool(held) and not ended))
    of_message: dict[str, tuple[Message, list[tuple[int, int]]]] = {}
    for message, wish in held:
        of_message.setdefault(message.id, (message, []))[1].append(wish.place)
    return Standing([Excerpt.of(*found) for found in reversed(of_message.values())], withdrawn)


def sort_by_relevance(instructions: Sequence[Excerpt], text: str, ranked: Sequence[str]) -> list[Excerpt]:
    """Those that recall ranked, then those that always apply, then the rest by the words that they share."""
    asked, ranks = subject_of(text[:2_000]), {message_id: rank for rank, message_id in enumerate(ranked)}

    def order(found: Excerpt) -> tuple[int, bool, int]:
        shared = sum(len(wish.subject & asked) for wish in _wishes(found.text))
        return ranks.get(found.id, len(ranks)), not always_applies(found.shown), -shared

    return sorted(instructions, key=order)


@lru_cache(maxsize=1_024)
def always_applies(instruction: str) -> bool:
    return not is_conditional(instruction)


def _taken_back(wish: Wish, held: list[tuple[Message, Wish]], message: Message) -> list[tuple[Message, Wish]]:
    """The instructions that it names best. "Forget that rule" names none, and means the last."""
    earlier = [pair for pair in held if pair[0] is not message]
    if not wish.subject:
        return earlier[-1:] if names_a_rule(message.text) else []
    shared = [len(wish.subject & other.subject) for _, other in earlier]
    return [
        pair
        for pair, count in zip(earlier, shared, strict=True)
        if count and count == max(shared) and count >= min(len(wish.subject), len(pair[1].subject)) / 2
    ]


@lru_cache(maxsize=1_024)
def _wishes(text: str) -> tuple[Wish, ...]:
    given, taken, back = instructions_in(text), withdrawals_in(text), returns_in(text)
    return tuple(
        Wish(
            place,
            frozenset(subject_of(sentence)),
            frozenset(words(sentence)),
            place in given,
            place in taken,
            place in back,
        )
        for place in sorted({*given, *taken})
        for sentence in [text[place[0] : place[1]]]
    )
