"""What forgetting would take. A preview and the erasure itself both come from here."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

from threadkeep.language.facts.relations import BY_ID, value_key
from threadkeep.memory.archive import documents
from threadkeep.memory.facts import preferences
from threadkeep.memory.facts.archive import Archive
from threadkeep.memory.facts.knowledge import Knowledge, work_out
from threadkeep.memory.forgetting.derived import Derived, Loss
from threadkeep.memory.forgetting.traces import Traces
from threadkeep.memory.profile import entries
from threadkeep.records import Erasure, Fact, Message
from threadkeep.storage import messages, statements, threads
from threadkeep.storage.database import Session
from threadkeep.storage.moments import moment_of
from threadkeep.storage.users import User


@dataclass(frozen=True)
class Target:
    ids: Collection[str] = ()
    facts: Collection[str] = ()  # and profile entries
    threads: Collection[str] = ()
    everything: bool = False
    # Alone these two name messages; with threads, or with each other, they narrow them.
    where: Callable[[Mapping[str, Any]], bool] | None = None
    before: datetime | None = None
    as_of: int | None = None  # of a preview: what was stored after it is not named


@dataclass(frozen=True)
class Plan:
    erasure: Erasure
    traces: Traces | None = None
    losses: Sequence[Loss] = ()
    # A list of topics stays when one of them goes: each such setting, with the topics that it loses.
    shortened: dict[str, set[str]] = field(default_factory=dict)
    endings: Sequence[Message] = ()  # they keep ended what the user had ended with a setting that goes
    marks: Sequence[str] = ()  # a checkpoint that holds a copy of something that goes holds one of these
    is_everything: bool = False


def plan(archive: Archive, session: Session, user: User, target: Target) -> Plan:
    known, profile = archive.knowledge(user), entries.stored(session, user, history=True)
    if target.everything and target.as_of in (None, user.last_seq):
        stored = [m for page in messages.pages(archive.database, user.id) for m in page if m.role != "profile"]
        listed = tuple(map(entries.as_entry, profile))
        return Plan(Erasure(_in_order(stored), (), tuple(known.ever), (), user.last_seq, listed), is_everything=True)
    wanted = [fact for fact in known.ever if fact.id in target.facts] if target.facts else []
    # A fact goes with the messages that state it, or its words would stay and a rebuild would bring it back.
    stating = messages.by_id(session, user.id, (source for fact in wanted for source in fact.sources))
    shortened = _lists_to_shorten(list(stating.values()), wanted)
    ids = {*target.ids, *(stating.keys() - shortened.keys()), *entries.stating(profile, target.facts)}
    named = _named(archive, session, user, target, ids)
    if not (named or shortened):
        return Plan(Erasure(as_of=user.last_seq))
    ids = {message.id for message in named.values()}
    touched = list(dict.fromkeys(fact for source in ids for fact in known.stated_in(source)))
    facts = sorted({*wanted, *(fact for fact in touched if ids.issuperset(fact.sources))}, key=lambda fact: fact.since)
    traces, losses = Traces(list(named.values()), (fact.value for fact in facts)), list[Loss]()
    staying = {fact.id for fact in known.ever}.difference(fact.id for fact in facts)
    if named:
        losses = Derived(session, user, traces, named, staying).find(_documents(target))
    gone = [*named.values(), *(loss.message for loss in losses if not loss.kept)]
    if stranded := _stranded(session, user, gone).difference(target.ids):
        return plan(archive, session, user, replace(target, ids={*target.ids, *stranded}))
    restored, endings = _restored(session, user, known, named, shortened)
    replies = (_as_shown(loss) for loss in losses if loss.message.role != "profile")
    seqs = {message.seq for message in gone}
    erasure = Erasure(
        _in_order([message for message in named.values() if message.role != "profile"]),
        tuple(replies),
        tuple(facts),
        tuple(restored),
        user.last_seq,
        tuple(entries.as_entry(entry) for entry in profile if entry.seq in seqs),
    )
    marks = [*_documents(target), *(m.shared_id for m in (*named.values(), *(loss.message for loss in losses)))]
    marks += [*shortened, *(fact.id for fact in touched), *(fact.value for fact in facts)]
    losses += [Loss(message, message.text) for message in named.values() if message.role == "profile"]
    return Plan(
        erasure, traces, losses, {key: lost for key, lost in shortened.items() if key not in ids}, endings, marks
    )


def _named(archive: Archive, session: Session, user: User, target: Target, ids: Collection[str]) -> dict[int, Message]:
    """By their numbers, each with its earlier versions."""
    scope: list[Message] = []
    if target.threads:
        rows = filter(None, (threads.find(session, user.id, thread) for thread in target.threads))
        scope = [message for row in rows for message in messages.whole_thread(session, row.id)]
    elif target.before:
        scope = messages.older_than(session, user.id, moment_of(target.before))
    elif target.where and not target.where({}):
        labelled = messages.metadata_between(session, user.id, 0, user.last_seq)
        scope = list(
            messages.by_seq(session, user.id, (seq for seq, labels in labelled if target.where(labels))).values()
        )
    elif target.where or target.everything:
        scope = [message for page in messages.pages(archive.database, user.id) for message in page]
    scope = [
        m
        for m in scope
        if (not target.before or m.at < target.before) and (not target.where or target.where(m.metadata))
    ]
    chosen = [*scope, *messages.by_id(session, user.id, ids).values()]
    named = {message.seq: message for message in chosen if target.as_of is None or message.seq <= target.as_of}
    current = [message for message in named.values() if not message.aside]
    first_ids, forks = {m.id for m in named.values()}, {(m.thread, m.parent_seq) for m in current if m.role == "user"}
    for thread in {message.thread for message in named.values()}:
        for other in messages.set_aside_in(session, threads.find_or_create(session, user.id, thread)):
            if other.version_of in first_ids or (other.role == "user" and (thread, other.parent_seq) in forks):
                named[other.seq] = other
    return named


def _stranded(session: Session, user: User, gone: Sequence[Message]) -> set[str]:
    """What is set aside in a thread that loses all else. No list would show that thread, so it could never go."""
    seqs, stranded = {message.seq for message in gone}, set[str]()
    for thread in {message.thread for message in gone} - {entries.THREAD}:
        thread_id = threads.find_or_create(session, user.id, thread)
        aside = [message for message in messages.set_aside_in(session, thread_id) if message.seq not in seqs]
        if aside and seqs.issuperset(message.seq for message in messages.in_thread(session, thread_id, len(seqs) + 1)):
            stranded.update(message.id for message in aside)
    return stranded


def _restored(
    session: Session, user: User, known: Knowledge, named: Mapping[int, Message], shortened: Mapping[str, set[str]]
) -> tuple[list[Fact], list[Message]]:
    """The older facts that hold again, and an ending for each that the user had removed."""
    if not statements.of_messages(session, user.id, named):
        return [], []
    left = (s for s in statements.in_order(session, user.id) if s.seq not in named)
    after = work_out(s for s in left if s.statement.value not in shortened.get(s.source, ()))
    holding, ended = {_gist(fact) for fact in known.now}, {_gist(fact): fact for fact in known.ever if fact.until}
    restored, endings = [], []
    for fact in (fact for fact in after if fact.until is None and _gist(fact) not in holding):
        cause = known.ended_by(ended[_gist(fact)]) if _gist(fact) in ended else None
        if cause and cause.seq in named and _stays_ended(known, fact, named[cause.seq]):
            endings.append(preferences.ending(known, ended[_gist(fact)], cause.at))
        else:
            restored.append(fact)
    return restored, endings


def _stays_ended(known: Knowledge, fact: Fact, cause: Message) -> bool:
    """To forget a correction undoes it, unless its value was corrected in turn."""
    if cause.role == "setting" and fact.relation == "favorite_topic":
        return True
    enders = (known.ended_by(stated) for stated in known.stated_in(cause.id) if stated.relation == fact.relation)
    return any(ender and ender.statement.replaces.startswith(BY_ID) for ender in enders)


def _as_shown(loss: Loss) -> Message:
    return replace(loss.message, text=loss.taken, details=loss.message.details | {"shortened": bool(loss.kept)})


def _in_order(listed: Sequence[Message]) -> tuple[Message, ...]:
    return tuple(sorted(listed, key=lambda message: (message.position, message.seq)))


def _gist(fact: Fact) -> tuple[str, str, str]:
    return fact.subject, fact.relation, fact.value


def _lists_to_shorten(stored: Sequence[Message], facts: Sequence[Fact]) -> dict[str, set[str]]:
    lost: dict[str, set[str]] = {}
    topics = {source for fact in facts if fact.relation == "favorite_topic" for source in fact.sources}
    for message in (m for m in stored if m.id in topics and m.details.get("key") == "favorite_topics"):
        listed = message.details["value"]
        going = {topic for topic in listed for fact in facts if _is_same_topic(topic, fact, message)}
        if set(listed) - going - {""}:
            lost[message.id] = going
    return lost


def _is_same_topic(topic: str, fact: Fact, setting: Message) -> bool:
    return setting.id in fact.sources and value_key(topic, fact.relation) == value_key(fact.value, fact.relation)


def _documents(target: Target) -> tuple[str, ...]:
    return tuple(thread for thread in target.threads if documents.is_document(thread))
