"""Which of the agent's replies and summaries repeat a message, and so must go when it goes."""

from collections.abc import Collection, Iterable, Sequence

from threadkeep.language.detect import detect_language
from threadkeep.language.words import content_words, is_han, spaced, words
from threadkeep.records import Fact, Message
from threadkeep.settings import DEFAULT_WINDOW

_RUN = 6  # this many words in a row are a quotation
_SHORTEST_CODE = 4


class Traces:
    """What the erased messages say and the rest of the user's own messages and documents do not.

    An agent says "Noted" and "let me know if you need more" in every thread, so little of a reply counts as its own.
    """

    def __init__(self, erased: Sequence[Message], facts: Sequence[Fact], kept: Iterable[Message]) -> None:
        written = [message for message in erased if message.role != "assistant"]
        replies = [message for message in erased if message.role == "assistant" and not message.details.get("stock")]
        self.words = {word for message in written for word in _telling_words(message.text)}
        self.words |= {word for message in replies for word in words(message.text) if _is_code(word)}
        for message in kept:
            if message.role not in ("assistant", "summary") and self.words:
                self.words.difference_update(words(message.text))
        named = {word for fact in facts for word in words(fact.value)}
        self.unmistakable = {word for word in self.words if word in named or _is_code(word)}
        self.replied = {run for message in replies for run in _runs(spaced(message.text).split(), _RUN)}
        self.runs: dict[int, set[int]] = {}
        for message in written:
            said = spaced(message.text).split()
            length = min(_RUN, len(said))
            if length > 2 or not self.words.isdisjoint(words(message.text)):  # not every "ok" quotes another
                self.runs.setdefault(length, set()).update(_runs(said, length))

    def quoted_in(self, text: str) -> bool:
        said = spaced(text).split()
        repeats = any(not runs.isdisjoint(_runs(said, length)) for length, runs in self.runs.items())
        return repeats or not self.unmistakable.isdisjoint(words(text))

    def echoed_in(self, text: str) -> bool:
        """A weaker sign, which counts only in a text whose writer saw the message."""
        return not (self.words.isdisjoint(words(text)) and self.replied.isdisjoint(_runs(spaced(text).split(), _RUN)))


def _is_code(word: str) -> bool:
    return len(word) >= _SHORTEST_CODE and not word.isalpha()


def _telling_words(text: str) -> list[str]:
    return [word for word in content_words(text, detect_language(text)) if len(word) > (1 if is_han(word) else 2)]


def _runs(said: Sequence[str], length: int) -> Iterable[int]:
    return (hash(tuple(said[start : start + length])) for start in range(len(said) - length + 1))


def repeating(
    everything: Sequence[Message], erased: Collection[str], facts: Sequence[Fact], traces: Traces
) -> list[Message]:
    """`everything` is the user's archive, oldest first."""
    gone = {*erased, *(fact.id for fact in facts)}
    since_erased: dict[str, int] = {}  # in each thread that loses a message, how far back that is
    found = []
    for message in everything:
        if message.id not in gone and message.role in ("assistant", "summary"):
            details, why = message.details, message.details.get("why", {})
            made_from = [details.get("answers"), *details.get("quotes", ())]
            in_window = since_erased.get(message.thread, float("inf")) <= why.get("window", DEFAULT_WINDOW)
            saw = in_window or not gone.isdisjoint([*why.get("recalled", ()), *why.get("facts", ())])
            fixed_phrase = details.get("stock") and not ("tool" in details or details.get("quotes"))
            free = not (fixed_phrase or details.get("tool") == "calculator")
            if (
                not gone.isdisjoint(made_from)
                or details.get("summarizes") in since_erased
                or (free and ((saw and traces.echoed_in(message.text)) or traces.quoted_in(message.text)))
            ):
                gone.add(message.id)
                found.append(message)
        if message.id in gone:
            since_erased[message.thread] = 0
        elif message.thread in since_erased:
            since_erased[message.thread] += 1
    return found
