"""The one shape of an error. It is OpenAI's, so that their clients show its message."""

from http import HTTPStatus

from fastapi import Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException

from threadkeep.apps.web.parameters import shape_error
from threadkeep.errors import InputError, ModelError, RateLimited, ThreadkeepError

_CODES = {400: "bad_request", 413: "too_large"}  # Python's own name for 413 differs between its versions
_NO_ROUTE = "There is no such route and method. Chats go to POST /v1/chat/completions; /v1/openapi.json lists the rest."


class Cause(BaseModel):
    message: str = Field(description="The cause and the way out.")
    type: str
    code: str


class Error(BaseModel):
    error: Cause


def error_body(status: int, message: str) -> Error:
    kind = "invalid_request_error" if status < 500 else "server_error"
    code = _CODES.get(status) or (HTTPStatus(status).name.lower() if status in set(HTTPStatus) else "error")
    return Error(error=Cause(message=message.encode(errors="replace").decode(), type=kind, code=code))


def as_http(error: Exception) -> HTTPException:
    if isinstance(error, RequestValidationError):
        error = shape_error(error)
    if isinstance(error, HTTPException):
        return error
    if isinstance(error, RateLimited):
        return HTTPException(429, str(error), {"Retry-After": str(round(error.seconds))})
    if isinstance(error, ThreadkeepError):
        return HTTPException(
            400 if isinstance(error, InputError) else 502 if isinstance(error, ModelError) else 503, str(error)
        )
    return HTTPException(500, "The request failed unexpectedly. The server's log has the details.")


def error_response(error: Exception) -> JSONResponse:
    refusal = as_http(error)
    body = error_body(refusal.status_code, refusal.detail).model_dump()
    return JSONResponse(body, refusal.status_code, refusal.headers)


async def explain(_: Request, error: Exception) -> JSONResponse:
    if isinstance(error, HTTPException) and error.detail in ("Not Found", "Method Not Allowed"):  # the router's own
        error = HTTPException(error.status_code, _NO_ROUTE, error.headers)
    return error_response(error)
