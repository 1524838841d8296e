"""Routes that show the profile and change it."""

from typing import Literal

from fastapi import APIRouter, HTTPException
from pydantic import BaseModel, Field

from threadkeep.apps.web.served import Serving
from threadkeep.apps.web.views import Body, EntryView, Quote

router = APIRouter(tags=["profile"])

_MOST_SOURCES = 50


class Profile(BaseModel):
    entries: list[EntryView]
    waiting: int = Field(description="How many messages the model has yet to read. 0 if no model keeps the profile.")


class EntryDetails(BaseModel):
    entry: EntryView
    sources: list[Quote] = Field(description="The latest messages that it rests on.")


class Edit(Body):
    text: str | None = Field(description="Null ends the entry.")
    kind: Literal["about", "wish", "task"] | None = None
    id: str | None = Field(None, description="Leave it out to add an entry.")


@router.get("/profile")
def read_profile(served: Serving, history: bool = False) -> Profile:
    """The entries that hold; with `history`, also those that have ended."""
    entries = served.memory.profile(served.user, history=history)
    waiting = served.browser.unread() if served.turns.model else 0
    return Profile(entries=list(map(EntryView.of, entries)), waiting=waiting)


@router.get("/profile/entry")
def read_entry(served: Serving, id: str) -> EntryDetails:
    """An entry with its sources."""
    if (
        entry := next((each for each in served.memory.profile(served.user, history=True) if each.id == id), None)
    ) is None:
        raise HTTPException(404, "There is no such entry. It may have been forgotten.")
    return EntryDetails(
        entry=EntryView.of(entry), sources=list(map(Quote.of, served.messages(entry.sources[-_MOST_SOURCES:])))
    )


@router.put("/profile")
def edit_profile(served: Serving, edit: Edit) -> dict[str, str]:
    """Add, change or end an entry. No model changes what is set here."""
    return {"id": served.memory.edit_profile(served.user, edit.text, edit.kind, edit.id)}


@router.post("/profile/catch-up", status_code=204)
def catch_up_profile(served: Serving) -> None:
    """Have the model read the waiting messages now."""
    served.browser.catch_up(served.turns.chat)
