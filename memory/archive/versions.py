"""The versions of a question or a reply: listing them, and making one current."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from threadkeep.memory.archive.tree import Tree
from threadkeep.records import Message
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
    """For each message of a stretch of the path that has others. A reply begins with its calls to tools."""
    if not (run and (children := children_aside(session, thread_id))):
        return {}
    versions: dict[str, Versions] = {}
    first = None
    for message in [*messages.preceding(session, thread_id, run[0], _MOST_STEPS), *run]:
        first = first or message
        if message.role != "tool":
            # A question that follows an unanswered one has the same parent as that one's earlier replies.
            siblings = children.get(first.parent_seq, ())
            if others := [other for other in siblings if (other.role == "user") == (first.role == "user")]:
                ids = [each.id for each in sorted([*others, first], key=lambda each: each.seq)]
                versions[message.id] = Versions(ids, ids.index(first.id))
            first = None
    beyond = children.get(first.parent_seq if first else run[-1].seq) if is_end else None
    return versions | ({END: Versions([message.id for message in beyond], None)} if beyond else {})


def choose(tree: Tree, session: Session, user: User, thread_id: int, version: Message) -> str:
    """Move the head to the latest message after a version that is aside. Returns the ID that the version has then."""
    children, head = children_aside(session, thread_id), version
    while later := children.pop(head.seq, None):
        head = later[-1]
    restored = [*leading_to(session, user, thread_id, head, 1), head]
    tree.move_head(session, user, version.thread, head)
    for question, following in pairwise(message for message in restored if message.role != "tool"):
        if following.role == "assistant" and question.details.pop("unanswered", False):  # a later try had failed
            messages.set_details(session, user.id, question.seq, question.details)
    return messages.ids_of(session, user.id, [version.seq])[version.seq]


def leading_to(session: Session, user: User, thread_id: int, message: Message, count: int) -> list[Message]:
    """A message's ancestors: all that are aside, and before those `count` of the path."""
    if not message.aside:
        return messages.preceding(session, thread_id, message, count)
    aside, chain = {each.seq: each for each in messages.set_aside_in(session, thread_id)}, [message]
    while parent := aside.pop(chain[-1].parent_seq, None):
        chain.append(parent)
    fork = messages.by_seq(session, user.id, [chain[-1].parent_seq]).values()
    on_path = [m for last in fork for m in (*messages.preceding(session, thread_id, last, count - 1), last)]
    return [*on_path, *chain[:0:-1]]


def children_aside(session: Session, thread_id: int) -> dict[int, list[Message]]:
    """By their parent's number, oldest first."""
    children = defaultdict(list)
    for message in messages.set_aside_in(session, thread_id):
        children[message.parent_seq].append(message)
    return dict(children)
