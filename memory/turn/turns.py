"""What the graph needs of the archive: whose thread it is, how it ends, and storing a turn.

No lock is held over a model call. A turn is stored in one transaction, and a window whose thread has changed since
is read again from the archive.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise, takewhile
from typing import Any

from threadkeep.errors import InputError
from threadkeep.language.catalog import DEFAULT_LANGUAGE, say
from threadkeep.language.detect import detect_language
from threadkeep.memory.archive import Archive
from threadkeep.memory.inputs import new_id
from threadkeep.records import THREAD_END, Message
from threadkeep.storage import messages, threads, users
from threadkeep.storage.database import Session
from threadkeep.storage.moments import moment_of
from threadkeep.storage.users import User

OWN_USER = "thread:"  # before the name of a thread that is its own user, so that it never meets a real user's ID
_RESULT_REACH = 100


@dataclass(frozen=True)
class Stored:
    revision: int
    end: list[Message] | None  # the thread's true end, if the caller's window is no longer that
    saw_forgotten: bool


@dataclass(frozen=True)
class Shown:
    """What a turn was shown, and the user's count of rewrites at the time."""

    rewrites: int | None = None
    window: Sequence[str] = ()
    why: Mapping[str, Any] = field(default_factory=dict)


def admit(archive: Archive, thread: str, user: str | None, claim: bool = True) -> str:
    """The user whose memory a turn on this thread works with. The first to come owns the thread."""
    database = archive.database
    with database.read() as session:
        claimed = threads.owner(session, thread)
        holders = [claimed] if claimed else threads.users_with(session, thread)
    if holders and holders[0].startswith(OWN_USER) and user in (None, thread):
        user = holders[0]
    name = user or OWN_USER + thread
    if claimed is None and claim and (name in holders or not holders):
        with database.write() as session:
            threads.claim(session, users.lock_or_create(database, session, name).id, thread)
            holders = [threads.owner(session, thread) or name]
    if holders and name not in holders:
        raise InputError(f'The thread "{thread}" belongs to another user. Give its user\'s ID, or begin a new thread.')
    return name


def owner(archive: Archive, thread: str) -> str | None:
    with archive.database.read() as session:
        return threads.owner(session, thread)


def revision(archive: Archive, user: User, thread: str) -> int | None:
    with archive.database.read() as session:
        found = threads.find(session, user.id, thread)
    return found.revision if found else None


def end_of(archive: Archive, user: User, thread: str, count: int) -> list[Message]:
    with archive.database.read() as session:
        found = threads.find(session, user.id, thread)
        return messages.dialogue(session, found.id, count) if found else []


def last_result(archive: Archive, name: str, thread: str, window: Sequence[str]) -> str | None:
    """The calculator's last value, unrounded. The window goes first, as a forked thread has a past of its own."""
    if (user := archive.user(name)) is None:
        return None
    in_window = sorted(archive.by_id(user, window).values(), key=lambda message: -message.seq)
    return _first_value(in_window) or _first_value(end_of(archive, user, thread, _RESULT_REACH)[::-1])


def _first_value(said: Sequence[Message]) -> str | None:
    return next((str(message.details["value"]) for message in said if "value" in message.details), None)


def store(
    archive: Archive, name: str, turn: Sequence[Message], seen_revision: int | None, window: int, shown: Shown
) -> Stored:
    """Append a turn's messages to their thread, each once, with each reply directly after its question."""
    thread = turn[0].thread
    with archive.database.write() as session:
        user = users.lock_or_create(archive.database, session, name)
        found = threads.find(session, user.id, thread)
        if found is None:  # the thread may have been forgotten, and released, during the turn
            threads.claim(session, user.id, thread)
        if saw_forgotten := _saw_forgotten(archive, user, shown):
            turn = [*turn[:-1], _withheld(turn[-1])]
        end = messages.dialogue(session, found.id, len(turn)) if found else []
        new, superseded = _sorted_out(session, user, _marked(turn), end)
        if superseded:
            archive.remove(session, user, superseded)
        archive.append(session, name, [replace(message, parent=THREAD_END) for message in new])
        users.update(session, user.id, last_seen=moment_of(turn[-1].at))
        before = found.revision if found else None
        as_given = (
            before == seen_revision
            and not (superseded or saw_forgotten)
            and [m.id for m in new] == [m.id for m in turn]
        )
        true_end = None if as_given else end_of(archive, user, thread, max(window, 2))
        return Stored(revision(archive, user, thread) or 0, true_end, saw_forgotten)


def _saw_forgotten(archive: Archive, user: User, shown: Shown) -> bool:
    """Whether something that the turn was shown has been forgotten while it ran."""
    if shown.rewrites is None or (shown.rewrites == user.rewrites and user.last_seq):
        return False
    ids = {*shown.window, *shown.why.get("recalled", ())}
    facts = {fact.id for fact in archive.knowledge(user).ever}
    return len(archive.by_id(user, ids)) < len(ids) or not facts.issuperset(shown.why.get("facts", ()))


def _withheld(reply: Message) -> Message:
    """A reply that was written from forgotten text may repeat it."""
    our_own_words = reply.details.get("stock") and not reply.details.get("quotes")
    if reply.role != "assistant" or our_own_words or reply.details.get("tool") == "calculator":
        return reply
    text = say(detect_language(reply.text) or DEFAULT_LANGUAGE, "forgotten")
    return replace(reply, id=new_id(), text=text, details={"stock": True, "answers": reply.details.get("answers", "")})


def _marked(turn: Sequence[Message]) -> list[Message]:
    return [
        replace(message, details={**message.details, "unanswered": True})
        if message.role == "user" and (following is None or following.role == "user")
        else message
        for message, following in pairwise([*turn, None])
        if message is not None
    ]


def _sorted_out(
    session: Session, user: User, turn: list[Message], end: list[Message]
) -> tuple[list[Message], list[Message]]:
    """The messages to append, and the unanswered copies of them that a failed call left."""
    stored = messages.by_id(session, user.id, (message.id for message in turn))
    new: list[Message] = []
    superseded = []
    for message, following in pairwise([*turn, None]):
        assert message is not None
        if new and message.details.get("answers"):
            message = replace(message, details={**message.details, "answers": new[-1].id})
        old = stored.get(message.id)
        answered_now = following is not None and following.role != "user" and following.id not in stored
        if old is None and following and message.details.get("unanswered") and following.text == message.text:
            continue  # a run that was killed left it in its checkpoint, and it is asked again
        if old is None:
            new.append(message)
        elif (old.text, old.thread) != (message.text, message.thread):
            new.append(replace(message, id=new_id()))
        elif message.role == "user" and answered_now:
            superseded += [old] if old.details.get("unanswered") else []
            new.append(message if old.details.get("unanswered") else replace(message, id=new_id()))
    asked = [message.text for message in takewhile(lambda message: message.role == "user", new)]
    waiting = end[-len(asked) :] if asked and not superseded else []
    if [message.text for message in waiting if message.details.get("unanswered")] == asked:
        superseded += waiting
    return new, superseded
