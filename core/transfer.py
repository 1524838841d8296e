"""What an export holds: the records that a format reads from a file or writes to one."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from threadkeep.records import Message, Statement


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


@dataclass(frozen=True)
class LastSeen:
    at: datetime


Entry = Message | Preference | Claim | ThreadTitle | LastSeen


@dataclass(frozen=True)
class Export:
    format: str
    entries: Callable[[], Iterator[Entry]]  # each call reads the file anew, so it can be checked and then stored
