"""Routes that take a turn, follow it and stop it."""

import asyncio
import json
from collections.abc import AsyncIterator
from uuid import uuid4

from fastapi import APIRouter, HTTPException
from fastapi.responses import StreamingResponse
from pydantic import Field

from threadkeep import limits
from threadkeep.apps.web.markdown import to_html
from threadkeep.apps.web.served import Serving
from threadkeep.apps.web.turns import RunningTurn
from threadkeep.apps.web.views import Body
from threadkeep.errors import InputError
from threadkeep.memory.inputs import checked_name, checked_text

router = APIRouter(tags=["chat"])

_NOT_CONVERSATIONS = "document:", "threadkeep:"


class Question(Body):
    text: str
    thread: str | None = Field(None, description="Leave it out to begin a new thread.")


class Running(Body):
    thread: str


class JsonLines(StreamingResponse):
    media_type = "application/x-ndjson"


@router.post("/chat", response_class=JsonLines, status_code=200)
async def take_turn(served: Serving, question: Question) -> JsonLines:
    """One turn, as a JSON object a line. Each has a `type`.

    First comes `begun` with the `thread`, then any number of `draft` with the `html` so far. The last is `reply`
    with its `id` and `text`, `failed` with a `detail`, or `stopped`. The turn goes on if the client hangs up.
    """
    text = checked_text(question.text, "The message", limits.MESSAGE_CHARS)
    thread = str(uuid4()) if question.thread is None else checked_name(question.thread, "thread")
    if thread.startswith(_NOT_CONVERSATIONS):
        raise InputError("That thread holds a document, notes or settings, not a conversation. Begin a new thread.")
    return _streamed(served.turns.begin(thread, text))


@router.post("/chat/follow", response_class=JsonLines, status_code=200)
async def follow_turn(served: Serving, running: Running) -> JsonLines:
    """The same stream, for a turn that is already running."""
    if (turn := served.turns.running.get(running.thread)) is None:
        raise HTTPException(404, "That thread has no running turn.")
    return _streamed(turn)


@router.post("/chat/stop", status_code=204)
async def stop_turn(served: Serving, running: Running) -> None:
    """Stop the thread's running turn. Its question is kept, unanswered."""
    await served.turns.stop(running.thread)


def _streamed(turn: RunningTurn) -> JsonLines:
    return JsonLines(json.dumps(event) + "\n" async for event in _events(turn))


async def _events(turn: RunningTurn) -> AsyncIterator[dict[str, str | None]]:
    yield {"type": "begun", "thread": turn.thread}
    async for draft in turn.drafts():
        yield {"type": "draft", "html": await asyncio.to_thread(to_html, draft)}
    if turn.reply is not None:
        yield {"type": "reply", "id": turn.reply.id, "text": turn.reply.text}
    else:
        yield {"type": "failed", "detail": turn.problem} if turn.problem else {"type": "stopped"}
