"""The turn of a client that keeps the conversation, runs its own tools, and sends all of it each time without IDs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from threadkeep.memory.archive import marks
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


def open_turn(turns: Turns, name: str, thread: str | None, sent: Conversation) -> Opened | None:
    """None if nothing of it may be stored: it goes on with a turn that may have been forgotten."""
    opened = _resumed(turns, name, thread, sent) if sent.steps else None
    if opened is None:
        thread = thread or turns.find_thread(name, sent.history, sent.question)
        if sent.steps and _may_be_forgotten(turns, name, thread):
            return None
        question = replace(sent.question, thread=thread)
        if sent.history:
            question = replace(question, details=question.details | {"with_history": True})
        history = _in_thread(sent.history, thread)
        begun = turns.begin(name, thread, Sent(history, question, has_ids=False, is_whole=True))
        opened = Opened(begun.turn, [*begun.pending, *_in_thread(sent.steps, thread)])
    if not (sent.history or sent.steps):
        return opened
    whole = [*sent.history, *sent.steps]
    with turns.archive.database.read() as session:
        row = threads.find(session, opened.turn.user_id, opened.turn.thread)
        path = messages.dialogue(session, row.id, len(whole) + MOST_STEPS) if row else []
    return replace(opened, in_view=resent.among(whole, path))


def close_turn(
    turns: Turns, opened: Opened, reply: Message | None = None, stand_in: Message | None = None
) -> tuple[bool, bool]:
    """Store what is pending, and the reply. Returns whether anything is stored, and whether the reply was refused."""
    turn = opened.turn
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


def _may_be_forgotten(turns: Turns, name: str, thread: str) -> bool:
    with turns.archive.database.read() as session:
        return marks.may_hold_forgotten(session, users.find(session, name) or users.nobody(name), thread, None)


def _in_thread(given: Sequence[Message], thread: str) -> list[Message]:
    return [replace(message, thread=thread) for message in given]
