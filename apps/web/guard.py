"""Keeps other sites and other machines out, and tells the browser to run and load nothing but our own files."""

import secrets
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types markdown"
)
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "Cache-Control": "no-store",  # what was forgotten must not stay in the browser's cache
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "X-DNS-Prefetch-Control": "off",  # or a link in a reply would be looked up unclicked
}


class Guard:
    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app, self._token = app, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        refusal = self._refusal(scope["path"], Headers(scope=scope)) if scope["type"] == "http" else None
        await (refusal or self._app)(scope, receive, send_with_headers)

    def _refusal(self, path: str, headers: Headers) -> JSONResponse | None:
        host, origin = headers.get("host", "").lower(), headers.get("origin")
        # A site can point its own name at 127.0.0.1. With a token any name will do: that site does not have it.
        if not (self._token or _is_loopback(host)):
            return JSONResponse({"detail": "Open this page as localhost or 127.0.0.1, or serve it with a token."}, 403)
        is_the_page = path == "/" or path.startswith("/static/")  # which holds nothing of the user's
        foreign_origin = origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}")
        foreign_embed = headers.get("sec-fetch-site", "none") not in ("none", "same-origin")  # these send no Origin
        if foreign_origin or (foreign_embed and not is_the_page):
            return JSONResponse({"detail": "Requests from other sites are refused."}, 403)
        if self._token and not is_the_page and not _bears(headers, self._token):
            detail = "This server needs its token, as the header Authorization: Bearer TOKEN."
            return JSONResponse({"detail": detail}, 401, {"WWW-Authenticate": "Bearer"})
        return None


def _is_loopback(host: str) -> bool:
    try:
        name = urlsplit(f"//{host}").hostname or ""
        return name == "localhost" or ip_address(name).is_loopback
    except ValueError:
        return False


def _bears(headers: Headers, token: str) -> bool:
    scheme, _, given = headers.get("authorization", "").partition(" ")
    return scheme.lower() == "bearer" and secrets.compare_digest(given.encode(), token.encode())
