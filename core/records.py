"""The records that pass between the layers."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import Any, Self, TypeVar

from threadkeep.details import Details

USER = "user"  # the subject of facts about the user
THREAD_END = ""  # as a new message's parent: whichever is last in its thread


class Link(StrEnum):
    """How a source bears on what was derived from it."""

    QUESTION = "question"  # a reply, call or result answers it
    QUOTE = "quote"  # a reply repeats it
    BASIS = "basis"  # a summary or a profile entry was written from it, and goes when it is edited
    ENDED_BY = "ended_by"  # it says that a profile entry no longer holds
    # What a reply's writer saw.
    CONVERSATION = "conversation"  # the note has the parts that were shown, unless that was all
    RECALLED = "recalled"  # likewise
    PROFILE = "profile"
    FACT = "fact"  # a message that states the fact whose ID is the note
    SHARED = "shared"  # no message of this user's; the note has the owner and the ID
    UNKNOWN = "unknown"  # no record was kept of what it saw or, with the note "facts", of its facts' sources


@dataclass(frozen=True, slots=True)
class Source:
    """A message that something was derived from. One with no `seq` is looked up by its ID when it is stored."""

    link: Link
    id: str = ""
    seq: int = 0
    note: Any = None


@dataclass(frozen=True, kw_only=True)
class Message:
    """One entry of the archive: something said, or a passage of a document."""

    id: str
    text: str
    role: str  # user, assistant, system, tool, document, summary, setting or profile
    speaker: str | None
    thread: str
    at: datetime  # always with a zone
    metadata: Mapping[str, Any] = field(default_factory=dict)  # the caller's own
    owner: str | None = None  # the other user, if it is from shared memory
    details: Details = field(default_factory=Details, repr=False)
    seq: int = field(default=0, repr=False, compare=False)  # its number in the user's archive; 0 until stored
    # Its place in its thread's tree: see memory/archive/tree.py.
    parent: str | None = field(default=None, repr=False, compare=False)  # of a new or exported message: an ID
    parent_seq: int = field(default=0, repr=False, compare=False)  # of a stored one; 0 for a thread's first
    position: int = field(default=0, repr=False, compare=False)
    aside: bool = field(default=False, repr=False)  # it is off the head's path
    version_of: str | None = field(default=None, repr=False)  # the ID that it had until another version took it
    removed: bool = field(default=False, repr=False)  # a caller took it out of the window
    sources: tuple[Source, ...] = field(default=(), repr=False, compare=False)  # of a new or exported message

    @property
    def shared_id(self) -> str:
        """The ID that all of its versions share."""
        return self.version_of or self.id

    @property
    def document(self) -> str | None:
        return self.details.get("document")

    @property
    def place(self) -> str | None:
        """The page or heading of a passage."""
        return self.details.get("place")

    @property
    def parents(self) -> tuple[str, ...]:
        """The headings above a passage's own, the outermost first."""
        return tuple(self.details.get("parents", ()))


AnyRecord = TypeVar("AnyRecord", bound=Message)


def made(kind: type[AnyRecord], fields: dict[str, Any]) -> AnyRecord:
    """From all of its fields. A frozen dataclass sets them one by one, and a turn makes hundreds of these."""
    record = object.__new__(kind)
    vars(record).update(fields)
    return record


@dataclass(frozen=True, kw_only=True)
class Hit(Message):
    score: float


@dataclass(frozen=True, kw_only=True)
class Excerpt(Message):
    """A message, and which parts of it a prompt holds."""

    spans: tuple[tuple[int, int], ...]  # the start and end of each

    @classmethod
    def of(cls, message: Message, spans: Iterable[tuple[int, int]] | None = None) -> Self:
        fields, parts = vars(message), ((0, len(message.text)),) if spans is None else tuple(spans)
        return made(cls, {name: fields[name] for name in Message.__dataclass_fields__} | {"spans": parts})

    @property
    def is_whole(self) -> bool:
        return self.spans == ((0, len(self.text)),)

    @property
    def shown(self) -> str:
        """The parts, with a mark at each cut."""
        parts = " … ".join(self.text[start:end] for start, end in self.spans)
        return "…" * (self.spans[0][0] > 0) + parts + "…" * (self.spans[-1][1] < len(self.text))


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
    sure: bool = True  # a guess makes no fact and ends none; its message is shown beside the fact that it may change
    kin: str = ""  # what the subject is to the user, if the message says: "my colleague Mara"
    replaces: str = ""  # what it corrects: a value, or one of the marks in language/facts/relations.py


@dataclass(frozen=True)
class Fact:
    id: str
    subject: str
    relation: str
    value: str
    since: datetime
    until: datetime | None
    sources: tuple[str, ...]  # message IDs
    kin: str | None = None  # what the subject is to the user, if someone else has the same name


@dataclass(frozen=True)
class ProfileEntry:
    id: str
    kind: str  # about, wish or task
    text: str
    since: datetime
    until: datetime | None
    sources: tuple[str, ...]  # message IDs


@dataclass(frozen=True)
class UserInfo:
    id: str
    messages: int
    last_at: datetime | None


@dataclass(frozen=True)
class Context:
    """The text that tells a model what is remembered, and exactly what is in it."""

    text: str = ""
    sources: tuple[Excerpt, ...] = ()
    facts: tuple[Fact, ...] = ()
    profile: tuple[ProfileEntry, ...] = ()


@dataclass(frozen=True)
class Passage:
    text: str
    place: str | None = None  # "page 3", "slide 2", "sheet Rents", or a heading
    parents: tuple[str, ...] = ()  # the headings above that one, the outermost first


@dataclass(frozen=True)
class Document:
    name: str  # what answers call it: a file's name
    source: str  # what identifies it: a file's whole path
    passages: tuple[Passage, ...]
    pages_without_text: tuple[int, ...] = ()  # of a PDF
    digest: str | None = field(default=None, compare=False)  # of the file, to tell later whether it has changed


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
    # The agent's replies and summaries that came from them. Of one that loses only some sentences, `text` has those.
    replies: tuple[Message, ...] = ()
    facts: tuple[Fact, ...] = ()
    restored: tuple[Fact, ...] = ()  # older facts that hold again
    as_of: int = field(default=0, compare=False)  # give it to `forget` to erase what a preview showed, and no more
    profile: tuple[ProfileEntry, ...] = ()  # the entries that go
