"""Listing what was said."""

from threadkeep.memory.archive import Archive
from threadkeep.memory.recall.filters import Filters
from threadkeep.records import Message
from threadkeep.storage.users import User


def listed(archive: Archive, user: User, filters: Filters, last: int | None) -> list[Message]:
    if filters == Filters(thread=filters.thread):
        return archive.history(user, filters.thread, last)
    found = [
        m
        for m in archive.history(user, filters.thread)
        if (filters.speaker is None or (m.speaker or m.role).casefold() == filters.speaker.casefold())
        and (filters.since is None or m.at >= filters.since)
        and (filters.until is None or m.at <= filters.until)
    ]
    return found if last is None else found[max(0, len(found) - last) :]
