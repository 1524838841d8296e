"""The routes that add to a user's memory, or change it."""

from typing import Any, Literal

from fastapi import APIRouter
from pydantic import Field

from threadkeep import limits
from threadkeep.apps.api.access import User
from threadkeep.apps.api.service import Serving
from threadkeep.apps.api.shapes import Body, View, When

router = APIRouter(prefix="/users/{user}", tags=["changing"])


class NewMessage(Body):
    """Ours, with `text`, or OpenAI's, with `content`."""

    text: str | None = None
    content: str | list[dict[str, Any]] | None = None
    role: str | None = Field(None, description="user, which is the default, assistant, system or tool.")
    speaker: str | None = None
    thread: str | None = None
    at: When = None
    id: str | int | None = Field(None, description="A message whose ID is stored already is not stored again.")
    metadata: dict[str, Any] | None = None
    name: str | None = None
    tool_calls: list[dict[str, Any]] | None = None
    tool_call_id: str | None = None
    refusal: str | None = None
    annotations: list[Any] | None = Field(None, description="Taken, as OpenAI's replies have it, but not stored.")


class NewMessages(Body):
    messages: list[NewMessage] = Field(max_length=limits.INPUT_MESSAGES)
    thread: str | None = None


class Ids(View):
    ids: list[str]


class Update(Body):
    id: str
    text: str | None = None
    metadata: dict[str, Any] | None = None


class ProfileEdit(Body):
    text: str | None = Field(description="Null ends the entry.")
    kind: Literal["about", "wish", "task"] | None = None
    id: str | None = Field(None, description="Of the entry to replace.")


class Id(View):
    id: str


class Correction(Body):
    fact: str = Field(description="Its ID.")
    value: str


class Preference(Body):
    key: str
    value: Any = Field(description="Any JSON. Null unsets it.")


class SummaryRequest(Body):
    document: str | None = None
    thread: str | None = None
    length: str | None = None


class Summary(View):
    text: str
    key_points: list[str]
    topics: list[str]
    extractive: bool


@router.post("/messages")
def add(service: Serving, user: User, given: NewMessages) -> Ids:
    """Store all of the messages or none."""
    listed = [message.model_dump(exclude_none=True) for message in given.messages]
    listed = [{"content": None} | message if "refusal" in message else message for message in listed]
    return Ids(ids=service.memory.add(user, listed, thread=given.thread))


@router.post("/update", status_code=204)
def update(service: Serving, user: User, given: Update) -> None:
    """Change a message's text, or replace its metadata."""
    service.memory.update(user, given.id, text=given.text, metadata=given.metadata)


@router.post("/edit_profile")
def edit_profile(service: Serving, user: User, given: ProfileEdit) -> Id:
    """Add an entry or, with `id`, replace or end it."""
    return Id(id=service.memory.edit_profile(user, given.text, given.kind, given.id))


@router.post("/catch_up", status_code=204)
def catch_up(service: Serving, user: User) -> None:
    """Have the model read this user's waiting messages for the profile now."""
    service.memory.catch_up(user)


@router.post("/correct", status_code=204)
def correct(service: Serving, user: User, given: Correction) -> None:
    """End a fact, and state it anew with another value."""
    service.memory.correct(user, given.fact, given.value)


@router.post("/set_preference", status_code=204)
def set_preference(service: Serving, user: User, given: Preference) -> None:
    service.memory.set_preference(user, given.key, given.value)


@router.post("/summarize")
def summarize(service: Serving, user: User, given: SummaryRequest) -> Summary:
    """Summarise a document or a thread, and keep the summary."""
    return Summary.model_validate(service.memory.summarize(user, **given.model_dump()))
