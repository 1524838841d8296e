"""Routes that take a turn, follow it and stop it."""

import asyncio
import json
from collections.abc import AsyncIterator
from uuid import uuid4

from fastapi import APIRouter, HTTPException
from fastapi.responses import StreamingResponse
from pydantic import Field

from threadkeep import limits
from threadkeep.apps.web.rendering import to_html
from threadkeep.apps.web.served import Served, Serving, checked_conversation
from threadkeep.apps.web.turns import RunningTurn
from threadkeep.apps.web.views import Body
from threadkeep.errors import InputError
from threadkeep.memory.archive.inputs import checked_text, new_id
from threadkeep.records import Message

router = APIRouter(tags=["chat"])

_MOST_STEPS = 200  # calls and results between a question and its reply


class Question(Body):
    text: str | None = Field(None, description="With `again`, leave it out for the same words.")
    thread: str | None = Field(None, description="Leave it out to begin a new thread.")
    again: str | None = Field(
        None,
        description="The ID of a question in that thread, or of its reply, to ask it again or with `text` edit it.",
    )


class Running(Body):
    thread: str


class JsonLines(StreamingResponse):
    media_type = "application/x-ndjson"


@router.post("/chat", response_class=JsonLines, status_code=200)
async def take_turn(served: Serving, question: Question) -> JsonLines:
    """One turn, as a JSON object a line. Each has a `type`.

    First comes `begun` with the `thread` and the `question`'s ID, then any number of `draft` with the `html` so far.
    The last is `reply` with its `id` and `text`, `failed` with a `detail`, or `stopped`. The turn goes on if the
    client hangs up.
    """
    thread = str(uuid4()) if question.thread is None else checked_conversation(question.thread)
    question_id, text = new_id(), question.text or ""
    if question.again is not None:
        asked = await asyncio.to_thread(_question_of, served, thread, question.again)
        question_id, text = asked.id, asked.text if question.text is None else text
    return _streamed(served.turns.begin(thread, question_id, checked_text(text, "The message", limits.MESSAGE_CHARS)))


@router.post("/chat/follow", response_class=JsonLines, status_code=200)
async def follow_turn(served: Serving, running: Running) -> JsonLines:
    """The same stream, for a turn that is already running."""
    if (turn := served.turns.running.get(running.thread)) is None:
        raise HTTPException(404, "That thread has no running turn.")
    return _streamed(turn)


@router.post("/chat/stop", status_code=204)
async def stop_turn(served: Serving, running: Running) -> None:
    """Stop the thread's running turn. Its question is kept, and so is what had arrived of the reply."""
    await served.turns.stop(running.thread)


def _question_of(served: Served, thread: str, message_id: str) -> Message:
    for message in served.messages([message_id]):
        if message.thread == thread and not message.aside:
            branch = [*served.browser.leading_to(message, _MOST_STEPS), message]
            if asked := next((each for each in reversed(branch) if each.role == "user"), None):
                return asked
    raise InputError("This thread has no such question. It may have been forgotten or replaced, so reload the page.")


def _streamed(turn: RunningTurn) -> JsonLines:
    return JsonLines(json.dumps(event) + "\n" async for event in _events(turn))


async def _events(turn: RunningTurn) -> AsyncIterator[dict[str, str | None]]:
    yield {"type": "begun", "thread": turn.thread, "question": turn.question}
    async for draft in turn.drafts():
        yield {"type": "draft", "html": await asyncio.to_thread(to_html, draft)}
    if turn.reply is not None:
        yield {"type": "reply", "id": turn.reply.id, "text": turn.reply.text}
    else:
        yield {"type": "failed", "detail": turn.problem} if turn.problem else {"type": "stopped"}
