"""Which of the recalled messages were overtaken or said again later."""

from collections.abc import Iterable, Sequence
from functools import lru_cache

from threadkeep.language.catalog import DEFAULT_LANGUAGE
from threadkeep.language.detect import detect_language
from threadkeep.language.requests.wishes import corrects
from threadkeep.language.words import content_words, stems, words
from threadkeep.memory.facts.knowledge import Knowledge
from threadkeep.records import Hit, Message

CHANGED = "changed later"
WITHDRAWN = "withdrawn later"

_OPENING = 300  # characters
_SAME_SUBJECT = 0.5
_SAME_WORDS = 0.9
_BARE_CORRECTION = 4  # words with a meaning


def marks(said: Sequence[Message], known: Knowledge) -> dict[str, str]:
    """A mark for the ID of each message with a fact that has ended."""
    own = (message for message in said if message.role == "user" and not message.owner)
    return {message.id: CHANGED for message in own if any(fact.until for fact in known.stated_in(message.id))}


def task_ended(days: Iterable[str]) -> str:
    return f"a task in this was done or dropped on {' and '.join(sorted(set(days)))}"


def correcting(chosen: Sequence[Hit], others: Sequence[Hit]) -> list[Hit]:
    """Those of the others that correct a chosen message."""

    def is_correction(later: Hit, earlier: Hit) -> bool:
        is_later = later.role == earlier.role == "user" and (later.at, later.seq) > (earlier.at, earlier.seq)
        return is_later and corrects(later.text[:_OPENING]) and _takes_up(later, earlier)

    left = [hit for hit in others if all(hit.id != one.id for one in chosen)]
    return [hit for hit in left if any(is_correction(hit, one) for one in chosen)]


def newer_first(hits: Sequence[Message]) -> list[Message]:
    """In their order, except that a note comes before an older one on the same matter, which it may replace."""
    ordered: list[Message] = []
    for hit in hits:
        older = (at for at, other in enumerate(ordered) if other.at < hit.at and _is_note_on_same(hit, other))
        ordered.insert(next(older, len(ordered)), hit)
    return ordered


def _is_note_on_same(later: Message, earlier: Message) -> bool:
    new, old = _stems(later.text[:_OPENING]), _stems(earlier.text[:_OPENING])
    return later.role == earlier.role == "user" and len(new & old) >= max(2, _SAME_SUBJECT * min(len(new), len(old)))


def without_repeats(said: Sequence[Message], each_day: bool = False) -> list[Message]:
    """Of near-duplicates, the first. With `each_day`, the same words on another day are another event."""
    kept = []
    wordings: dict[object, list[frozenset[str]]] = {}
    for message in said:
        wording = frozenset(words(message.text[:2_000]))
        day = each_day and message.at.date()
        source = message.speaker, message.document, message.owner, message.details.get("call_id"), day
        seen, least = wordings.setdefault(source, []), _SAME_WORDS * len(wording)
        if not any(_same(wording, other) for other in seen if least <= len(other) <= len(wording) / _SAME_WORDS):
            seen.append(wording)
            kept.append(message)
    return kept


def _same(wording: frozenset[str], other: frozenset[str]) -> bool:
    """In a short text one word is a new fact, and in any text one number."""
    if len(wording & other) < _SAME_WORDS * max(len(wording), len(other)):
        return False
    differing = " ".join(wording ^ other)
    return not any(map(str.isdigit, differing)) and (len(wording) > 40 or not content_words(differing, None))


def _takes_up(later: Message, earlier: Message) -> bool:
    if later.speaker != earlier.speaker or later.text == earlier.text:
        return False
    new, old = _stems(later.text[:_OPENING]), _stems(earlier.text[:_OPENING])
    if len(new) <= _BARE_CORRECTION and later.thread == earlier.thread and 0 < later.seq - earlier.seq <= 2:
        return True  # "Sorry, I meant 4417."
    return len(new & old) >= max(min(2, len(old) - 1), 1, _SAME_SUBJECT * min(len(new), len(old)))


@lru_cache(maxsize=1_024)
def _stems(text: str) -> frozenset[str]:
    language = detect_language(text) or DEFAULT_LANGUAGE
    return frozenset(stems(content_words(text, language), language))
