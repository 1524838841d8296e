"""The versions of a question or a reply: listing them, and making one current."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import pairwise

from threadkeep.memory import branches
from threadkeep.memory.inputs import new_id
from threadkeep.records import Message
from threadkeep.storage import branches as stored_branches
from threadkeep.storage import messages
from threadkeep.storage.database import Session
from threadkeep.storage.users import User

END = ""  # stands for the thread's end, among the IDs of messages
_MOST_STEPS = 100  # calls and results between a question and its reply


@dataclass(frozen=True)
class Versions:
    ids: list[str]  # of each one's first message, oldest first
    current: int | None  # None at a thread's end, where all of them are set aside


def along(session: Session, thread_id: int, run: Sequence[Message], is_end: bool) -> dict[str, Versions]:
    """For each message of a stretch of the current branch that has others. A reply begins with its calls to tools."""
    if not (run and (children := _children(session, thread_id))):
        return {}
    found: dict[str, Versions] = {}
    parent, first = None, None
    for message in [*messages.preceding(session, thread_id, run[0], _MOST_STEPS), *run]:
        first = first or message
        if message.role != "tool":
            if others := children.get(parent):
                ids = [each.id for each in sorted([*others, first], key=lambda each: each.seq)]
                found[message.id] = Versions(ids, ids.index(first.id))
            parent, first = message.id, None
    return found | ({END: Versions([m.id for m in children[parent]], None)} if is_end and children[parent] else {})


def choose(session: Session, user: User, thread_id: int, version: Message) -> str:
    """Put a version that was set aside back, with the latest branch after it. Returns the ID that it has then.

    The caller has locked the user.
    """
    children, head = _children(session, thread_id), version
    while later := children.pop(head.id, None):
        head = later[-1]
    restored = [*leading_to(session, user, thread_id, head, 1), head]
    branches.rewind(session, user, version.thread, head)
    for asked, following in pairwise(message for message in restored if message.role != "tool"):
        if following.role == "assistant" and asked.details.pop("unanswered", False):  # a later try had failed
            messages.set_details(session, user.id, asked.seq, asked.details)
    for message in restored:
        if "version_of" in message.details:
            _take_back_id(session, user, thread_id, message)
    return messages.by_seq(session, user.id, [version.seq])[version.seq].id


def leading_to(session: Session, user: User, thread_id: int, message: Message, count: int) -> list[Message]:
    """What comes before a message on its own branch: all that is set aside, and before that `count` current ones."""
    aside = {each.id: each for each in messages.set_aside_in(session, thread_id)} if message.aside else {}
    if not aside:
        return messages.preceding(session, thread_id, message, count)
    chain = [message]
    while parent := aside.pop(chain[-1].parent or "", None):
        chain.append(parent)
    fork = messages.by_id(session, user.id, [chain[-1].parent or ""]).values()
    current = [m for last in fork for m in (*messages.preceding(session, thread_id, last, count - 1), last)]
    return [*current, *chain[:0:-1]]


def seen_by(reply: Message, holder: Message, aside: Sequence[Message], branch: Collection[str]) -> Message | None:
    """The version that had `holder`'s ID when the reply was written. `branch` has the IDs that lead to the reply."""
    others = [message for message in aside if message.details.get("version_of") == holder.id]
    if not (others or holder.details.get("edited")):  # an import may have numbered it after the reply
        return holder
    older = [message for message in (*others, holder) if message.seq < reply.seq]
    return next((message for message in older if message.id in branch), older[-1] if older else None)


def _children(session: Session, thread_id: int) -> defaultdict[str | None, list[Message]]:
    children = defaultdict(list)
    for message in messages.set_aside_in(session, thread_id):
        children[message.parent].append(message)
    return children


def _take_back_id(session: Session, user: User, thread_id: int, message: Message) -> None:
    """Replies name an edited message by its first ID, and forgetting finds them by it. The current version has it."""
    first_id = message.details["version_of"]
    holder = messages.by_id(session, user.id, [first_id]).get(first_id)
    if holder is None or not holder.aside or holder.thread != message.thread:
        return
    holder.details["version_of"] = message.details.pop("version_of")
    for version, taken in (holder, new_id()), (message, first_id):
        stored_branches.rename(session, user.id, version, taken)
        stored_branches.adopt(session, thread_id, version.id, taken)
        messages.set_details(session, user.id, version.seq, version.details)
