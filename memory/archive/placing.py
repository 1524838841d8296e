"""Where in their threads the messages go that are added or imported."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from threadkeep.records import THREAD_END, Message
from threadkeep.storage import messages, tree
from threadkeep.storage.database import Session
from threadkeep.storage.moments import moment_of
from threadkeep.storage.tree import PathEnd
from threadkeep.storage.users import User


def placed_by_date(
    session: Session, user: User, new: Sequence[Message], thread_ids: Mapping[str, int]
) -> tuple[list[Message], dict[str, int]]:
    """The messages with their numbers and places. A position or a parent gives the order; without one, the date does.

    Also returns, for each thread that gets a message before its end, the position from which its path must be linked.
    """
    ends = {thread: end for thread, thread_id in thread_ids.items() if (end := tree.end(session, thread_id))}
    known = messages.by_id(session, user.id, {message.parent for message in new if message.parent})
    placed, unlinked = [], dict[str, int]()
    for seq, message in enumerate(new, user.last_seq + 1):
        position = moment = moment_of(message.at)
        end, parent = ends.get(message.thread), known.get(message.parent or "")
        if message.position:
            position = message.position
        elif parent:
            position = max(moment, parent.position)
        elif end and (message.parent == THREAD_END or moment >= end.moment):
            position = max(moment, end.position)
        parent_seq = parent.seq if parent else 0
        if not message.aside and (end is None or position >= end.position):
            parent_seq, ends[message.thread] = end.seq if end else 0, PathEnd(seq, position, moment)
        elif not message.aside:
            unlinked[message.thread] = min(position, unlinked.get(message.thread, position))
        known[message.id] = replace(message, seq=seq, position=position, parent=None, parent_seq=parent_seq)
        placed.append(known[message.id])
    return placed, unlinked
