"""What the tools return. It lands in a model's context, so each result is bounded."""

from datetime import datetime

from pydantic import BaseModel, Field

from threadkeep.language.catalog import DEFAULT_LANGUAGE
from threadkeep.language.facts.relations import describe
from threadkeep.language.summaries import best_excerpt
from threadkeep.memory.archive.quoting import source_of
from threadkeep.records import Fact, Message, ProfileEntry

MOST_FACTS = 200
_MOST_SOURCES = 5
_EXCERPT_CHARS = 2_000


class KnownFact(BaseModel):
    id: str
    text: str = Field(description="The fact as a sentence. 'You' is the user.")
    subject: str
    relation: str
    value: str
    since: datetime
    until: datetime | None = Field(description="When it stopped being true; null while it holds.")
    sources: list[str] = Field(description="The IDs of the latest messages that state it.")


class Entry(BaseModel):
    id: str
    kind: str = Field(description='"about", "wish" or "task".')
    text: str
    since: datetime


class Profile(BaseModel):
    entries: list[Entry]
    left_out: int = Field(description="How many older entries did not fit. Recall finds them.")


class Quotation(BaseModel):
    id: str
    text: str
    shortened: bool = Field(description="True if the text is only the part that fits the query best.")
    source: str = Field(description="Who said it, or the document and the place in it.")
    thread: str
    project: str | None
    at: datetime


class Remembered(BaseModel):
    id: str
    facts: list[KnownFact] = Field(description="Facts read from the text. Recall finds the text even with none.")


class Recalled(BaseModel):
    hits: list[Quotation]


class Listed(BaseModel):
    notes: list[Quotation] = Field(description="The newest first.")
    left_out: int = Field(description="How many older notes there are. Raise `offset` to see them.")


class Facts(BaseModel):
    facts: list[KnownFact]
    left_out: int = Field(description="How many older facts did not fit. Narrow the list with `about`.")


class Forgotten(BaseModel):
    erased: bool
    messages: list[Quotation]
    replies: int = Field(description="How many replies and summaries go with them, because they repeat them.")
    facts: list[KnownFact]
    derived: list[Quotation] = Field(description="Those replies and summaries, or the sentences that they lose.")
    restored: list[KnownFact] = Field(description="Older facts that hold again.")
    profile: list[Entry] = Field(description="The entries of the profile that go.")
    as_of: int
    unknown_ids: list[str]


def quoted(message: Message, query: str) -> Quotation:
    long = len(message.text) > _EXCERPT_CHARS
    text = best_excerpt(message.text, query, _EXCERPT_CHARS) if long else message.text
    project = message.metadata.get("project")
    return Quotation(
        id=message.id,
        text=text,
        shortened=long,
        source=source_of(message),
        thread=message.thread,
        project=None if project is None else str(project),
        at=message.at,
    )


def known(facts: list[Fact]) -> list[KnownFact]:
    return [_worded(fact) for fact in facts[-MOST_FACTS:]]


def in_profile(entries: list[ProfileEntry]) -> list[Entry]:
    return [Entry.model_validate(vars(entry)) for entry in entries[-MOST_FACTS:]]


def _worded(fact: Fact) -> KnownFact:
    text = describe(fact.subject, fact.relation, fact.value, DEFAULT_LANGUAGE, fact.kin)
    return KnownFact.model_validate(vars(fact) | {"text": text, "sources": fact.sources[-_MOST_SOURCES:]})
