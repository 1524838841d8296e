"""The page's routes and files, put together."""

from functools import cache
from importlib.metadata import version
from pathlib import Path

from fastapi import APIRouter, Depends, FastAPI, HTTPException, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.security import HTTPBearer

from threadkeep.apps.web import chat, facts, files, forgetting, preferences, profile, search, threads, why
from threadkeep.apps.web.parameters import refuse_unknown_parameters, shape_error
from threadkeep.apps.web.problems import for_the_page
from threadkeep.apps.web.sizes import SizeLimit
from threadkeep.apps.web.views import Problem
from threadkeep.errors import InputError, ThreadkeepError

_STATIC = {path.name: path for path in Path(__file__).with_name("static").iterdir()}
# Not left to `mimetypes`: on Windows it may call a script plain text, which a browser refuses to run.
_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}


@cache
def create_app(needs_key: bool) -> FastAPI:
    app = FastAPI(
        title="Threadkeep",
        summary="One user's conversations, facts and documents.",
        version=version("threadkeep"),
        openapi_url="/api/openapi.json",
        docs_url=None,  # both viewers load from a CDN
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
        exception_handlers={ThreadkeepError: _explain, RequestValidationError: _explain_shape},
    )
    api = APIRouter(
        prefix="/api",
        responses={"4XX": {"model": Problem}, 503: {"model": Problem}},
        # The bearer is for the description; the guard does the checking.
        dependencies=[Depends(refuse_unknown_parameters), *[Depends(HTTPBearer(auto_error=False))] * needs_key],
    )
    for part in (threads, chat, why, search, profile, facts, preferences, forgetting, files):
        api.include_router(part.router)
    app.include_router(api)
    app.add_api_route("/", _index, methods=["GET", "HEAD"], include_in_schema=False)
    app.add_api_route("/static/{name}", _static, include_in_schema=False)
    app.add_middleware(SizeLimit)
    return app


async def _index() -> FileResponse:
    return await _static("index.html")


async def _static(name: str) -> FileResponse:
    if (path := _STATIC.get(name)) is None or path.suffix not in _MEDIA_TYPES:
        raise HTTPException(404)
    return FileResponse(path, media_type=_MEDIA_TYPES[path.suffix])


async def _explain(_: Request, error: ThreadkeepError) -> JSONResponse:
    return JSONResponse({"detail": for_the_page(error)}, 400 if isinstance(error, InputError) else 503)


async def _explain_shape(request: Request, error: RequestValidationError) -> JSONResponse:
    return await _explain(request, shape_error(error))
