"""Stores what the model has read. Its judgement stands, as long as it names a message of the user's."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from threadkeep import limits
from threadkeep.details import Details
from threadkeep.memory.facts.archive import Archive
from threadkeep.memory.facts.deriving import about_speaker
from threadkeep.memory.profile import entries
from threadkeep.memory.profile.reading import Batch, Change, Reading, is_by_user
from threadkeep.records import USER, Link, Message, Source, Statement
from threadkeep.storage import statements
from threadkeep.storage.database import Session
from threadkeep.storage.users import User

_RELATION = re.compile(r"[a-z][a-z_]{1,39}")
_LONGEST_VALUE = 100


def apply(archive: Archive, session: Session, user: User, batch: Batch, reading: Reading) -> None:
    """The caller has locked the user, and has seen that nothing in the batch has changed."""
    names, current, ended = archive.own_names(user), dict(enumerate(batch.entries, 1)), set[int]()
    texts, new = {entry.text for entry in entries.stored(session, user)}, []
    for change in reading.changes:
        cited = [message for number, message in enumerate(batch.messages, 1) if number in change.messages]
        if change.kind == "wish":
            cited = [m for m in cited if is_by_user(m, names) and not m.details.get("overruled")]
        old, text = current.get(change.entry), _storable(change.text)
        if not cited or text in texts or (old and not _may_change(old, cited)):
            continue
        if old and old.seq not in ended:
            at = max(message.at for message in cited)
            entries.end(archive, session, user, old, at, cited, change.kind if text else None)
            ended.add(old.seq)
        if text:
            texts.add(text)
            new.append(_entry(change, text, cited, old))
    archive.append(session, user.name, new)
    seqs = (message.seq for message in batch.messages)
    known = {(sourced.seq, sourced.statement) for sourced in statements.of_messages(session, user.id, seqs)}
    stated = dict.fromkeys((m.seq, about_speaker(each, m, names)) for m, each in _statements(batch, reading))
    archive.state(session, user, [(*pair, statements.BY_MODEL) for pair in stated if pair not in known])


def _may_change(entry: Message, cited: Sequence[Message]) -> bool:
    return not entry.details.get("by_user") and max(message.at for message in cited) >= entry.at


def _entry(change: Change, text: str, cited: Sequence[Message], old: Message | None) -> Message:
    """It may keep words of the entry that it replaces, so it rests on that one's sources too."""
    basis = {s.seq: replace(s, note=entries.INHERITED) for s in (old.sources if old else ())}
    basis |= {message.seq: Source(Link.BASIS, message.id, message.seq) for message in cited}
    latest = max(cited, key=lambda message: message.at)
    details = Details(kind=change.kind, essential=change.essential)
    return entries.new_entry(
        text, latest.at, details | ({"undated": True} if "undated" in latest.details else {}), basis.values()
    )


def _statements(batch: Batch, reading: Reading) -> Iterator[tuple[Message, Statement]]:
    """A reading of the rules that the model calls wrong comes back denied."""
    for number, (message, statement) in enumerate(batch.by_rule, 1):
        if number in reading.wrong:
            yield message, replace(statement, holds=False, sure=False)
    for fact in reading.facts:
        subject, value = _storable(fact.subject), _storable(fact.value)
        relation = "_".join(fact.relation.lower().split())
        is_short = 0 < len(value) <= _LONGEST_VALUE and 0 < len(subject) <= _LONGEST_VALUE
        if 1 <= fact.message <= len(batch.messages) and _RELATION.fullmatch(relation) and is_short:
            yield (
                batch.messages[fact.message - 1],
                Statement(USER if subject.lower() == USER else subject, relation, value),
            )


def _storable(text: str) -> str:
    return " ".join(text.encode(errors="replace").decode().split())[: limits.ENTRY_CHARS]
