"""The profile's entries. Each is a message of the role "profile", so it is found, exported and forgotten like one.

An entry that has ended is aside. For messages that no model has read, the rules' readings stand in.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime

from threadkeep.details import Details
from threadkeep.language.catalog import DEFAULT_LANGUAGE
from threadkeep.language.facts.relations import describe
from threadkeep.memory.archive.inputs import new_id
from threadkeep.memory.facts.archive import Archive
from threadkeep.memory.facts.standing import standing
from threadkeep.records import Excerpt, Fact, Link, Message, ProfileEntry, Source
from threadkeep.storage import jobs, messages, sources, threads
from threadkeep.storage.database import Session
from threadkeep.storage.messages import Trait
from threadkeep.storage.users import User

THREAD = "threadkeep:profile"
KINDS = "about", "wish", "task"
INHERITED = "inherited"  # as a source's note: the entry that this one replaced rested on it
_INSTRUCTION = "instruction:"  # before the ID of a message in which the rules read one
_WISHES = "summary_length", "pref:"


@dataclass(frozen=True)
class Closing:
    """The end of a task that was done or dropped."""

    day: str
    messages: Sequence[str]  # the IDs of those that told of it, which may share no word with the task


@dataclass(frozen=True)
class Written:
    current: Sequence[Message] = ()
    closings: Mapping[str, Sequence[Closing]] = field(default_factory=dict)  # by the ID of a message that set a task


def stored(session: Session, user: User, history: bool = False) -> list[Message]:
    """With their sources, oldest first."""
    if (row := threads.find(session, user.id, THREAD)) is None:
        return []
    entries = messages.whole_thread(session, row.id) if history else messages.in_thread(session, row.id)
    return _with_sources(session, user, entries)


def for_prompts(session: Session, user: User) -> Written:
    if (row := threads.find(session, user.id, THREAD)) is None:
        return Written()
    entries = _with_sources(session, user, messages.current_or_marked(session, row.id, "closed"))
    closings: dict[str, list[Closing]] = {}
    for task in (entry for entry in entries if entry.aside and "until" in entry.details):
        closing = Closing(task.details["until"][:10], [s.id for s in task.sources if s.link == Link.ENDED_BY])
        for key in as_entry(task).sources:
            closings.setdefault(key, []).append(closing)
    return Written([entry for entry in entries if not entry.aside], closings)


def _with_sources(session: Session, user: User, entries: Sequence[Message]) -> list[Message]:
    derived = sources.of(session, user.id, (entry.seq for entry in entries))
    ids = messages.ids_of(session, user.id, {source.seq for own in derived.values() for source in own})
    return [
        replace(entry, sources=tuple(replace(s, id=ids[s.seq]) for s in derived.get(entry.seq, ()) if s.seq in ids))
        for entry in sorted(entries, key=lambda entry: (entry.at, entry.seq))
    ]


def as_entry(message: Message) -> ProfileEntry:
    until = datetime.fromisoformat(message.details["until"]) if "until" in message.details else None
    stating = tuple(source.id for source in message.sources if source.link != Link.ENDED_BY)
    return ProfileEntry(message.id, message.details.get("kind", KINDS[0]), message.text, message.at, until, stating)


def listed(archive: Archive, user: User, history: bool) -> list[ProfileEntry]:
    known = archive.knowledge(user)
    with archive.database.read() as session:
        written = stored(session, user, history)
        instructing = messages.with_trait(session, user.id, Trait.INSTRUCTS)
        in_force = standing(instructing, archive.own_names(user)).in_force[::-1]
        facts, instructions = known.ever if history else known.now, in_force
        if any(not entry.details.get("by_user") for entry in written):
            facts, instructions = unread(session, user, facts, in_force)
    by_rule = [*map(_of_fact, facts), *map(_of_instruction, instructions)]
    return sorted([*map(as_entry, written), *by_rule], key=lambda entry: (KINDS.index(entry.kind), entry.since))


def unread(
    session: Session, user: User, facts: Sequence[Fact], instructions: Sequence[Excerpt]
) -> tuple[list[Fact], list[Excerpt]]:
    """Those of the rules' readings whose messages the model has not had its say on."""
    waiting = jobs.unread_among(session, user.id, {*(f.sources[-1] for f in facts), *(m.id for m in instructions)})
    return [f for f in facts if f.sources[-1] in waiting], [m for m in instructions if m.id in waiting]


def stating(written: Sequence[Message], wanted: Collection[str]) -> set[str]:
    """The IDs of these entries, and of the messages that state them."""
    ids = {key.removeprefix(_INSTRUCTION) for key in wanted if key.startswith(_INSTRUCTION)}
    for entry in (entry for entry in written if entry.shared_id in wanted or entry.id in wanted):
        ids |= {entry.id, *(s.id for s in entry.sources if s.link != Link.ENDED_BY and s.note != INHERITED)}
    return ids


def new_entry(text: str, at: datetime, details: Details, own: Iterable[Source]) -> Message:
    return Message(
        id=new_id(), text=text, role="profile", speaker=None, thread=THREAD, at=at, details=details, sources=tuple(own)
    )


def end(
    archive: Archive,
    session: Session,
    user: User,
    entry: Message,
    at: datetime,
    by: Sequence[Message],
    next_kind: str | None,
) -> None:
    """`entry` has its sources. It holds again if the messages that end it are forgotten.

    `next_kind` is that of the entry that replaces it, if one does.
    """
    details = entry.details | {"until": at.isoformat()}
    details.pop("closed", None)
    if entry.details.get("kind") == "task" and next_kind != "task":
        details["closed"] = True
    messages.set_details(session, user.id, entry.seq, details)
    enders = (Source(Link.ENDED_BY, message.id, message.seq) for message in by)
    sources.replace(session, user.id, {entry.seq: [*entry.sources, *enders]})
    archive.set_aside(session, user, THREAD, [entry.seq])


def _of_fact(fact: Fact) -> ProfileEntry:
    kind = "wish" if fact.relation.startswith(_WISHES) else "about"
    text = describe(fact.subject, fact.relation, fact.value, DEFAULT_LANGUAGE, fact.kin)
    return ProfileEntry(fact.id, kind, text, fact.since, fact.until, fact.sources)


def _of_instruction(instruction: Excerpt) -> ProfileEntry:
    text = " ".join(instruction.text[start:stop] for start, stop in instruction.spans)
    return ProfileEntry(_INSTRUCTION + instruction.id, "wish", text, instruction.at, None, (instruction.id,))
