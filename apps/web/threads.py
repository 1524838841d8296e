"""Routes that list what is kept and read it."""

from pathlib import PureWindowsPath
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query
from pydantic import BaseModel, Field

from threadkeep import limits
from threadkeep.apps.web.served import Serving
from threadkeep.apps.web.views import MessageView, message_view
from threadkeep.memory import browsing
from threadkeep.memory.inputs import checked_name
from threadkeep.records import Thread

router = APIRouter(tags=["threads"])


class DocumentView(BaseModel):
    thread: str = Field(description="The thread of its passages.")
    name: str
    source: str


class Overview(BaseModel):
    user: str
    model: str | None
    threads: list[Thread]
    documents: list[DocumentView]
    running: dict[str, str] = Field(description="The question of each thread whose turn has not ended.")


class PageView(BaseModel):
    messages: list[MessageView]
    earlier: bool = Field(description="Whether the thread has messages before these.")
    later: bool


@router.get("/overview")
def overview(served: Serving) -> Overview:
    """The user, the model, the conversations (the latest first) and the documents."""
    sources = served.browser.documents()
    learned = [DocumentView(thread=key, name=PureWindowsPath(path).name, source=path) for key, path in sources.items()]
    running = {thread: turn.text for thread, turn in served.turns.running.items()}
    threads = served.memory.threads(served.user)
    return Overview(user=served.user, model=served.turns.model, threads=threads, documents=learned, running=running)


@router.get("/messages")
def read_thread(
    served: Serving,
    thread: str,
    side: browsing.Side = "before",
    mark: str | None = None,
    limit: Annotated[int, Query(ge=1, le=200)] = 60,
) -> PageView:
    """The messages on one `side` of the message `mark`. With no mark: the last ones, or with `after` the first."""
    thread, mark = checked_name(thread, "thread"), None if mark is None else checked_name(mark, "mark")
    if (page := served.browser.page(thread, side, mark, limit)) is None:
        raise HTTPException(404, f"There is no such {'message' if mark else 'thread'}. It may have been forgotten.")
    return PageView(messages=list(map(message_view, page.messages)), earlier=page.earlier, later=page.later)


@router.get("/message")
def read_message(served: Serving, id: str) -> MessageView:
    """One message, however long."""
    if not (found := served.messages([id])):
        raise HTTPException(404, "There is no such message. It may have been forgotten.")
    return message_view(found[0], limits.STORED_TEXT_CHARS)
