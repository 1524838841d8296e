"""A user's memory as a stream of entries, out and in."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import UTC, datetime
from functools import cache
from hashlib import blake2b
from itertools import islice
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from threadkeep import limits
from threadkeep.details import Details
from threadkeep.errors import FormatError, InputError
from threadkeep.memory.api import Memory
from threadkeep.memory.archive import Archive
from threadkeep.memory.deriving import statements_in
from threadkeep.memory.facts import preferences
from threadkeep.memory.inputs import checked_json, checked_name, checked_text, checked_time
from threadkeep.memory.recall.embedding import Progress
from threadkeep.records import Message
from threadkeep.storage import messages, statements, threads, users
from threadkeep.storage.moments import moment_of, time_at
from threadkeep.transfer import Claim, Entry, Export, LastSeen, Preference, ThreadTitle

_BATCH = 1_000
_BATCH_CHARS = 4_000_000
_LONG_AGO = datetime(1970, 1, 1, tzinfo=UTC)  # an undated preference must not override a dated one


def is_database(memory: Memory, path: Path) -> bool:
    return str(path.resolve()).removesuffix("-wal").removesuffix("-shm") == memory._archive.database.name


def latest(memory: Memory, name: str, count: int) -> tuple[dict[str, Any], list[Message]]:
    """The preferences as they were spelled, and the last messages."""
    archive, user = memory._archive, memory._user(name)
    return preferences.current(archive, user, as_spelled=True), archive.last_said(user, count) if user else []


def entries(memory: Memory, name: str) -> Iterator[Entry]:
    archive, user = memory._archive, memory._user(name)
    if user is None:
        return
    exported: set[str] = set()
    for page in messages.pages(archive.database, user.id):
        exported.update(message.id for message in page)
        yield from (replace(m, position=0) if m.position == moment_of(m.at) else m for m in page)
    with archive.database.read() as session:
        stated, titles = statements.in_order(session, user.id, set_aside_too=True), threads.titles(session, user.id)
    for sourced in stated:
        if sourced.origin != statements.BY_RULE and sourced.source in exported:
            yield Claim(sourced.source, sourced.statement, sourced.origin)
    yield from (ThreadTitle(thread, title) for thread, title in titles.items())
    if user.last_seen is not None:
        yield LastSeen(time_at(user.last_seen))


def restore(memory: Memory, name: str, export: Export, progress: Progress | None = None) -> int:
    """Read the whole file once before storing, so a broken one changes nothing. Returns how many messages are new."""
    for number, entry in enumerate(export.entries(), 1):
        try:
            _check(_as_message(entry) if isinstance(entry, Preference) else entry)
        except InputError as error:
            raise FormatError(f"Entry {number:,} of the file cannot be stored. {error}") from None
    archive = memory._archive
    stream = _unseen(archive, name, export) if export.format == "agent-memory" else export.entries()
    # In batches, so that chats go on meanwhile. An import that is cut short is finished by running it again.
    new = sum(_store(archive, name, batch) for batch in _batches(stream))
    memory._embed(name, new, progress)
    return new


def _check(entry: Entry) -> None:
    if isinstance(entry, Message):
        checked_name(entry.id, "Its id")
        checked_name(entry.thread, "Its thread")
        checked_text(entry.text if entry.text.strip() else "-", "Its text", limits.STORED_TEXT_CHARS)  # it may be empty
        checked_time(entry.at, "Its time")
        checked_json(dict(entry.details), "Its details")
        checked_json(dict(entry.metadata), "Its metadata")
        if not _as_we_write(entry.details):
            raise InputError("Its details are not as Threadkeep writes them.")
        try:
            statements_in(entry, (), ()) if entry.role == "setting" else None
        except (KeyError, TypeError):
            raise InputError("It is a setting without a key and a value.") from None


def _as_we_write(details: Details) -> bool:
    try:
        _details_checker().validate_python(details, strict=True)
    except ValueError:
        return False
    return True


@cache
def _details_checker() -> TypeAdapter[Details]:
    return TypeAdapter(Details)


def _as_message(preference: Preference) -> Message:
    message = preferences.setting_as_given(
        preference.key, preference.value, "", preference.at or _LONG_AGO, imported=True
    )
    identity = f"{message.text} {moment_of(message.at)}".encode()
    return replace(message, id=f"setting:{blake2b(identity, digest_size=8).hexdigest()}")


def _unseen(archive: Archive, name: str, export: Export) -> Iterator[Entry]:
    """This format has no IDs, so a file that we wrote is known again by its content."""
    user = archive.user(name)
    held = preferences.current(archive, user, as_spelled=True) if user and user.facts_revision else {}
    said = Counter((m.role, m.text, m.at) for m in archive.history(user, None)) if user else Counter()
    for entry in export.entries():
        if isinstance(entry, Message) and said[key := (entry.role, entry.text, entry.at)] > 0:
            said[key] -= 1
        elif isinstance(entry, Message):  # the graph gives a thread's name to one user only
            yield replace(entry, thread=f"{entry.thread}:{blake2b(name.encode(), digest_size=4).hexdigest()}")
        elif not (isinstance(entry, Preference) and entry.key in held and held[entry.key] == entry.value):
            yield entry


def _batches(stream: Iterable[Entry]) -> Iterator[list[Entry]]:
    remaining = iter(stream)
    while True:
        batch: list[Entry] = []
        size = 0
        for entry in islice(remaining, _BATCH):
            batch.append(_as_message(entry) if isinstance(entry, Preference) else entry)
            if (size := size + len(getattr(entry, "text", ""))) > _BATCH_CHARS:
                break
        if not batch:
            return
        yield batch


def _store(archive: Archive, name: str, batch: list[Entry]) -> int:
    with archive.database.write() as session:
        added = archive.add(name, [entry for entry in batch if isinstance(entry, Message)])
        user = users.lock_or_create(archive.database, session, name)
        if claims := [entry for entry in batch if isinstance(entry, Claim)]:
            held = {(sourced.source, sourced.statement) for sourced in statements.in_order(session, user.id, True)}
            sources = archive.by_id(user, (claim.source for claim in claims))
            new = [claim for claim in claims if claim.source in sources and (claim.source, claim.statement) not in held]
            archive.state(session, user, [(sources[c.source].seq, c.statement, c.origin) for c in new])
        for entry in batch:
            if isinstance(entry, ThreadTitle):
                threads.set_title(session, user.id, entry.thread, entry.title)
            elif isinstance(entry, LastSeen) and moment_of(entry.at) > (user.last_seen or 0):
                users.update(session, user.id, last_seen=moment_of(entry.at))
    return sum(message.role != "setting" for message in added)
