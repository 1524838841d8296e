"""The route that erases."""

import asyncio

from fastapi import APIRouter
from pydantic import BaseModel, Field

from threadkeep.apps.web.served import Serving
from threadkeep.apps.web.views import Body, EntryView, FactView, Quote

router = APIRouter(tags=["forgetting"])


class Target(Body):
    ids: list[str] | None = Field(None, description="Of messages.")
    facts: list[str] | None = Field(None, description="Of facts, or of entries of the profile.")
    thread: str | None = Field(None, description="A conversation, or a document's thread.")
    everything: bool = False
    dry_run: bool = False
    as_of: int | None = Field(None, description="From the preview, so that no message that came since is erased.")


class LostReply(Quote):
    in_part: bool = Field(description="Whether only the sentences in `text` go.")


class ErasureView(BaseModel):
    message_count: int
    reply_count: int
    fact_count: int
    messages: list[Quote]
    replies: list[LostReply]
    profile: list[EntryView]
    facts: list[FactView]
    restored: list[FactView] = Field(description="Older facts that hold again.")
    as_of: int


@router.post("/forget")
async def forget(served: Serving, target: Target) -> ErasureView:
    """Erase what is named and all that came from it. With `dry_run`, only say what that is."""
    if not target.dry_run and (target.everything or target.thread):
        await served.turns.stop(target.thread, keep_drafts=False)  # or a turn would store its question afterwards
    gone = await asyncio.to_thread(served.memory.forget, served.user, **target.model_dump())
    return ErasureView(
        message_count=len(gone.messages),
        reply_count=len(gone.replies),
        fact_count=len(gone.facts),
        messages=list(map(Quote.of, gone.messages)),
        replies=[
            LostReply(**dict(Quote.of(reply)), in_part=reply.details.get("shortened", False)) for reply in gone.replies
        ],
        profile=list(map(EntryView.of, gone.profile)),
        facts=list(map(FactView.of, gone.facts)),
        restored=list(map(FactView.of, gone.restored)),
        as_of=gone.as_of,
    )
