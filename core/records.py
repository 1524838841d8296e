"""The records that pass between the layers."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

USER = "user"  # the subject of facts about the user


@dataclass(frozen=True, kw_only=True)
class Message:
    """One entry of the archive: something said, or a passage of a document."""

    id: str
    text: str
    role: str  # user, assistant, system, tool, document, summary or setting
    speaker: str | None
    thread: str
    at: datetime  # always with a zone
    details: Mapping[str, Any] = field(default_factory=dict, repr=False)
    seq: int = field(default=0, repr=False, compare=False)  # its number in the user's archive; 0 until stored

    @property
    def document(self) -> str | None:
        return self.details.get("document")

    @property
    def place(self) -> str | None:
        """The page or heading of a passage."""
        return self.details.get("place")


@dataclass(frozen=True, kw_only=True)
class Hit(Message):
    score: float


@dataclass(frozen=True)
class Thread:
    id: str
    title: str
    messages: int
    last_at: datetime


@dataclass(frozen=True)
class Statement:
    """What one message claims. Facts are worked out from all of a user's statements, in the order of their dates."""

    subject: str
    relation: str
    value: str
    holds: bool = True  # False ends the fact: "I no longer work at Acme"


@dataclass(frozen=True)
class Fact:
    id: str
    subject: str
    relation: str
    value: str
    since: datetime
    until: datetime | None
    sources: tuple[str, ...]  # message IDs


@dataclass(frozen=True)
class Passage:
    text: str
    place: str | None = None  # "page 3", or a heading


@dataclass(frozen=True)
class Document:
    name: str  # what answers call it: a file's name
    source: str  # what identifies it: a file's whole path
    passages: tuple[Passage, ...]


@dataclass(frozen=True)
class Summary:
    text: str
    key_points: tuple[str, ...]
    topics: tuple[str, ...]
    extractive: bool


@dataclass(frozen=True)
class Erasure:
    """What forgetting takes away."""

    messages: tuple[Message, ...] = ()  # those that were named
    replies: tuple[Message, ...] = ()  # the agent's replies and summaries that came from them
    facts: tuple[Fact, ...] = ()
