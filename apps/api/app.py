"""The routes under /v1, with /mcp, /health and /metrics, put together."""

import asyncio
from functools import cache
from importlib.metadata import version

from fastapi import APIRouter, Depends, FastAPI, Response
from fastapi.exceptions import RequestValidationError
from fastapi.security import HTTPBearer
from prometheus_client import CONTENT_TYPE_LATEST
from starlette.exceptions import HTTPException

from threadkeep.apps.api import changing, chat, files, metrics, reading, users
from threadkeep.apps.api.access import Calling
from threadkeep.apps.api.errors import Error, explain
from threadkeep.apps.api.mcp import McpEndpoint
from threadkeep.apps.api.service import Serving
from threadkeep.apps.web.parameters import refuse_unknown_parameters
from threadkeep.apps.web.sizes import UPLOAD_BYTES, SizeLimit
from threadkeep.errors import StorageError, ThreadkeepError
from threadkeep.memory.keys import Keys

CHAT_BYTES, JSON_BYTES = 32_000_000, 16_000_000
_UPLOADS = {"learn": UPLOAD_BYTES["/api/documents"], "import": UPLOAD_BYTES["/api/imports"]}


@cache
def create_api() -> FastAPI:
    """It holds no state: the gate gives each request what it works with."""
    app = FastAPI(
        title="Threadkeep",
        summary="Long-term memory for many users.",
        version=version("threadkeep"),
        openapi_url="/v1/openapi.json",
        docs_url=None,  # both viewers load from a CDN
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
        exception_handlers=dict.fromkeys((ThreadkeepError, RequestValidationError, HTTPException, Exception), explain),
    )
    v1 = APIRouter(
        prefix="/v1",
        responses={"4XX": {"model": Error}, "5XX": {"model": Error}},
        # The bearer is for the description; the gate does the checking.
        dependencies=[Depends(HTTPBearer(auto_error=False)), Depends(refuse_unknown_parameters)],
    )
    for part in (chat, users, reading, changing, files):
        v1.include_router(part.router)
    app.include_router(v1)
    app.add_api_route("/health", _health, methods=["GET", "HEAD"], include_in_schema=False)
    app.add_api_route("/metrics", _metrics, include_in_schema=False)
    app.router.add_route("/mcp", McpEndpoint(), ["POST"], "mcp", False)  # type: ignore[arg-type]
    app.add_middleware(SizeLimit, most_bytes=_most_bytes)
    return app


def _most_bytes(path: str) -> int:
    return CHAT_BYTES if path == "/v1/chat/completions" else _UPLOADS.get(path.rpartition("/")[2], JSON_BYTES)


async def _health(service: Serving) -> dict[str, str]:
    try:
        await asyncio.to_thread(Keys(service.memory).exist)
    except StorageError:  # its text names the database, and this route takes no key
        raise HTTPException(503, "The database does not answer.") from None
    return {"status": "ok"}


def _metrics(caller: Calling) -> Response:
    if caller.key and caller.user:
        raise HTTPException(403, "The metrics are of all users, so they need a key that was made without --user.")
    return Response(metrics.report(), media_type=CONTENT_TYPE_LATEST)
