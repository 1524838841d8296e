"""Our records as the API gives them, where more than one route does."""

from datetime import datetime
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field

from threadkeep import limits
from threadkeep.apps.web.markdown import to_plain
from threadkeep.apps.web.rendering import to_html
from threadkeep.language.catalog import DEFAULT_LANGUAGE
from threadkeep.language.facts.relations import describe
from threadkeep.memory.archive.versions import Versions
from threadkeep.memory.facts.deriving import statements_in
from threadkeep.records import Fact, Message, ProfileEntry

PAGED_CHARS = 20_000
QUOTED_CHARS = 320


class Body(BaseModel):
    """A request's JSON. A misspelt `dry_run` must not pass for an absent one."""

    model_config = ConfigDict(extra="forbid", strict=True)


class Problem(BaseModel):
    detail: str = Field(description="The cause and the way out, in words for the user.")


class Quote(BaseModel):
    """Enough of a message to recognise it and to link to it."""

    id: str
    thread: str
    role: str
    speaker: str | None
    at: datetime
    undated: bool = Field(description="It was imported without a date, so `at` only gives its order.")
    document: str | None
    place: str | None
    text: str
    shortened: bool

    @classmethod
    def of(cls, message: Message) -> Self:
        text = readable(message)
        return cls.showing(message, text[:QUOTED_CHARS], shortened=len(text) > QUOTED_CHARS)

    @classmethod
    def showing(cls, message: Message, text: str, **more: Any) -> Self:
        place = None if message.place is None else str(message.place)
        shown = {"text": text, "document": message.document, "place": place}
        return cls.model_validate(vars(message) | more | shown | {"undated": bool(message.details.get("undated"))})


def readable(message: Message) -> str:
    if message.role == "setting":
        return _setting_in_words(message)
    return to_plain(message.text) if _is_markdown(message) and len(message.text) <= PAGED_CHARS else message.text


def _setting_in_words(setting: Message) -> str:
    stated = [each for each in statements_in(setting, (), ()) if each.holds and each.value]
    sentences = (describe(each.subject, each.relation, each.value, DEFAULT_LANGUAGE) for each in stated)
    return " ".join(sentences) or f"You cleared “{setting.details.get('key', '').replace('_', ' ')}”."


def _is_markdown(message: Message) -> bool:
    """Only what a model wrote. Our own replies quote the user, whose 2*3*4 has no italics."""
    ours = message.details.get("tool") or (message.details.get("stock") and not _is_models_summary(message))
    return message.role in ("assistant", "summary") and not ours


def _is_models_summary(reply: Message) -> bool:
    return "topics" in reply.details and "model" in reply.details.get("usage", ())


class MessageView(Quote):
    html: str | None = Field(description="A model's Markdown, rendered. Null for text that is shown as it is.")
    tool: str | None
    explained: bool = Field(description="Whether /api/why knows this reply.")
    unanswered: bool
    cut_short: bool
    versions: Versions | None = Field(description="Its versions, if an edit or another try has made more than one.")


def message_view(message: Message, most_chars: int = PAGED_CHARS, versions: Versions | None = None) -> MessageView:
    details, whole = message.details, readable(message) if message.role == "setting" else message.text
    text = whole[:most_chars]
    return MessageView.showing(
        message,
        text,
        shortened=text != whole,
        html=to_html(text) if _is_markdown(message) and len(text) <= limits.MESSAGE_CHARS else None,
        tool=str(details["tool"]) if details.get("tool") else None,
        explained="usage" in details,
        unanswered=bool(details.get("unanswered")),
        cut_short=bool(details.get("cut_short")),
        versions=versions,
    )


class FactView(BaseModel):
    id: str
    text: str = Field(description="The fact as a sentence.")
    subject: str
    relation: str
    value: str
    since: datetime
    until: datetime | None
    sources: list[str]
    kin: str | None = Field(description="What the subject is to the user, if someone else has the same name.")

    @classmethod
    def of(cls, fact: Fact) -> Self:
        return cls(**vars(fact), text=describe(fact.subject, fact.relation, fact.value, DEFAULT_LANGUAGE, fact.kin))


class EntryView(BaseModel):
    id: str
    kind: str = Field(description='"about", "wish" or "task".')
    text: str
    since: datetime
    until: datetime | None
    sources: list[str]

    @classmethod
    def of(cls, entry: ProfileEntry) -> Self:
        return cls(**vars(entry))
