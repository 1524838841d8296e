"""One chat request's way to the model's server and back. The reply's end is held back until it is on disk."""

import asyncio
import json
import logging

import aiohttp
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse, Response
from starlette.types import Receive, Scope, Send

from threadkeep.apps.api import metrics
from threadkeep.apps.api.errors import as_http, error_body, error_response
from threadkeep.apps.api.remembering import Prepared
from threadkeep.apps.api.replies import Reply, events_in, parsed
from threadkeep.apps.api.service import Service
from threadkeep.apps.api.upstream import Upstream, passed_headers
from threadkeep.errors import ThreadkeepError

log = logging.getLogger("threadkeep")

_STREAM_HEADERS = {"content-type": "text/event-stream; charset=utf-8", "x-accel-buffering": "no"}
_QUOTED_CHARS = 300


class Relay(Response):
    def __init__(self, service: Service, prepared: Prepared) -> None:
        super().__init__()
        self._service, self._prepared = service, prepared
        self._is_streaming = self._is_stored = False

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        answering, hang_up = asyncio.create_task(self._answer(scope, receive, send)), asyncio.ensure_future(receive())
        try:
            await asyncio.wait([answering, hang_up], return_when=asyncio.FIRST_COMPLETED)
        finally:
            hang_up.cancel()
            if answering.cancel():
                await self._keep_question("hung_up")
        if answering.done() and not answering.cancelled():
            answering.result()

    async def _answer(self, scope: Scope, receive: Receive, send: Send) -> None:
        response: Response | None = None
        try:
            async with self._service.upstream.asking("chat/completions", self._prepared.body) as answer:
                if answer.status != 200:
                    response = await passed_on(self._service.upstream, answer)
                elif answer.content_type == "text/event-stream":
                    await self._stream(answer, send)
                else:
                    response = await self._whole(answer)
        except (HTTPException, ThreadkeepError) as error:
            response = error_response(error)
            if self._is_streaming:
                await self._keep_question("failed")
                refusal = as_http(error)
                event = f"data: {error_body(refusal.status_code, refusal.detail).model_dump_json()}\n\n"
                await send({"type": "http.response.body", "body": event.encode()})
                return
        if response is not None:
            await self._keep_question("failed")
            await response(scope, receive, send)

    async def _whole(self, answer: aiohttp.ClientResponse) -> Response:
        body, reply = await answer.read(), Reply()
        reply.take(completion := parsed(body))
        if reply.has_failed or not completion:
            return await passed_on(self._service.upstream, answer)
        if stand_in := await self._store(reply, "answered"):
            choice = {"index": 0, "message": {"role": "assistant", "content": stand_in}, "finish_reason": "stop"}
            body = json.dumps(completion | {"choices": [choice]}).encode()
        return Response(body, headers=self._headers_of(answer), media_type="application/json")

    async def _stream(self, answer: aiohttp.ClientResponse, send: Send) -> None:
        headers = [
            (name.encode(), value.encode()) for name, value in (self._headers_of(answer) | _STREAM_HEADERS).items()
        ]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        self._is_streaming, reply, held = True, Reply(), list[bytes]()
        async for events in events_in(answer.content.iter_any()):
            passing: list[bytes] = []
            for event in events:
                reply.take_event(event)
                (held if reply.has_ended or reply.has_failed else passing).append(event)
            if passing:
                await send({"type": "http.response.body", "body": b"".join(passing), "more_body": True})
            if reply.is_done:
                break
        end = b"".join(held)
        if reply.has_failed:
            end = self._service.upstream.without_key(end)
            await self._keep_question("failed")
        elif reply.has_ended:
            await self._store(reply, "answered")
        else:
            raise HTTPException(502, f"{self._service.upstream.endpoint.label} broke off its reply. Try again.")
        await send({"type": "http.response.body", "body": end})

    async def _store(self, reply: Reply | None, outcome: str) -> str | None:
        """Once, whichever comes first of the reply, a failure and a hang-up."""
        if self._is_stored:
            return None
        self._is_stored = True
        stand_in = await self._service.store(self._prepared, reply)
        metrics.count_chat(outcome, self._prepared.opened is not None, reply.usage if reply else {})
        return stand_in

    async def _keep_question(self, outcome: str) -> None:
        try:
            await self._store(None, outcome)
        except ThreadkeepError as error:  # the client is told of the first failure
            log.warning("A question was not stored: %s", error)

    def _headers_of(self, answer: aiohttp.ClientResponse) -> dict[str, str]:
        opened = self._prepared.opened
        return passed_headers(answer) | {"x-threadkeep-stored": "true" if opened else "false"}


async def passed_on(upstream: Upstream, answer: aiohttp.ClientResponse) -> Response:
    """With its status. What is not JSON, such as a gateway's page, is given the shape of our errors."""
    body = await answer.read()
    if answer.status != 200 or "error" in parsed(body):
        body = upstream.without_key(body)
    if parsed(body) and answer.status // 100 != 3:
        return Response(body, answer.status, passed_headers(answer), "application/json")
    status, words = answer.status if answer.status >= 400 else 502, " ".join(body.decode(errors="replace").split())
    message = f"{upstream.endpoint.label} answered with the status {answer.status}: {words[:_QUOTED_CHARS]}"
    return JSONResponse(error_body(status, message).model_dump(), status, passed_headers(answer))
