"""Documents in the archive: each is a thread of passages."""

import os
from hashlib import blake2b
from pathlib import Path

from threadkeep import limits
from threadkeep.details import Details
from threadkeep.errors import InputError
from threadkeep.memory.archive.inputs import checked_text, now
from threadkeep.memory.archive.tree import Tree
from threadkeep.records import Document, Message, Passage
from threadkeep.storage import messages, threads, users
from threadkeep.storage.users import User

_PREFIX = "document:"


def thread_of(source: str) -> str:
    return _PREFIX + blake2b(source.encode(errors="backslashreplace"), digest_size=8).hexdigest()


def is_document(thread: str) -> bool:
    return thread.startswith(_PREFIX)


def learn(archive: Tree, name: str, document: Document) -> int:
    """Store a document in place of its earlier version and that version's summary."""
    thread, at = thread_of(document.source), now()
    title, source = (text.encode(errors="backslashreplace").decode() for text in (document.name, document.source))
    new = [
        Message(
            id=f"{thread}:{number}:{blake2b(text.encode(), digest_size=3).hexdigest()}",
            text=text,
            role="document",
            speaker=None,
            thread=thread,
            at=at,
            details=_details(title, passage, document.digest),
        )
        for number, passage in enumerate(document.passages, 1)
        for text in [checked_text(passage.text, f"A passage of {title}", limits.STORED_TEXT_CHARS)]
    ]
    if not new:
        raise InputError(f"{title} has no text.")
    with archive.database.write() as session:
        user = users.lock_or_create(archive.database, session, name)
        old = archive.history(user, thread)
        if list(map(_content, old)) != list(map(_content, new)):
            if old:
                archive.remove(session, user, old)
            archive.append(session, name, new)
            threads.set_title(session, user.id, thread, source)
        elif old[0].details != new[0].details:  # the file has changed, but not its text
            for held, passage in zip(old, new, strict=True):
                messages.set_details(session, user.id, held.seq, passage.details)
    return len(new)


def _details(title: str, passage: Passage, digest: str | None) -> Details:
    details = Details(document=title, place=passage.place)
    if passage.parents:
        details["parents"] = list(passage.parents)
    return details | {"digest": digest} if digest else details


def _content(passage: Message) -> tuple[object, ...]:
    return passage.text, passage.document, passage.place, passage.parents


def listed(archive: Tree, user: User) -> dict[str, str]:
    """Each document's source by its thread, in the order they were learned."""
    with archive.database.read() as session:
        return {name: title for name, title in threads.titles(session, user.id).items() if is_document(name)}


def find(archive: Tree, user: User, name: str) -> str | None:
    """The thread of the document with this path or file name."""
    sources = listed(archive, user)
    by_path = [
        thread for thread, source in sources.items() if source in (name, os.path.realpath(name.replace("\0", "")))
    ]
    found = by_path or [thread for thread, source in sources.items() if Path(source).name.casefold() == name.casefold()]
    if len(found) > 1:
        raise InputError(f"Several documents are called {name}. Name one: {', '.join(sources[t] for t in found)}")
    return found[0] if found else None
