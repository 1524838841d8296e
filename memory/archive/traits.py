"""What search needs to know of a message. It is worked out as the message is stored, and can be again."""

from threadkeep.details import Details
from threadkeep.language.contents import only_points
from threadkeep.language.dates import spans_mentioned
from threadkeep.language.detect import opening_language
from threadkeep.language.facts.support import has_first_person
from threadkeep.language.names import names_something
from threadkeep.language.requests.questions import is_bare_question
from threadkeep.language.requests.wishes import instructions_in, states_preference, withdrawals_in
from threadkeep.records import Message
from threadkeep.storage.messages import Derived, Trait
from threadkeep.storage.moments import moment_of, written_at, zone_of

_READ_CHARS = 2_000
_READ_OF_REPLY = 300  # its opening takes up what was said; the dates further on are examples and plans


def derive(message: Message) -> Derived:
    # Our own stock phrases and quotations would be recalled as if they were news.
    if message.role == "setting" or message.details.get("stock"):
        return Derived(traits=0)
    if message.details.get("tool") == "calculator":
        return Derived(traits=Trait.SEARCHED.value)
    text = message.text[:_READ_CHARS]
    traits = Trait.SEARCHED.value | Trait.EMBEDDED.value | _purpose(message.role, message.text, message.details)
    traits |= Trait.ASKS.value * any(mark in text[len(text) // 2 :] for mark in "?？")
    text = text[:_READ_OF_REPLY] if message.role == "assistant" else text
    traits |= Trait.NAMES_SOMETHING.value * names_something(text)
    traits |= Trait.ABOUT_WRITER.value * has_first_person(text)
    spans = spans_mentioned(text, written_at(moment_of(message.at), zone_of(message.at)).date())
    if not spans:
        return Derived(traits)
    narrowest = min(spans, key=lambda span: span.last - span.first)
    return Derived(traits, narrowest.first.toordinal(), narrowest.last.toordinal())


def is_for_profile(message: Message) -> bool:
    """Only what a person wrote to the assistant: no request to us, and no note that a model made in their voice."""
    return message.role == "user" and not (message.details.get("command") or message.details.get("by_model"))


def _purpose(role: str, text: str, details: Details) -> int:
    """What a message is for: to instruct, to state a preference, to ask, or to point at other passages."""
    if role == "document":
        return Trait.ONLY_POINTS.value * only_points(text, details.get("place"))
    if role != "user" or details.get("command"):
        return 0
    language = opening_language(text)
    if instructions_in(text, language) or withdrawals_in(text, language):
        return Trait.INSTRUCTS.value
    if is_bare_question(text):
        return Trait.ONLY_ASKS.value
    return Trait.PREFERS.value * states_preference(text, language)
