"""Routes that list what is kept, read it, and choose a thread's title and branch."""

from pathlib import PureWindowsPath
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query
from pydantic import BaseModel, Field

from threadkeep import limits
from threadkeep.apps.web.served import Serving, checked_conversation
from threadkeep.apps.web.views import Body, MessageView, message_view
from threadkeep.errors import InputError
from threadkeep.language.catalog import languages
from threadkeep.memory import browsing
from threadkeep.memory.archive import versions
from threadkeep.memory.archive.inputs import checked_name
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
    unread: int = Field(description="How many messages the profile's model has yet to read.")
    by_meaning: dict[str, bool] = Field(description="For each language, whether search finds by meaning in it.")


class PageView(BaseModel):
    messages: list[MessageView]
    earlier: bool = Field(description="Whether the thread has messages before these.")
    later: bool
    set_aside: str | None = Field(description="The latest version that once followed the thread's last message.")


class Title(Body):
    thread: str
    title: str = Field(max_length=80, description="If it is empty, the thread is called by its first words.")


class Version(Body):
    thread: str
    id: str


@router.get("/overview")
def overview(served: Serving) -> Overview:
    """The user, the model, the conversations (the latest first) and the documents."""
    sources = served.browser.documents()
    learned = [DocumentView(thread=key, name=PureWindowsPath(path).name, source=path) for key, path in sources.items()]
    running = {thread: turn.text for thread, turn in served.turns.running.items()}
    return Overview(
        user=served.user,
        model=served.turns.model,
        threads=served.memory.threads(served.user),
        documents=learned,
        running=running,
        unread=served.browser.unread() if served.turns.model else 0,
        by_meaning={code: served.browser.searches_by_meaning(code) for code in languages()},
    )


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
    shown = [message_view(message, versions=page.versions.get(message.id)) for message in page.messages]
    beyond = page.versions.get(versions.END)
    return PageView(
        messages=shown, earlier=page.earlier, later=page.later, set_aside=beyond.ids[-1] if beyond else None
    )


@router.get("/message")
def read_message(served: Serving, id: str) -> MessageView:
    """One message, however long."""
    if not (found := served.messages([id])):
        raise HTTPException(404, "There is no such message. It may have been forgotten.")
    return message_view(found[0], limits.STORED_TEXT_CHARS)


@router.put("/title", status_code=204)
def rename_thread(served: Serving, given: Title) -> None:
    """Give a conversation a title."""
    title = checked_name(given.title.strip(), "The title") if given.title.strip() else None
    served.browser.rename(checked_conversation(given.thread), title)


@router.put("/version")
def choose_version(served: Serving, version: Version) -> Version:
    """Make one of a message's `versions` current, with what followed it. The answer has the ID that it has now."""
    thread = checked_conversation(version.thread)
    if thread in served.turns.running:
        raise InputError("A reply is being written in this thread. Wait for it, or stop it.")
    if (chosen := served.browser.choose_version(thread, checked_name(version.id, "id"))) is None:
        raise HTTPException(404, "There is no such version. It may have been forgotten.")
    return Version(thread=thread, id=chosen)
