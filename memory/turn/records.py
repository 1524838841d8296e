"""What the steps of a turn take and return."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from threadkeep.records import Excerpt, Message, Source


@dataclass(frozen=True)
class Sent:
    """What a caller brings to a thread."""

    history: Sequence[Message] = ()  # what came with the question: new messages, or old ones sent again
    question: Message | None = None  # None asks the thread's last question again
    removed: Collection[str] = ()  # the IDs of messages to take out of the conversation
    trims: bool = False  # all that is older than those goes out too
    checkpoint: Sequence[int] | None = None  # to go on from an earlier window: its messages' numbers, in order
    has_ids: bool = True  # False if we made them all up, so that none needs looking up
    may_fork: bool = True  # whether a history whose IDs end before the head sets the later turns aside
    is_whole: bool = False  # the caller always sends the whole conversation, so a lone question is its first


@dataclass(frozen=True)
class Turn:
    """A begun turn. It is plain data, so it can wait in a checkpoint and go on in another process."""

    user: str
    user_id: int
    thread: str
    question: str  # its ID
    erasures: int | None  # the user's counter when the turn began, if that is known
    revision: int | None  # the thread's, when the turn last read or wrote it
    last: int = 0  # the number of the turn's last stored message, or 0 while none is
    claims: bool = False  # whether the thread's name is this user's alone, as it is in a graph


@dataclass(frozen=True)
class Begun:
    turn: Turn
    question: Message
    pending: Sequence[Message]  # what `commit` has yet to store; it ends in the question
    instructions: Sequence[Message] = ()  # forgotten system messages that came again: they hold for this turn alone
    knew_some: bool = False  # part of what was sent is in the archive, or must not come back
    dropped_forgotten: bool = False
    was_forgotten: bool = False  # the question itself, so nothing of this turn will be stored


@dataclass(frozen=True)
class Prompt:
    """What a model sees beside the instructions and the question. What changes least comes first."""

    profile: str = ""
    conversation: Sequence[Excerpt] = ()
    recalled: str = ""
    sources: Sequence[Source] = ()


@dataclass(frozen=True)
class Committed:
    turn: Turn
    stored: Mapping[str, Message] = field(default_factory=dict)  # by the IDs that they were given under
    overtaken: bool = False  # another writer has changed the thread, or something was forgotten
    refused: bool = False  # the turn saw something that was forgotten meanwhile, so its answers were not stored
