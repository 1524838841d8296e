"""The whole server as one ASGI app. Every request is admitted here, and then goes to the page or to the API."""

import asyncio
import time
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from typing import Any

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.routing import Router
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from threadkeep.apps.api import metrics
from threadkeep.apps.api.access import USER_HEADER, Access, Rates, header
from threadkeep.apps.api.app import create_api
from threadkeep.apps.api.errors import as_http, error_response
from threadkeep.apps.api.pages import Pages
from threadkeep.apps.api.service import Service
from threadkeep.apps.web import guard
from threadkeep.apps.web.app import create_app
from threadkeep.apps.web.problems import for_the_page
from threadkeep.errors import StorageError, ThreadkeepError
from threadkeep.memory.api import Memory
from threadkeep.memory.keys import Keys

GRACE_SECONDS = 60  # for running turns, after SIGTERM
_OF_THE_API = "v1", "mcp", "health", "metrics"
_KEYLESS = "/health", "/v1/openapi.json"
_HUNG_UP = 499  # as nginx counts it


class Gate:
    def __init__(
        self, memory: Memory, user: str, options: dict[str, Any], token: str | None = None, is_local: bool = True
    ) -> None:
        """`options` are for `build_graph`. `is_local` says that only this machine can connect."""
        self._service = Service(memory, options)
        self.pages = Pages(memory, self._service.memory, user, options)
        self._access, self._rates = Access(Keys(memory), user, token, is_local), Rates()
        self._page, self._api = create_app(self._access.is_locked()), create_api()
        self._threads = ThreadPoolExecutor(2, "keys")  # their own, so that a refusal waits for no turn

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await Router(lifespan=self._lifespan)(scope, receive, send)
            return
        began, status = time.monotonic(), _HUNG_UP
        scope["state"] = {"service": self._service, "pages": self.pages}

        async def send_with_headers(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                MutableHeaders(scope=message).update(guard.HEADERS)
            await send(message)

        app = await self._app_for(scope)
        try:
            await app(scope, receive, send_with_headers)
        finally:
            route = getattr(scope.get("route"), "name", "none")
            metrics.count_request(f"page:{route}" if app is self._page else route, status, time.monotonic() - began)

    @asynccontextmanager
    async def _lifespan(self, _: object) -> AsyncIterator[None]:
        self._service.memory.resume_jobs()
        yield
        await self.pages.finish_turns(GRACE_SECONDS)
        await self._service.close()

    async def _app_for(self, scope: Scope) -> ASGIApp:
        """It may be a refusal."""
        if is_api := scope["path"].removeprefix("/").partition("/")[0] in _OF_THE_API:
            scope["path"] = scope["raw_path"].decode("latin-1")  # so that %2F in a user's ID does not split it
        try:
            await self._admit(scope, is_api)
        except (HTTPException, ThreadkeepError) as error:
            if is_api and isinstance(error, StorageError):  # its text names the database, and this caller is unknown
                return error_response(HTTPException(503, "The database does not answer. Try again."))
            refusal = as_http(error)
            detail = for_the_page(error) if isinstance(error, ThreadkeepError) else refusal.detail
            return (
                error_response(error)
                if is_api
                else JSONResponse({"detail": detail}, refusal.status_code, refusal.headers)
            )
        return self._api if is_api else self._page

    async def _admit(self, scope: Scope, is_api: bool) -> None:
        path, headers, loop = scope["path"], Headers(scope=scope), asyncio.get_running_loop()
        guard.refuse_other_sites(path, headers)
        if path in _KEYLESS:
            return
        if guard.is_the_page(path):
            await loop.run_in_executor(self._threads, self._access.refuse_foreign_host, headers)
            return
        caller = await loop.run_in_executor(self._threads, self._access.caller, headers)
        if caller.key:
            self._rates.count(caller.key)
        served = None if is_api else self.pages.opened_by(caller, header(headers, USER_HEADER))
        scope["state"] |= {"caller": caller, "served": served}
