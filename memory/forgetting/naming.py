"""Which messages "forget my PIN" means. The surest kind of match that there is decides, and no lesser one is added."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from threadkeep.language.detect import detect_language
from threadkeep.language.facts.support import has_first_person
from threadkeep.language.requests.commands import asks_for_writing, find_forget_request
from threadkeep.language.requests.parts import codes_in
from threadkeep.language.requests.questions import find_fact_question, only_asks
from threadkeep.language.words import content_words, spaced, words
from threadkeep.memory.facts.archive import Archive
from threadkeep.memory.offline.from_facts import facts_asked_for
from threadkeep.memory.search.recaller import Recalled, Recaller
from threadkeep.memory.search.relevance import relevant, with_every_word
from threadkeep.records import Fact, Message
from threadkeep.storage import messages
from threadkeep.storage.users import User

_CANDIDATES = 50
_NEAR = 0.25  # in similarity; low, as the user sees the message before agreeing


@dataclass(frozen=True)
class Named:
    messages: list[Message] = field(default_factory=list)
    facts: list[str] = field(default_factory=list)  # IDs of those that were set in a list, whose others stay
    is_told: bool = False  # the user stated it; else it only came up in requests and replies, or not at all


def named_by(archive: Archive, recaller: Recaller, user: User, about: str) -> Named:
    known, asked = archive.knowledge(user), find_fact_question(about)
    facts = facts_asked_for(known, asked) if asked and asked.relation else known.about(about, True)
    stating = archive.by_id(user, (source for fact in facts for source in fact.sources))
    listing = {message.id for message in stating.values() if message.details.get("key") == "favorite_topics"}
    recalled, rivals = recaller.find(user, about, _CANDIDATES), _stating_other_values(known.ever, about)
    exact: list[Message] = [hit for hit in with_every_word(recalled) if hit.role in ("user", "assistant", "tool")]
    exact += _edited_away(archive, user, about)
    if is_name := about.istitle():  # "Sam" has the stem of "same", and no inflection but "Sams"
        exact = [hit for hit in exact if any(spaced(name) in spaced(hit.text) for name in (about, f"{about}s"))]
    told = _about_their_own([hit for hit in exact if _tells(hit)], about)
    if not (told or facts):
        if exact:
            return Named([hit for hit in exact if hit.role == "user"] or [*exact])
        told = _nearest(recalled, recaller, has_first_person(about))
    elif is_name:  # what was asked about that person goes too
        told = [hit for hit in exact if hit.role == "user"]
    said = {message.id: message for message in (*stating.values(), *told) if message.id not in listing | rivals}
    listed = [fact.id for fact in facts if not listing.isdisjoint(fact.sources)]
    return Named(list(said.values()), listed, is_told=bool(said or listed))


def _edited_away(archive: Archive, user: User, about: str) -> list[Message]:
    """No search finds what an edit has set aside, but its words are still stored."""
    wanted = set(content_words(about, detect_language(about)))
    with archive.database.read() as session:
        aside = messages.set_aside_by(session, user.id) if wanted else []
    return [message for message in aside if wanted.issubset(words(message.text))]


def _tells(message: Message) -> bool:
    """A code is the user's own, whatever they ask about it."""
    is_request = only_asks(message.text) or asks_for_writing(message.text) or find_forget_request(message.text)
    return message.role == "user" and (not is_request or any(len(code) > 3 for code in codes_in(message.text)))


def _about_their_own(told: Sequence[Message], about: str) -> list[Message]:
    """Beside "my email is…", "my boss never answers email" is not meant. "New email: al2@example.org" is."""
    literal = [message for message in told if has_first_person(about) and spaced(about) in spaced(message.text)]
    return [message for message in told if not literal or message in literal or codes_in(message.text)]


def _nearest(recalled: Recalled, recaller: Recaller, is_their_own: bool) -> list[Message]:
    """One message that says it in other words: "I earn 85k" for "my salary"."""
    by_meaning = sorted(recalled.hits, key=lambda pair: -pair[1].similarity) if is_their_own else []
    near: list[Message] = [*relevant(recalled, recaller.embedder)]
    near += [hit for hit, match in by_meaning if match.similarity >= _NEAR]
    return [hit for hit in near if _tells(hit) and not hit.details.get("command")][:1]


def _stating_other_values(facts: Sequence[Fact], about: str) -> set[str]:
    """ "I live in Leeds" is near in words to "that I live in Bristol", and is not what is meant."""
    named = [fact for fact in facts if spaced(fact.value) in spaced(about)]
    matters = {(fact.subject, fact.relation) for fact in named}
    others = {source for fact in facts if (fact.subject, fact.relation) in matters for source in fact.sources}
    return others.difference(*(fact.sources for fact in named))
