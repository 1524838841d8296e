"""Carries what a caller did to a thread's state over to the archive: forks, edits, removals, a question asked again.

The caller has locked the user in the transaction that it passes.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile
from typing import cast

from langchain_core.messages import ToolMessage

from threadkeep.details import Details
from threadkeep.memory import branches
from threadkeep.memory.archive import Archive
from threadkeep.memory.inputs import new_id, now
from threadkeep.memory.turn import window
from threadkeep.memory.turn.comparing import Comparison
from threadkeep.memory.turn.converting import as_record, text_of
from threadkeep.memory.turn.notes import WindowNote
from threadkeep.records import Message
from threadkeep.storage import branches as stored_branches
from threadkeep.storage import messages, threads
from threadkeep.storage.database import Session
from threadkeep.storage.users import User

_WITHDRAWN = (
    "Not run: this call was still waiting for approval when the user sent a new message. "
    "Tell the user so, and call it again if it is still wanted."
)


def has_changes(session: Session, found: Comparison) -> bool:
    asked_again = found.question in found.stored or (
        (tried := earlier_try(session, found)) is not None and not tried.details.get("unanswered")
    )
    return bool(found.edited or found.removed or found.resent_until or asked_again or _interrupts_a_call(found))


def _interrupts_a_call(found: Comparison) -> bool:
    before = [m for m in found.held[: len(found.held) - len(found.turn)] if m.id in found.stored and m.type != "system"]
    return bool(found.turn and found.thread and window.open_calls(before))


def carry_over(
    archive: Archive, session: Session, user: User, found: Comparison, note: WindowNote, forked: bool
) -> None:
    if forked or (found.resent_until and "why" in found.resent_until.details):
        before = found.held[: len(found.held) - len(found.turn)]
        known = [*found.removed, *messages.by_id(session, user.id, (str(m.id) for m in before)).values()]
        head = max((r for r in known if r.thread == found.name), key=lambda r: (r.position, r.seq), default=None)
        if found.question not in found.stored:  # a stored one finds its own place
            _fork(session, user, found, head if forked else found.resent_until)
    apply_edits(archive, session, user, found)
    apply_removals(session, user, found, note)
    make_last(session, user, found)
    if (tried := earlier_try(session, found)) and not tried.details.get("unanswered"):
        branches.cut_from(session, user, tried)
    elif _interrupts_a_call(found):
        _withdraw_calls(archive, session, user, found)


def _fork(session: Session, user: User, found: Comparison, head: Message | None) -> None:
    """Set aside the turns after `head`. Messages that were only added since are no other branch, and stay."""
    if head is not None and head.aside:
        branches.rewind(session, user, found.name, head)
    elif found.thread:
        later = messages.following(session, found.thread.id, head)
        if first := next((m for m in later if "answers" in m.details or m.details.get("unanswered")), None):
            begins = {first.id, first.details.get("answers")}
            kept = list(takewhile(lambda message: message.id not in begins, later))
            branches.rewind(session, user, found.name, kept[-1] if kept else head)


def apply_edits(archive: Archive, session: Session, user: User, found: Comparison) -> None:
    """An edited question is about to be answered, so all that followed it goes. Any other edit leaves the rest."""
    for message in found.edited:
        [old] = messages.by_id(session, user.id, [str(message.id)]).values()
        if old.id == found.question:
            branches.cut_from(session, user, old)
            found.stored.remove(old.id)
        elif not old.aside:
            kept = cast(Details, {key: value for key, value in old.details.items() if key in ("answers", "why")})
            new = replace(as_record(message, old.thread, old.at, kept), speaker=old.speaker, metadata=old.metadata)
            branches.edit(archive, session, user, old, new)


def apply_removals(session: Session, user: User, found: Comparison, note: WindowNote) -> None:
    """Who removes the window's first message trims it, and does not want the messages before that back either."""
    if not (found.removed and found.thread):
        return
    stored_branches.take_out_of_window(session, user.id, (record.id for record in found.removed))
    records = messages.by_id(session, user.id, found.stored) | {record.id: record for record in found.removed}
    said = (records[key] for key in note.get("checksums", {}) if key in records and records[key].role != "system")
    if (first := next(said, None)) in found.removed:
        stored_branches.take_all_before_out_of_window(session, found.thread.id, first)
    threads.touch(session, user.id, found.removed[0].thread)


def make_last(session: Session, user: User, found: Comparison) -> bool:
    """Make the stored part of the turn the thread's end. True if it was not."""
    ids = [str(message.id) for message in found.turn]
    if not (ids and found.thread) or ids[0] not in found.stored:
        return False
    stored = messages.by_id(session, user.id, ids)
    question, *steps = own = [stored[key] for key in ids if key in stored]
    later = [] if question.aside else messages.following(session, found.thread.id, question)
    if not question.aside and {message.id for message in later} == {step.id for step in steps}:
        return False
    if question.aside or _has_other_answer(question, [message for message in later if message.id not in stored]):
        branches.rewind(session, user, question.thread, question)
        if all(step.role == "tool" for step in steps):
            messages.set_details(session, user.id, question.seq, question.details | {"unanswered": True})
    branches.move_to_end(session, user, own)
    return True


def _has_other_answer(question: Message, others: Sequence[Message]) -> bool:
    imported = bool(others) and others[0].role in ("assistant", "tool") and not question.details.get("unanswered")
    return imported or any(message.details.get("answers") == question.id for message in others)


def earlier_try(session: Session, found: Comparison) -> Message | None:
    """The thread's last question, if the new one repeats it, and its answer failed or was taken out."""
    if not (found.turn and found.thread and found.is_new(found.turn[0])):
        return None
    end = messages.in_thread(session, found.thread.id, 1)
    if end and end[0].removed:
        end = messages.in_thread(session, found.thread.id, 50)
    answer = list(takewhile(lambda message: message.role != "user", reversed(end)))
    if len(answer) == len(end) or (asked := end[-1 - len(answer)]).text != text_of(found.turn[0]):
        return None
    return asked if answer or asked.details.get("unanswered") else None


def _withdraw_calls(archive: Archive, session: Session, user: User, found: Comparison) -> None:
    """A new message ends a paused run, so each call that was waiting gets a result that says so."""
    assert found.thread is not None
    end = window.read(session, found.thread.id, 2)
    details = Details(withdrawn=True, stock=True, answers=end[-1].details.get("answers", ""))
    results = [
        ToolMessage(_WITHDRAWN, id=new_id(), tool_call_id=call["id"], name=call["name"], status="error")
        for call in window.open_calls(window.restored(end))
    ]
    archive.append(session, user.name, [as_record(result, end[-1].thread, now(), details) for result in results])
