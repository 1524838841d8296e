"""The routes that read a user's memory."""

import json
from datetime import datetime
from typing import Annotated, Any

from fastapi import APIRouter, Query
from pydantic import Field

from threadkeep.apps.api import shapes
from threadkeep.apps.api.access import Caller, Calling, User
from threadkeep.apps.api.service import Serving
from threadkeep.apps.api.shapes import PAGE, After, Body, Limit, Page, View, When, Where, numbers_in, page_of
from threadkeep.errors import InputError
from threadkeep.settings import DEFAULT_PROMPT_TOKENS

router = APIRouter(prefix="/users/{user}", tags=["reading"])

Shared = Annotated[list[str], Field(max_length=100, description="Other users to read too. The key must act for them.")]


class SearchRequest(Body):
    query: str
    k: int | None = Field(None, ge=0, le=1_000, description="The most hits; 10 unless given.")
    thread: str | None = None
    speaker: str | None = None
    since: When = None
    until: When = None
    where: Where = None
    shared: Shared | None = None


class ContextRequest(Body):
    query: str
    thread: str | None = None
    tokens: int | None = Field(None, ge=0, le=2_000_000, description=f"{DEFAULT_PROMPT_TOKENS:,} unless given.")
    shared: Shared | None = None


class Hits(View):
    hits: list[shapes.Hit]


class Context(View):
    text: str
    sources: list[shapes.Excerpt]
    facts: list[shapes.Fact]
    profile: list[shapes.ProfileEntry]


class Thread(View):
    id: str
    title: str
    messages: int
    last_at: datetime


class Messages(Page):
    messages: list[shapes.Message]


class Threads(Page):
    threads: list[Thread]


class Facts(Page):
    facts: list[shapes.Fact]


class Profile(Page):
    profile: list[shapes.ProfileEntry]


class Documents(Page):
    documents: list[str]


class Preferences(View):
    preferences: dict[str, Any]


@router.post("/search")
def search(service: Serving, caller: Calling, user: User, asked: SearchRequest) -> Hits:
    """The messages and passages that bear most on the query, the best first."""
    return Hits.model_validate({"hits": service.memory.search(user, **_options(asked, caller))})


@router.post("/context")
def context(service: Serving, caller: Calling, user: User, asked: ContextRequest) -> Context:
    """The text for a model's prompt, with what is in it."""
    return Context.model_validate(service.memory.context(user, **_options(asked, caller)))


@router.get("/history")
def history(
    service: Serving,
    user: User,
    thread: str | None = None,
    last: Annotated[int | None, Query(ge=0, le=1_000, description="Only the last so many, in one page.")] = None,
    speaker: str | None = None,
    since: str | None = None,
    until: str | None = None,
    where: Annotated[str | None, Query(description="A condition on metadata, as JSON.")] = None,
    limit: Limit = PAGE,
    after: After = None,
) -> Messages:
    """What was said, oldest first."""
    filters: dict[str, Any] = {"thread": thread, "speaker": speaker, "since": since, "until": until}
    filters["where"] = None if where is None else _condition(where)
    if last is not None:
        return Messages.model_validate({"messages": service.memory.history(user, last=last, **filters), "next": None})
    place = numbers_in(after, 2) if after else None
    listed = service.memory.history_after(user, (place[0], place[1]) if place else None, limit + 1, **filters)
    following = f"{listed[-2].position}_{listed[-2].seq}" if len(listed) > limit else None
    return Messages.model_validate({"messages": listed[:limit], "next": following})


@router.get("/threads")
def threads(service: Serving, user: User, limit: Limit = PAGE, after: After = None) -> Threads:
    """The conversations, the latest first."""
    listed, following = page_of(service.memory.threads(user), after, limit)
    return Threads.model_validate({"threads": listed, "next": following})


@router.get("/facts")
def facts(
    service: Serving,
    user: User,
    about: str | None = None,
    history: bool = False,
    limit: Limit = PAGE,
    after: After = None,
) -> Facts:
    """With `history`, also those that have ended."""
    listed, following = page_of(service.memory.facts(user, about=about, history=history), after, limit)
    return Facts.model_validate({"facts": listed, "next": following})


@router.get("/profile")
def profile(service: Serving, user: User, history: bool = False, limit: Limit = PAGE, after: After = None) -> Profile:
    """What holds about the user, their wishes and their tasks. With `history`, also what has ended."""
    listed, following = page_of(service.memory.profile(user, history), after, limit)
    return Profile.model_validate({"profile": listed, "next": following})


@router.get("/documents")
def documents(service: Serving, user: User, limit: Limit = PAGE, after: After = None) -> Documents:
    listed, following = page_of(service.memory.documents(user), after, limit)
    return Documents(documents=list(listed), next=following)


@router.get("/preferences")
def preferences(service: Serving, user: User) -> Preferences:
    return Preferences(preferences=service.memory.preferences(user))


def _options(asked: SearchRequest | ContextRequest, caller: Caller) -> dict[str, Any]:
    return asked.model_dump(exclude_none=True) | {"shared": [caller.acting_for(each) for each in asked.shared or ()]}


def _condition(written: str) -> Any:
    try:
        return json.loads(written)
    except (ValueError, RecursionError):
        raise InputError('where must be JSON, such as {"project": "shop"}.') from None
