"""The marks by which a message is known that must not be stored: one that was forgotten, or another user's."""

from collections.abc import Iterable, Sequence
from hashlib import blake2b

from threadkeep.records import Message
from threadkeep.storage import forgotten
from threadkeep.storage.database import Database, Session
from threadkeep.storage.forgotten import Kind, Mark
from threadkeep.storage.users import User

ANY_THREAD = ""
_MATCHED_THREADS = "chat:"  # the prefix of a thread that its client does not name


def own_id(message_id: str, thread: str) -> str:
    """An ID is unique within a user, so a message whose ID another thread has taken gets this one."""
    return blake2b(f"{message_id}\0{thread}".encode(), digest_size=8).hexdigest()


def unnamed_thread(key: str) -> str:
    return _MATCHED_THREADS + key


def leave(session: Session, user: User, gone: Sequence[Message], threads: Iterable[str], when: Mark) -> None:
    """`threads` have lost a message."""
    said = (message for message in gone if message.role in ("user", "assistant", "system", "tool"))
    names = (name for m in said for name in _names(m, m.details.get("sent_as", m.shared_id)))
    forgotten.mark(session, user.name, Kind.RESENT, names, when)
    forgotten.mark(session, user.name, Kind.PART_OF_THREAD, {ANY_THREAD, *threads}, when)


def resent_among(session: Session, user: User, given: Sequence[Message], has_ids: bool = True) -> set[str]:
    """The IDs of those that were forgotten."""
    suspects = (message for message in given if has_ids or message.role == "system")
    names = {name: message.id for message in suspects for name in _names(message, message.id)}
    return {names[name] for name in forgotten.among(session, user.name, Kind.RESENT, names)}


def may_hold_forgotten(session: Session, user: User, thread: str, after: Message | None) -> bool:
    """Whether a client's copy may, in what follows `after`: it has not been in step with us since a forgetting."""
    name = ANY_THREAD if after is None and thread.startswith(_MATCHED_THREADS) else thread
    lost = forgotten.among(session, user.name, Kind.PART_OF_THREAD, [name])
    return bool(lost) and (after is None or after.seq <= lost[name].seq)


def has_lost(session: Session, name: str, thread: str) -> bool:
    """Whether the user has ever had a message of this thread forgotten."""
    return bool(forgotten.among(session, name, Kind.PART_OF_THREAD, [thread]))


def refuse(database: Database, owner: str, names: Iterable[str]) -> None:
    """Another user has brought these into one of the owner's threads."""
    with database.write() as session:
        forgotten.mark(session, owner, Kind.REFUSED, names, Mark(0, 0))


def refused_among(database: Database, owner: str, names: Iterable[str]) -> list[str]:
    with database.read() as session:
        return list(forgotten.among(session, owner, Kind.REFUSED, names))


def check_of(text: str) -> str:
    """Two bytes of a text's digest tell it from a new message in the same place, and are too few to give it away."""
    return blake2b(text.strip().encode(), digest_size=2).hexdigest()


def _names(message: Message, message_id: str) -> list[str]:
    places = [message_id, *[f"\0{message.thread}"] * (message.role == "system")]
    places += [f"\0\0{message.details['follows']}"] if "follows" in message.details else []
    check = check_of(message.text)
    return [f"{place}\0{check}" for place in places]
