"""Listing what was said."""

from threadkeep.memory.facts.archive import Archive
from threadkeep.memory.search.filters import Filters
from threadkeep.records import Message
from threadkeep.storage.users import User


def listed(archive: Archive, user: User, filters: Filters, last: int | None) -> list[Message]:
    if filters == Filters(thread=filters.thread):
        return archive.history(user, filters.thread, last)
    found = list(filter(filters.allows, archive.history(user, filters.thread)))
    return found if last is None else found[max(0, len(found) - last) :]
