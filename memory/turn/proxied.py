"""The turn of a client that keeps the conversation, runs its own tools, and sends all of it each time without IDs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from threadkeep.memory.archive import marks
from threadkeep.memory.forgetting.derived import kept_of
from threadkeep.memory.turn import resent
from threadkeep.memory.turn.placement import MOST_STEPS
from threadkeep.memory.turn.records import Sent, Turn
from threadkeep.memory.turn.steps import Turns
from threadkeep.records import Message
from threadkeep.storage import messages, threads, users

_MOST_CANDIDATES = 8


@dataclass(frozen=True)
class Conversation:
    history: Sequence[Message]
    question: Message
    steps: Sequence[Message] = ()  # the calls and results since the question, if the client is in a tool loop


@dataclass(frozen=True)
class Opened:
    turn: Turn
    pending: Sequence[Message]  # what was sent and is not stored yet
    in_view: Sequence[Message] = ()  # the stored messages that the client sends itself
    forgotten: Sequence[Message] = ()  # what else it sends, if that may be what we have forgotten


def open_turn(turns: Turns, name: str, thread: str | None, sent: Conversation) -> Opened | None:
    """None if nothing of it may be stored: it repeats or goes on with a turn that may have been forgotten."""
    opened, is_named = _resumed(turns, name, thread, sent) if sent.steps else None, thread is not None
    thread = opened.turn.thread if opened else thread or turns.find_thread(name, sent.history, sent.question)
    *history, question = _with_places(_in_thread([*sent.history, sent.question], thread))
    if opened is None and (is_named or history or sent.steps) and _repeats_forgotten(turns, name, question, sent):
        return None
    if opened is None:
        if history:
            question = replace(question, details=question.details | {"with_history": True})
        begun = turns.begin(name, thread, Sent(history, question, has_ids=False, is_whole=True))
        opened = Opened(begun.turn, [*begun.pending, *_in_thread(sent.steps, thread)])
    if not (sent.history or sent.steps):
        return opened
    whole = [*sent.history, *sent.steps]
    with turns.archive.database.read() as session:
        row = threads.find(session, opened.turn.user_id, opened.turn.thread)
        path = messages.dialogue(session, row.id, len(whole) + MOST_STEPS) if row else []
        known = set(map(id, resent.among([*path, *opened.pending], history)))
        unknown = [message for message in history if id(message) not in known]
        has_gaps = bool(unknown) and marks.has_lost(session, name, marks.ANY_THREAD)
    return replace(opened, in_view=resent.among(whole, path), forgotten=unknown * has_gaps)


def close_turn(
    turns: Turns, opened: Opened, reply: Message | None = None, stand_in: Message | None = None
) -> tuple[bool, bool]:
    """Store what is pending, and the reply. Returns whether anything is stored, and whether the reply was refused."""
    turn = opened.turn
    if reply and opened.forgotten:
        reply = _without_forgotten(opened, reply, stand_in)
    new = [*opened.pending, *_in_thread([reply] if reply else [], turn.thread)]
    if not new:
        return False, False
    seen = [*(message.seq for message in opened.in_view), *(source.seq for source in (reply.sources if reply else ()))]
    with turns.archive.database.write() as session:
        turns.archive.database.lock_user(session, turn.user)
        if (user := users.find(session, turn.user)) is None or user.id != turn.user_id:
            return False, True  # the user was deleted meanwhile, and this must not make them again
        done = turns.commit(turn, new, seen, stand_in and replace(stand_in, thread=turn.thread))
    return bool(done.stored), done.refused


def _resumed(turns: Turns, name: str, thread: str | None, sent: Conversation) -> Opened | None:
    """The turn whose question and first call are these. Of several, the one that has the call's ID, or the latest."""
    candidates: list[tuple[bool, int, int, resent.Exchange]] = []
    with turns.archive.database.read() as session:
        if (user := users.find(session, name)) is None:
            return None
        asking = (
            [thread] if thread else messages.threads_asking(session, user.id, sent.question.text, 0, _MOST_CANDIDATES)
        )
        for row in filter(None, (threads.find(session, user.id, each) for each in asking)):
            for stored in resent.exchanges(messages.dialogue(session, row.id, len(sent.steps) + MOST_STEPS)):
                common = resent.steps_in_common(sent.steps, stored.answers)
                if common and stored.question.text == sent.question.text:
                    has_ids = stored.answers[0].details.get("calls") == sent.steps[0].details.get("calls")
                    candidates.append((has_ids, stored.question.seq, common, stored))
    if not candidates:
        return None
    _, _, common, stored = max(candidates, key=lambda candidate: candidate[:2])
    thread, last = stored.question.thread, stored.answers[common - 1].seq
    turn = Turn(name, user.id, thread, stored.question.id, user.erasures, None, last)
    return Opened(turn, _in_thread(sent.steps[common:], thread))


def _repeats_forgotten(turns: Turns, name: str, question: Message, sent: Conversation) -> bool:
    with turns.archive.database.read() as session:
        if not marks.has_lost(session, name, marks.ANY_THREAD):
            return False
        state = threads.state(session, name, question.thread)
        user = state.user or users.nobody(name)
        if sent.steps and marks.may_hold_forgotten(session, user, question.thread, None):
            return True
        is_suspect = state.row is None or marks.has_lost(session, name, question.thread)
        return is_suspect and bool(marks.resent_among(session, user, [question]))


def _without_forgotten(opened: Opened, reply: Message, stand_in: Message | None) -> Message | None:
    """The model had the client's copy of what was forgotten, so its reply is kept as if it had been given before."""
    asked = [message for message in (*opened.in_view, *opened.pending) if message.role == "user"]
    question = next((message.text for message in asked if message.id == opened.turn.question), "")
    others = [message.text for message in asked if message.text != question]
    kept = kept_of(reply, opened.forgotten[-resent.MOST_COMPARED :], question, others)
    return replace(reply, text=kept) if kept else stand_in


def _with_places(given: Sequence[Message]) -> Iterator[Message]:
    before = ""
    for message in given:
        if message.role == "user":
            message, before = (
                replace(message, details=message.details | {"follows": marks.check_of(before)}),
                message.text,
            )
        yield message


def _in_thread(given: Sequence[Message], thread: str) -> list[Message]:
    return [replace(message, thread=thread) for message in given]
