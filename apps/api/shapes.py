"""What the routes take and return."""

from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, Any, Literal, TypeVar

from fastapi import Query
from pydantic import BaseModel, ConfigDict, Field

from threadkeep.errors import InputError

Item = TypeVar("Item")

Limit = Annotated[int, Query(ge=1, le=1_000, description="The most that a page holds.")]
After = Annotated[str | None, Query(description="The `next` of the page before.")]
Where = Annotated[dict[str, Any] | None, Field(description="A condition on metadata, as `Memory.search` takes.")]
When = Annotated[str | None, Field(description="A date or a time, in ISO 8601.")]
PAGE = 100


class Body(BaseModel):
    """A misspelt `dry_run` must not pass for an absent one."""

    model_config = ConfigDict(extra="forbid", strict=True)


class View(BaseModel):
    model_config = ConfigDict(from_attributes=True, json_schema_serialization_defaults_required=True)


class Page(View):
    next: str | None = Field(description="Send it as `after` for the next page. It is null on the last.")


class Message(View):
    id: str
    text: str
    role: str
    speaker: str | None
    thread: str
    at: datetime
    metadata: dict[str, Any]
    owner: str | None = Field(description="The other user, if it is from shared memory.")
    document: str | None
    place: str | None = Field(description="The page or heading of a passage.")


class Hit(Message):
    score: float


class Excerpt(Message):
    shown: str = Field(description="The parts of it that the text holds.")


class Fact(View):
    id: str
    subject: str
    relation: str
    value: str
    since: datetime
    until: datetime | None
    sources: list[str]


class ProfileEntry(View):
    id: str
    kind: Literal["about", "wish", "task"]
    text: str
    since: datetime
    until: datetime | None
    sources: list[str]


def page_of(items: Sequence[Item], after: str | None, limit: int) -> tuple[Sequence[Item], str | None]:
    """Of a list that is short enough to be read whole."""
    [start] = numbers_in(after or "0", 1)
    start = max(0, start)
    return items[start : start + limit], str(start + limit) if len(items) > start + limit else None


def numbers_in(cursor: str, count: int) -> list[int]:
    parts = cursor.split("_")
    if len(parts) != count or not all(len(part) < 19 and part.removeprefix("-").isdecimal() for part in parts):
        raise InputError("after must be the `next` of an earlier page.")
    return [int(part) for part in parts]
