"""Holds the messages in a graph's state against the archive: which are known, new, edited, removed or forgotten."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from hashlib import blake2b
from itertools import takewhile

from langchain_core.messages import AnyMessage

from threadkeep.memory.turn import resent, window
from threadkeep.memory.turn.converting import is_passing, text_of
from threadkeep.memory.turn.notes import WindowNote
from threadkeep.records import Message
from threadkeep.storage import forgotten, messages, threads
from threadkeep.storage.database import Session
from threadkeep.storage.moments import moment_of
from threadkeep.storage.threads import ThreadRow
from threadkeep.storage.users import User


@dataclass
class Comparison:
    name: str  # the thread's
    thread: ThreadRow | None  # None until something is stored in it
    held: list[AnyMessage]  # in order, each once, under the archive's IDs, and without what must not come back
    question: str | None
    stored: set[str]  # the IDs of those that the archive has
    edited: list[AnyMessage] = field(default_factory=list)
    removed: list[Message] = field(default_factory=list)  # they were in the window, and a caller took them out
    forgotten: list[str] = field(default_factory=list)  # they were in the window, and the archive has lost them
    resent_until: Message | None = None  # where a history ends that was sent again without IDs

    @property
    def turn(self) -> list[AnyMessage]:
        """The question and what follows it."""
        return self.held[window.question_at(self.held, self.question) :] if self.question else []

    @property
    def answer(self) -> list[AnyMessage]:
        """What follows the question, even if a summary has taken that out of the state."""
        if self.turn or not self.question:
            return self.turn[1:]
        return list(takewhile(lambda message: message.type != "human", reversed(self.held)))[::-1]

    def is_new(self, message: AnyMessage) -> bool:
        return message.id not in self.stored and not is_passing(message)


def own_id(message_id: str, thread: str) -> str:
    """An ID is unique within a user, so a message whose ID another thread has taken gets this one."""
    return blake2b(f"{message_id}\0{thread}".encode(), digest_size=8).hexdigest()


def compare(
    session: Session, user: User, thread: str, held: Sequence[AnyMessage], note: WindowNote, question: str | None
) -> Comparison:
    noted, row = note.get("checksums", {}), threads.find(session, user.id, thread)
    is_current = row is not None and (row.revision, user.erasures) == (note.get("revision"), note.get("erasures"))
    # While the thread is as the note has it, a message whose checksum still fits need not be read.
    agreed = {str(m.id) for m in held if is_current and noted.get(str(m.id)) == window.checksum(m)}
    records = messages.by_id(session, user.id, {*noted, *(str(message.id) for message in held)} - agreed)
    taken = {key for key, record in records.items() if record.thread != thread and key not in noted}
    if taken:
        held = [m.model_copy(update={"id": own_id(str(m.id), thread)}) if m.id in taken else m for m in held]
        last = {message.id: message for message in held}
        held = [message for message in held if last[message.id] is message]  # the later of two stays
        question = own_id(question, thread) if question in taken else question
        records |= messages.by_id(session, user.id, (own_id(key, thread) for key in taken))
    stored = agreed | records.keys()
    gone = [key for key in noted if key not in stored]
    still_there = [message for message in held if message.id not in gone]
    if note and note.get("erasures") != user.erasures:  # a summary may hold what was forgotten
        still_there = [message for message in still_there if not is_passing(message)]
    found = Comparison(thread, row, still_there, question, stored, forgotten=gone)
    _drop_repeated_system_messages(session, found)
    _sift_history(session, user, found, noted, records)
    present = {str(message.id) for message in found.held}
    found.stored &= present
    found.removed = [records[key] for key in noted if key in records and key not in present]
    found.removed = [record for record in found.removed if record.thread == thread and not record.removed]
    found.edited += [m for m in found.held if m.id in records and _is_edited(m, records[str(m.id)], found, noted)]
    return found


def _is_edited(message: AnyMessage, record: Message, found: Comparison, noted: dict[str, int]) -> bool:
    if record.thread != found.name or record.text == text_of(message):
        return False
    if record.id in noted:
        return noted[record.id] != window.checksum(message)  # otherwise it is the archive that has changed
    # In a history that is sent again, the text of an edited message is an outdated copy.
    return found.question in (None, record.id) or not record.details.get("edited")


def _drop_repeated_system_messages(session: Session, found: Comparison) -> None:
    if found.thread and (new := [m for m in found.held if m.type == "system" and found.is_new(m)]):
        records = {record.id: record for record in messages.system_messages(session, found.thread.id)}
        holding = {
            message.text: records[str(message.id)] for message in window.pinned(window.restored(records.values()))
        }
        if len(new) == 1:  # alone after another, it is said again to overrule that one
            holding = dict(list(holding.items())[-1:])
        _take_as(found, {str(message.id): holding[message.text] for message in new if message.text in holding})


def _sift_history(
    session: Session, user: User, found: Comparison, noted: dict[str, int], records: dict[str, Message]
) -> None:
    """Of the messages that came with the question, only those after the last known one can be new."""
    before = found.held[: len(found.held) - len(found.turn)] if found.turn else []
    sent = [message for message in before if message.id not in noted and message.type != "system"]
    known = [at for at, message in enumerate(sent) if message.id in records]
    anchor, rest = (records[str(sent[known[-1]].id)], sent[known[-1] + 1 :]) if known else (None, sent)
    same: dict[str, Message] = {}
    if rest and found.thread and not known:
        same = resent.matches(rest, messages.dialogue(session, found.thread.id, 2 * resent.MOST_COMPARED))
        if last := max((at + 1 for at, message in enumerate(rest) if message.id in same), default=0):
            anchor, rest = same[str(rest[last - 1].id)], rest[last:]
            found.resent_until = None if rest else anchor
    if rest and (lost := forgotten.among(session, user.name, forgotten.Kind.PART_OF_THREAD, [found.name])):
        # The sender's copy may hold what was forgotten, unless it has been in step with us since.
        rest = rest if anchor and moment_of(anchor.at) > lost[found.name] else []
    if rest and rest[-1].type == "human" and text_of(rest[-1]) == text_of(found.turn[0]):
        rest = rest[:-1]  # a run that was killed left it in its checkpoint, and it is asked again
    found.edited = _changed(session, user, found, [(m, same[str(m.id)]) for m in sent if m.id in same])
    unwanted = {m.id for m in sent if found.is_new(m)} - {message.id for message in rest} - same.keys()
    found.held = [message for message in found.held if message.id not in unwanted]
    _take_as(found, same)


def _changed(
    session: Session, user: User, found: Comparison, pairs: list[tuple[AnyMessage, Message]]
) -> list[AnyMessage]:
    """The sender's copy is outdated, and no change, if ours was edited or the thread has lost a message."""
    changed = [
        message.model_copy(update={"id": record.id})
        for message, record in pairs
        if text_of(message).strip() != record.text.strip() and not record.details.get("edited")
    ]
    has_lost = changed and forgotten.among(session, user.name, forgotten.Kind.PART_OF_THREAD, [found.name])
    return [] if has_lost else changed


def _take_as(found: Comparison, same: dict[str, Message]) -> None:
    """Give messages the IDs of the stored ones that they repeat, and hold each once."""
    if not same:
        return
    once: dict[str, AnyMessage] = {}
    for message in found.held:
        if record := same.get(str(message.id)):
            found.stored.add(record.id)
            message = next(iter(window.restored([record])))
        once.setdefault(str(message.id), message)
    found.held = list(once.values())
