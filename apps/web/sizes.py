"""The limits on a request's body. docs/page.md states each of them."""

from collections.abc import Callable

from fastapi import HTTPException
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from threadkeep.formats.limits import DOCUMENT_BYTES

JSON_BYTES = 2_000_000  # room for the longest message with every character escaped
UPLOAD_BYTES = {"/api/documents": DOCUMENT_BYTES, "/api/imports": 2_000_000_000}


def for_the_page(path: str) -> int:
    return UPLOAD_BYTES.get(path, JSON_BYTES)


class SizeLimit:
    """Counts the bytes as they arrive, because a chunked body declares no length."""

    def __init__(self, app: ASGIApp, most_bytes: Callable[[str], int] = for_the_page) -> None:
        self._app, self._most_bytes = app, most_bytes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        most, received = self._most_bytes(scope["path"]), 0

        def check(size: int) -> None:
            if size > most:
                raise HTTPException(413, f"The request is over {most / 10**6:,g} MB. Send less at a time.")

        async def receive_counting() -> Message:
            nonlocal received
            check(int(Headers(scope=scope).get("content-length", 0)))
            message = await receive()
            check(received := received + len(message.get("body", b"")))
            return message

        await self._app(scope, receive_counting, send)
