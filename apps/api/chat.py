"""The routes of OpenAI's protocol."""

import time
from typing import Any

from fastapi import APIRouter, Request, Response
from starlette.requests import ClientDisconnect

from threadkeep.apps.api import metrics
from threadkeep.apps.api.access import USER_HEADER, Calling
from threadkeep.apps.api.front_ends import STORE_HEADER, THREAD_HEADER
from threadkeep.apps.api.relay import Relay, passed_on
from threadkeep.apps.api.service import Serving
from threadkeep.errors import InputError

_OBJECT = {"type": "object", "additionalProperties": True}
_MESSAGE = _OBJECT | {"required": ["role"], "properties": {"role": {"type": "string"}}}
_FIELDS = {
    "messages": {"type": "array", "minItems": 1, "items": _MESSAGE},
    "model": {"type": "string"},
    "user": {"type": ["string", "integer", "null"]},
}
_REQUEST = _OBJECT | {"required": ["messages"], "properties": _FIELDS}
_HEADERS = {
    USER_HEADER: "Whose memory to use. It goes before `user`.",
    THREAD_HEADER: "Without it, the thread is found from the history.",
    STORE_HEADER: "`false` recalls, but stores nothing.",
}
# Described by hand, because the body is passed on and never read into a model.
_DESCRIPTION: dict[str, Any] = {
    "requestBody": {"required": True, "content": {"application/json": {"schema": _REQUEST}}},
    "parameters": [
        {"name": name, "in": "header", "description": meaning, "schema": {"type": "string"}}
        for name, meaning in _HEADERS.items()
    ],
}
_WHOLE = {"application/json": {"schema": _OBJECT}}
_STREAMED = {"text/event-stream": {"schema": {"type": "string"}}}
_ERRORS: dict[int | str, dict[str, Any]] = {
    status: {"description": "An error of ours, or that of the model's server as it came.", "content": _WHOLE}
    for status in ("4XX", "5XX")
}

router = APIRouter(tags=["chat"], responses=_ERRORS)


@router.post("/chat/completions", openapi_extra=_DESCRIPTION, responses={200: {"content": _WHOLE | _STREAMED}})
async def chat_completions(request: Request, service: Serving, caller: Calling) -> Response:
    """OpenAI's chat request, passed to the model's server with the user's memory in it. The turn is stored."""
    try:
        body = await request.body()
    except ClientDisconnect:
        raise InputError("The request was cut off. Send it again.") from None
    began = time.monotonic()
    prepared = await service.prepare(body, request.headers, caller)
    metrics.RECALL_SECONDS.observe(time.monotonic() - began)
    return Relay(service, prepared)


@router.get("/models", responses={200: {"content": _WHOLE}})
async def models(service: Serving) -> Response:
    """The models of the model's server."""
    async with service.upstream.asking("models") as answer:
        return await passed_on(service.upstream, answer)
