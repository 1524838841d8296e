"""What was said later on the matter of a fact. The rules miss changes, so a fact is never shown without it."""

from collections.abc import Iterable, Sequence

from threadkeep.language.catalog import DEFAULT_LANGUAGE
from threadkeep.language.detect import detect_language
from threadkeep.language.facts.kin import opens_with_kin
from threadkeep.language.facts.statements import own_clauses
from threadkeep.language.requests.questions import only_asks
from threadkeep.language.words import spaced
from threadkeep.memory.facts.archive import Archive
from threadkeep.memory.facts.deriving import may_state
from threadkeep.memory.facts.knowledge import Knowledge
from threadkeep.memory.search.recaller import Recaller
from threadkeep.records import USER, Fact, Message
from threadkeep.storage.users import User

MOST_LATER = 3
_HITS = 12
_MOST_VALUES = 8
_LOOKED_AT = 2_000  # characters


def naming_values(recaller: Recaller, user: User, known: Knowledge, facts: Sequence[Fact]) -> list[Message]:
    """Later messages that name a fact's value: "Bristol is behind us"."""
    facts = [fact for fact in facts if known.last_said(fact).seq < user.last_seq][-_MOST_VALUES:]
    if not facts:
        return []
    hits = (hit for hit, _ in recaller.find(user, " ".join(fact.value for fact in facts), _HITS).hits)
    return [
        hit
        for hit in hits
        if any(spaced(fact.value) in spaced(hit.text[:_LOOKED_AT]) and may_change(hit, fact, known) for fact in facts)
    ]


def may_change(message: Message, fact: Fact, known: Knowledge) -> bool:
    """Whether it is a later assertion of the user's that the rules made nothing of."""
    last = known.last_said(fact)
    if message.owner or not may_state(message) or (message.at, message.seq) <= (last.at, last.seq):
        return False
    if known.stated_in(message.id) or (fact.subject == USER and opens_with_kin(message.text)):
        return False
    text = message.text[:_LOOKED_AT]
    asserted = " ".join(own_clauses(text, detect_language(text) or DEFAULT_LANGUAGE))
    names_value = spaced(fact.value) in spaced(text)
    return bool(asserted) and not only_asks(text) and (spaced(fact.value) in spaced(asserted) or not names_value)


def corrections_after(archive: Archive, user: User, said: Iterable[Message]) -> list[Message]:
    """A bare correction, such as "Sorry, 4417", shares no word with what it corrects. It is found by its place."""
    known = archive.knowledge(user)
    own = [message for message in said if message.role == "user" and not message.owner]
    threads = {key: message.thread for message in own for key in known.corrections_after(message.seq)}
    return [found for key, found in archive.by_id(user, threads).items() if found.thread == threads[key]]


def outcomes(known: Knowledge, said: Iterable[Message]) -> dict[str, list[tuple[str, list[Fact]]]]:
    """For each message with a fact that has ended: the ID of the last word on it, and what holds instead."""
    ended = ((m.id, [fact for fact in known.stated_in(m.id) if fact.until]) for m in said if not m.owner)
    return {key: [known.outcome(fact) for fact in facts] for key, facts in ended if facts}


def latest(said: Iterable[Message]) -> list[Message]:
    return sorted({m.id: m for m in said}.values(), key=lambda message: (message.at, message.seq))[-MOST_LATER:]
