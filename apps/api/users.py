"""The routes that list users, and forget."""

from datetime import datetime

from fastapi import APIRouter
from pydantic import Field

from threadkeep.apps.api import shapes
from threadkeep.apps.api.access import Calling, User
from threadkeep.apps.api.service import Serving
from threadkeep.apps.api.shapes import PAGE, After, Body, Limit, Page, View, When, Where
from threadkeep.memory.archive.inputs import checked_name

router = APIRouter(prefix="/users", tags=["users"])


class UserInfo(View):
    id: str
    messages: int
    last_at: datetime | None


class Users(Page):
    users: list[UserInfo]


class Target(Body):
    ids: list[str] | None = Field(None, description="Of messages.")
    facts: list[str] | None = Field(None, description="The IDs of facts or of profile entries.")
    document: str | None = None
    thread: str | None = None
    where: Where = None
    before: When = None
    everything: bool | None = None
    dry_run: bool | None = None
    as_of: int | None = Field(None, description="From a dry run, so that no message that came since is erased.")


class Erasure(View):
    messages: list[shapes.Message]
    replies: list[shapes.Message] = Field(description="What came from them.")
    facts: list[shapes.Fact]
    restored: list[shapes.Fact] = Field(description="Older facts that hold again.")
    profile: list[shapes.ProfileEntry]
    as_of: int


class Deleted(View):
    messages: int = Field(description="How many were erased.")


@router.get("")
def users(service: Serving, caller: Calling, limit: Limit = PAGE, after: After = None) -> Users:
    """By ID, those for whom the key acts and who have something stored."""
    if caller.user is not None:
        return Users.model_validate({"users": [] if after else service.memory.only_user(caller.user), "next": None})
    listed = service.memory.users_after(checked_name(after, "after") if after else "", limit + 1)
    return Users.model_validate({"users": listed[:limit], "next": listed[-2].id if len(listed) > limit else None})


@router.delete("/{user}")
def delete_user(service: Serving, user: User) -> Deleted:
    """Forget everything of this user's. Their keys stay."""
    return Deleted(messages=len(service.memory.forget(user, everything=True).messages))


@router.post("/{user}/forget")
def forget(service: Serving, user: User, target: Target) -> Erasure:
    """Erase what is named and all that came from it. With `dry_run`, only say what that is."""
    return Erasure.model_validate(service.memory.forget(user, **target.model_dump(exclude_none=True)))
