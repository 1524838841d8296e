"""The model's server. Its address and its key come from our settings alone, and no header of a request reaches it."""

import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cached_property
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp
import certifi
from fastapi import HTTPException

from threadkeep.models.chat.endpoints import Endpoint, ProviderModel

_CONNECT_SECONDS = 30
_SILENT_SECONDS = 600  # a reply that is not streamed is silent until it is whole
_IDLE_SECONDS = 4  # many servers close a connection after 5
_PASSED_HEADERS = "retry-after", "x-ratelimit-", "x-request-id", "x-should-retry"


class Upstream:
    def __init__(self, endpoint: Endpoint | ProviderModel | None) -> None:
        self._endpoint = endpoint
        self._session: aiohttp.ClientSession | None = None

    @property
    def endpoint(self) -> Endpoint:
        if not isinstance(self._endpoint, Endpoint):
            raise HTTPException(
                503,
                "This server has no model that speaks OpenAI's protocol. Start it with --model NAME@URL or "
                "ollama:NAME, or set GROQ_API_KEY.",
                {"x-should-retry": "false"},
            )
        return self._endpoint

    @asynccontextmanager
    async def asking(self, path: str, body: bytes | None = None) -> AsyncIterator[aiohttp.ClientResponse]:
        """To leave before the answer has ended closes the connection, which tells the server to stop."""
        endpoint = self.endpoint
        url = f"{endpoint.url.rstrip('/')}{'/openai/v1' * endpoint.is_groq}/{path}"
        headers = {"Content-Type": "application/json"} if body else {}
        if endpoint.key and not urlsplit(url).username:
            headers["Authorization"] = f"Bearer {endpoint.key}"
        try:
            async with self._client().request(
                "POST" if body else "GET", url, data=body, headers=headers, allow_redirects=False, proxy=self._proxy
            ) as response:
                yield response
        except TimeoutError:  # these errors' own texts may hold the address, with its password
            raise HTTPException(504, f"{endpoint.label} did not answer in time. Try again.") from None
        except aiohttp.ClientError:
            raise HTTPException(502, f"{endpoint.label} cannot be reached, or broke off. Try again.") from None

    def without_key(self, error: bytes) -> bytes:
        """Some servers quote the key that they refuse."""
        return error.replace(key.encode(), b"[key]") if (key := self.endpoint.key) else error

    async def close(self) -> None:
        if self._session:
            await self._session.close()

    @cached_property
    def _proxy(self) -> str | None:
        """Looked up once: aiohttp would do it in a thread for every request."""
        address = urlsplit(self.endpoint.url)
        return None if proxy_bypass(address.hostname or "") else getproxies().get(address.scheme)

    def _client(self) -> aiohttp.ClientSession:
        if self._session is None:
            trusted = _certificates() if self.endpoint.url.lower().startswith("https") else True
            self._session = aiohttp.ClientSession(
                connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=_IDLE_SECONDS, ssl=trusted),
                timeout=aiohttp.ClientTimeout(sock_connect=_CONNECT_SECONDS, sock_read=_SILENT_SECONDS),
                cookie_jar=aiohttp.DummyCookieJar(),  # one user's cookie must not go with another's request
            )
        return self._session


def _certificates() -> ssl.SSLContext:
    trusted = ssl.create_default_context()
    trusted.load_verify_locations(certifi.where())  # Python may come without the system's certificates
    return trusted


def passed_headers(response: aiohttp.ClientResponse) -> dict[str, str]:
    named = ((name.lower(), value) for name, value in response.headers.items())
    return {name: value for name, value in named if name.startswith(_PASSED_HEADERS) and value.isascii()}
