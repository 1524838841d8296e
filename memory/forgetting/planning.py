"""What forgetting would take. A preview and the erasure itself both come from here."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace

from threadkeep.language.facts.relations import value_key
from threadkeep.memory import documents
from threadkeep.memory.archive import Archive
from threadkeep.memory.facts.knowledge import work_out
from threadkeep.memory.forgetting.derived_replies import derived_from, is_by_agent
from threadkeep.memory.forgetting.traces import Traces
from threadkeep.records import Erasure, Fact, Message
from threadkeep.storage import messages, statements
from threadkeep.storage.users import User


@dataclass(frozen=True)
class Target:
    ids: Collection[str] = ()
    facts: Collection[str] = ()
    threads: Collection[str] = ()
    everything: bool = False
    where: Callable[[Message], bool] | None = None  # alone it names messages; with threads, it narrows them
    as_of: int | None = None  # of a preview: what was stored after it is not named


@dataclass(frozen=True)
class Plan:
    erasure: Erasure
    traces: Traces | None = None
    # A list of topics stays when one of them goes: each such setting, with the topics that it loses.
    shortened: dict[str, set[str]] = field(default_factory=dict)
    marks: Sequence[str] = ()  # a checkpoint that holds a copy of something that goes holds one of these
    is_everything: bool = False


def plan(archive: Archive, user: User, target: Target) -> Plan:
    known = archive.knowledge(user)
    stored = [message for page in messages.pages(archive.database, user.id) for message in page]
    stored.sort(key=lambda message: message.position)
    if target.everything and target.as_of in (None, user.last_seq):
        return Plan(Erasure(tuple(stored), facts=tuple(known.ever), as_of=user.last_seq), is_everything=True)
    wanted = [fact for fact in known.ever if fact.id in target.facts]
    shortened = _lists_to_shorten(stored, wanted)
    # A fact goes with the messages that state it, or its words would stay and a rebuild would bring it back.
    ids = {*target.ids, *(source for fact in wanted for source in fact.sources if source not in shortened)}
    named = [m for m in stored if _is_named(m, ids, target) and (target.as_of is None or m.seq <= target.as_of)]
    ids = {message.id for message in named}  # each takes its earlier versions along
    named = [message for message in stored if not ids.isdisjoint((message.id, message.details.get("version_of")))]
    if not (named or shortened):
        return Plan(Erasure(as_of=user.last_seq))
    ids = {message.id for message in named}
    with archive.database.read() as session:
        stated = statements.in_order(session, user.id)
    left = [s for s in stated if s.source not in ids and s.statement.value not in shortened.get(s.source, ())]
    facts = [fact for fact in known.ever if fact in wanted or ids.issuperset(fact.sources)]
    holding = {_gist(fact) for fact in known.now}
    restored = [fact for fact in work_out(left) if fact.until is None and _gist(fact) not in holding]
    first = named[0].position if named else stored[-1].position
    kept = (
        m for m in stored if m.id not in ids and m.id not in shortened and (not is_by_agent(m) or m.position < first)
    )
    traces = Traces(named, (fact.value for fact in facts), kept)
    # A fact whose ID is no longer known may have been any of those that go.
    staying = {fact.id for fact in known.ever} - {fact.id for fact in facts}
    replies = derived_from(stored, ids | _earlier_passages(stored, target), lambda fact: fact not in staying, traces)
    if stranded := _stranded(stored, ids | {reply.id for reply in replies}) - set(target.ids):
        return plan(archive, user, replace(target, ids={*target.ids, *stranded}))
    touched = [fact.id for fact in known.ever if not ids.isdisjoint(fact.sources)]
    marks = [*_documents(target), *(m.id for m in (*named, *replies)), *touched, *(fact.value for fact in facts)]
    erasure = Erasure(tuple(named), tuple(replies), tuple(facts), tuple(restored), user.last_seq)
    return Plan(erasure, traces, {key: lost for key, lost in shortened.items() if key not in ids}, marks)


def _is_named(message: Message, ids: Collection[str], target: Target) -> bool:
    if target.everything or message.id in ids:
        return True
    in_scope = message.thread in target.threads if target.threads else target.where is not None
    return in_scope and (target.where is None or target.where(message))


def _stranded(stored: Sequence[Message], going: Collection[str]) -> set[str]:
    """What is set aside in a thread that loses all else. No list would show that thread, so it could never go."""
    emptied = {m.thread for m in stored if m.id in going} - {m.thread for m in stored if not (m.id in going or m.aside)}
    return {message.id for message in stored if message.thread in emptied and message.id not in going}


def _gist(fact: Fact) -> tuple[str, str, str]:
    return fact.subject, fact.relation, fact.value


def _lists_to_shorten(stored: Sequence[Message], facts: Sequence[Fact]) -> dict[str, set[str]]:
    lost: dict[str, set[str]] = {}
    topics = {source for fact in facts if fact.relation == "favorite_topic" for source in fact.sources}
    for message in (m for m in stored if m.id in topics and m.details.get("key") == "favorite_topics"):
        listed = message.details["value"]
        going = {topic for topic in listed for fact in facts if _is_same_topic(topic, fact, message)}
        if set(listed) - going:
            lost[message.id] = going
    return lost


def _is_same_topic(topic: str, fact: Fact, setting: Message) -> bool:
    return setting.id in fact.sources and value_key(topic, fact.relation) == value_key(fact.value, fact.relation)


def _earlier_passages(stored: Collection[Message], target: Target) -> set[str]:
    """The IDs that replies cite from any version of a document that goes. Each begins with the document's thread."""
    cited = (
        cited_id
        for message in stored
        for cited_id in (*message.details.get("quotes", ()), *message.details.get("why", {}).get("recalled", ()))
    )
    return {cited_id for cited_id in cited if cited_id.startswith(_documents(target))}


def _documents(target: Target) -> tuple[str, ...]:
    return tuple(thread for thread in target.threads if documents.is_document(thread))
