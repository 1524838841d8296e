"""What an export holds: the records that a format reads from a file or writes to one."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from enum import StrEnum
from typing import Any

from threadkeep.records import Message, Statement

UNDATED = datetime(1970, 1, 3, tzinfo=UTC)  # before anything dated, and after 1970 began in every zone


@dataclass(frozen=True)
class Preference:
    key: str
    value: Any  # any JSON, as the file spelled it
    at: datetime | None = None


@dataclass(frozen=True)
class Claim:
    """A statement that the rules cannot find again in its message: a model extracted it, or the user set it."""

    source: str  # a message's ID
    statement: Statement
    origin: str


@dataclass(frozen=True)
class ThreadTitle:
    thread: str
    title: str
    renames: int = 0  # how often the user has changed it


@dataclass(frozen=True)
class LastSeen:
    at: datetime


@dataclass(frozen=True)
class Owner:
    """Whose the entries after it are. None stands for the user who imports."""

    user: str | None


class Reason(StrEnum):
    """Why an import left something out. Each is worded for one, and its first word takes the plural."""

    EMPTY = "conversation with no text"
    DO_NOT_REMEMBER = 'conversation marked "do not remember"'
    FORGOTTEN_THREAD = "conversation that you had forgotten"
    FORGOTTEN_MESSAGE = "message that you had forgotten"
    ANOTHER_USER = "thread of another user"
    NOT_PLAIN_DATA = "thread with pickled or encrypted checkpoints"
    DAMAGED = "thread with a damaged checkpoint"
    DAMAGED_LINE = "line that could not be read"
    OLDER_DOCUMENT = "document of which a newer version is here"


@dataclass(frozen=True)
class LeftOut:
    reason: Reason


Kept = Message | Preference | Claim | ThreadTitle | LastSeen
Entry = Kept | Owner | LeftOut


@dataclass(frozen=True)
class Export:
    format: str
    entries: Callable[[], Iterator[Entry]]  # each call reads the file anew, so it can be checked and then stored
    linked: bool = False  # its messages come as conversations: each but the first has the one before it as its parent


@dataclass(frozen=True)
class ImportReport:
    new: Mapping[str, int]  # messages, by user
    conversations: int  # taken, whether new or not; 0 for a file that is not a list of conversations
    left_out: Mapping[Reason, int]

    @property
    def new_messages(self) -> int:
        return sum(self.new.values())

    def omissions(self) -> list[str]:
        """Such as "2 conversations with no text"."""
        counts = self.left_out.items()
        return [f"{count:,} {reason if count == 1 else reason.replace(' ', 's ', 1)}" for reason, count in counts]


def time_mark(message: Message) -> str:
    """What a forgotten message is known by in agent_memory.json, which has no IDs."""
    return f"{message.role} at {message.at.astimezone(UTC).isoformat()}"
