"""A user's memory as a stream of entries, out and in."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import UTC, datetime
from functools import cache
from hashlib import blake2b
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from threadkeep import limits
from threadkeep.details import Details
from threadkeep.errors import FormatError, InputError
from threadkeep.memory.api import Memory
from threadkeep.memory.archive import documents
from threadkeep.memory.archive.inputs import checked_json, checked_name, checked_text, checked_time
from threadkeep.memory.archive.traits import is_for_profile
from threadkeep.memory.facts import preferences
from threadkeep.memory.facts.archive import Archive
from threadkeep.memory.facts.deriving import statements_in
from threadkeep.memory.importing import Import, Version
from threadkeep.memory.search.embedding import Progress
from threadkeep.records import Message, Source
from threadkeep.storage import jobs, messages, sources, statements, threads
from threadkeep.storage.database import Session
from threadkeep.storage.moments import moment_of, time_at
from threadkeep.storage.users import User
from threadkeep.transfer import Claim, Entry, Export, ImportReport, Kept, LastSeen, Owner, Preference, ThreadTitle

_LONG_AGO = datetime(1970, 1, 1, tzinfo=UTC)  # an undated preference must not override a dated one


def is_database(memory: Memory, path: Path) -> bool:
    return str(path.resolve()).removesuffix("-wal").removesuffix("-shm") == memory._archive.database.name


def latest(memory: Memory, name: str, count: int) -> tuple[dict[str, Any], list[Message]]:
    """The preferences as they were spelled, and the last messages."""
    archive, user = memory._archive, memory._user(name)
    return preferences.current(archive, user, as_spelled=True), archive.last_said(user, count) if user else []


def entries(memory: Memory, name: str) -> Iterator[Kept]:
    archive, user = memory._archive, memory._user(name)
    if user is None:
        return
    exported: set[str] = set()
    for page in messages.pages(archive.database, user.id):
        exported.update(message.id for message in page)
        with archive.database.read() as session:
            linked = list(_with_links(session, user, page))
        yield from linked
    with archive.database.read() as session:
        stated, titles = statements.in_order(session, user.id, set_aside_too=True), threads.titles(session, user.id)
        renames = threads.renames(session, user.id)
    for sourced in stated:
        if sourced.origin != statements.BY_RULE and sourced.source in exported:
            yield Claim(sourced.source, sourced.statement, sourced.origin)
    yield from (ThreadTitle(thread, title, renames.get(thread, 0)) for thread, title in titles.items())
    if user.last_seen is not None:
        yield LastSeen(time_at(user.last_seen))


def _with_links(session: Session, user: User, page: list[Message]) -> Iterator[Message]:
    """Parents and sources by their IDs, as numbers hold only in this database."""
    derived = sources.of(session, user.id, (message.seq for message in page))
    seqs = {message.parent_seq for message in page} | {source.seq for own in derived.values() for source in own}
    ids, unread = messages.ids_of(session, user.id, seqs), jobs.unread_among(session, user.id, (m.id for m in page))
    for message in page:
        own = tuple(Source(s.link, ids.get(s.seq, ""), note=s.note) for s in derived.get(message.seq, ()))
        is_read = is_for_profile(message) and message.id not in unread
        details = message.details | {"read": True} if is_read else message.details
        yield replace(message, parent=ids.get(message.parent_seq), sources=own, details=details)


def restore(
    memory: Memory,
    name: str,
    export: Export,
    progress: Progress | None = None,
    *,
    restore_forgotten: bool = False,
    other_users: bool = True,
) -> ImportReport:
    """Read the whole file once before storing, so a broken one changes nothing."""
    versions: dict[str, Version] = {}
    for entry in _checked(export.entries()):
        if isinstance(entry, Message) and entry.role == "document" and documents.is_document(entry.thread):
            version = versions.setdefault(entry.thread, Version(entry.at))
            version.at = max(version.at, entry.at)
            version.ids.add(entry.id)
    archive = memory._archive
    run = Import(archive, export, versions, restore_forgotten, other_users)
    stream = _unseen(archive, name, export) if export.format == "agent-memory" else export.entries()
    run.run(name, (_as_message(entry) if isinstance(entry, Preference) else entry for entry in stream))
    for user, count in run.new.items():
        memory._embed(user, count, progress)
    return ImportReport(dict(+run.new), len(run.taken), dict(+run.left_out))


def _checked(stream: Iterable[Entry]) -> Iterator[Entry]:
    for number, entry in enumerate(stream, 1):
        try:
            _check(_as_message(entry) if isinstance(entry, Preference) else entry)
        except InputError as error:
            raise FormatError(f"Entry {number:,} of the file cannot be stored. {error}") from None
        yield entry


def _check(entry: Entry) -> None:
    if isinstance(entry, Owner) and entry.user is not None:
        checked_name(entry.user, "Its user_id")
    if isinstance(entry, Message):
        checked_name(entry.id, "Its id")
        checked_name(entry.thread, "Its thread")
        checked_text(entry.text if entry.text.strip() else "-", "Its text", limits.STORED_TEXT_CHARS)  # it may be empty
        checked_time(entry.at, "Its time")
        checked_json(dict(entry.details), "Its details")
        checked_json(dict(entry.metadata), "Its metadata")
        checked_json([source.note for source in entry.sources], "Its sources")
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
    said = Counter(map(_content, archive.history(user, None))) if user else Counter()
    for entry in export.entries():
        if isinstance(entry, Message) and said[key := _content(entry)] > 0:
            said[key] -= 1
        elif isinstance(entry, Message):  # the graph gives a thread's name to one user only
            yield replace(entry, thread=f"{entry.thread}:{blake2b(name.encode(), digest_size=4).hexdigest()}")
        elif not (isinstance(entry, Preference) and entry.key in held and held[entry.key] == entry.value):
            yield entry


def _content(message: Message) -> tuple[str, str, datetime | None]:
    return message.role, message.text, None if message.details.get("undated") else message.at
