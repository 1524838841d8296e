"""What the user changes directly. An entry and a fact may say the same, so a change to one reaches the other."""

import re
from dataclasses import replace

from threadkeep import limits
from threadkeep.details import Details
from threadkeep.errors import InputError
from threadkeep.memory.archive.inputs import checked_text, now
from threadkeep.memory.facts import preferences
from threadkeep.memory.facts.archive import Archive
from threadkeep.memory.profile.entries import INHERITED, KINDS, end, listed, new_entry, stored
from threadkeep.records import Fact, Link, Message, ProfileEntry, Source
from threadkeep.storage import messages
from threadkeep.storage.database import Session
from threadkeep.storage.users import User


def edit(archive: Archive, name: str, text: str | None, kind: str | None, entry_id: str | None) -> str:
    """What the user sets, no model changes."""
    if kind not in (None, *KINDS):
        raise InputError(f"An entry's kind must be about, wish or task, not {kind!r:.60}.")
    if text is None and entry_id is None:
        raise InputError("Give edit_profile a text, or the id of an entry to end.")
    text = None if text is None else checked_text(text, "The entry", limits.ENTRY_CHARS).strip()
    with archive.locked(name) as (session, user):
        old = next((entry for entry in listed(archive, user, False) if entry.id == entry_id), None)
        if entry_id is not None and old is None:
            raise InputError(f"No entry that holds now has the ID {entry_id!r:.60}. List the profile to see the IDs.")
        details = Details(kind=kind or (old.kind if old else KINDS[0]), by_user=True, essential=True)
        seen = (Source(Link.RECALLED, source) for source in (old.sources if old else ()))  # it may keep their words
        new = new_entry(text or "", now(), details, seen)
        written = next((entry for entry in stored(session, user) if entry.id == entry_id), None)
        if written:
            end(archive, session, user, written, now(), (), details["kind"] if text else None)
            _end_facts_dropped(archive, session, user, written, text or "")
        elif old:
            _overrule(archive, session, user, old)
        if text is None:
            return str(entry_id)
        if written:  # it keeps its ID
            archive.retire(session, user, written)
            new = replace(new, id=written.id)
        return archive.append(session, name, [new])[0].id


def _overrule(archive: Archive, session: Session, user: User, entry: ProfileEntry) -> None:
    known = archive.knowledge(user)
    if fact := next((fact for fact in known.now if fact.id == entry.id), None):
        archive.append(session, user.name, [preferences.ending(known, fact, max(now(), fact.since))])
        return
    for message in messages.by_id(session, user.id, entry.sources).values():
        messages.set_details(session, user.id, message.seq, message.details | {"overruled": True})


def _end_facts_dropped(archive: Archive, session: Session, user: User, entry: Message, new_text: str) -> None:
    known = archive.knowledge(user)
    dropped = [fact for fact in known.now if _states(entry, fact) and not _naming(fact).search(new_text)]
    archive.append(session, user.name, [preferences.ending(known, fact, max(now(), fact.since)) for fact in dropped])


def correct(archive: Archive, name: str, fact_id: str, value: str) -> None:
    """End a fact and state it with another value, also in the entries that a model wrote of it."""
    with archive.locked(name) as (session, user):
        if (fact := next((fact for fact in archive.knowledge(user).now if fact.id == fact_id), None)) is None:
            raise InputError(f"No fact that holds now has the ID {fact_id!r:.60}. List the facts to see their IDs.")
        [correction] = archive.append(session, name, [preferences.correction(fact, value)])
        for entry in stored(session, user):
            if _states(entry, fact) and not entry.details.get("by_user"):
                end(archive, session, user, entry, correction.at, [correction], entry.details.get("kind"))
                text = _naming(fact).sub(lambda _: value.strip(), entry.text)[: limits.ENTRY_CHARS]
                basis = [replace(source, note=INHERITED) for source in entry.sources]
                basis.append(Source(Link.BASIS, correction.id, correction.seq))
                archive.append(session, name, [new_entry(text, correction.at, entry.details, basis)])


def _states(entry: Message, fact: Fact) -> bool:
    has_source = any(source.id in fact.sources for source in entry.sources)
    return has_source and entry.details.get("kind") != "task" and _naming(fact).search(entry.text) is not None


def _naming(fact: Fact) -> re.Pattern[str]:
    """Its value, as whole words where the script has spaces."""
    return re.compile(rf"(?<![a-zà-ÿ\d]){re.escape(fact.value)}(?![a-zà-ÿ\d])", re.IGNORECASE)
