"""Who is calling, and for whom they may act."""

import math
import secrets
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated
from urllib.parse import unquote

from fastapi import Depends, HTTPException, Path, Request
from starlette.datastructures import Headers

from threadkeep import limits
from threadkeep.apps.web.guard import names_loopback
from threadkeep.errors import InputError
from threadkeep.memory.keys import PREFIX, Keys
from threadkeep.memory.serving import checked_user
from threadkeep.storage.keys import Key

USER_HEADER = "X-Threadkeep-User"


@dataclass(frozen=True)
class Caller:
    user: str | None  # None acts for any
    key: Key | None = None  # with none, it is the user of a one-user server

    def acting_for(self, named: str | None) -> str:
        if named is None and self.user is None:
            raise InputError(f'This key acts for any user, so name one: in {USER_HEADER} or, in a chat, in "user".')
        if named is None or named == self.user:
            return str(self.user)
        if self.user is None:
            return checked_user(named)
        if self.key:
            raise HTTPException(403, "This key acts for another user.")
        raise HTTPException(403, "Without a key, this server is one user's. For more, run `threadkeep keys add`.")


@dataclass(frozen=True)
class Access:
    keys: Keys
    user: str  # the one of `--user`
    token: str | None
    is_local: bool  # it listens on loopback alone

    def is_locked(self) -> bool:
        return bool(self.token) or not self.is_local or self.keys.exist()

    def refuse_foreign_host(self, headers: Headers) -> None:
        if not names_loopback(headers) and not self.is_locked():
            raise HTTPException(403, "Open this page as localhost or 127.0.0.1, or serve it with a token.")

    def caller(self, headers: Headers) -> Caller:
        scheme, _, secret = headers.get("authorization", "").partition(" ")
        secret = secret.strip() if scheme.lower() == "bearer" else ""
        if self.token and secrets.compare_digest(secret.encode(), self.token.encode()):
            return Caller(self.user)
        # OpenAI's clients send some key even where none is needed, but one of ours that is unknown was revoked.
        if secret.startswith(PREFIX):
            if key := self.keys.find(secret):
                return Caller(key.user, key)
        elif not self.is_locked():
            self.refuse_foreign_host(headers)
            return Caller(self.user)
        needed = "its token, as the header Authorization: Bearer TOKEN"
        needed = needed if self.token else "a valid key, as the header Authorization: Bearer KEY"
        raise HTTPException(401, f"This server needs {needed}.", {"WWW-Authenticate": "Bearer"})


class Rates:
    """Each key has a minute's requests in hand, which come back evenly. Each worker counts for itself."""

    def __init__(self) -> None:
        self._in_hand: dict[str, tuple[float, float]] = {}

    def count(self, key: Key) -> None:
        now, each_second = time.monotonic(), key.per_minute / 60
        left, then = self._in_hand.get(key.id, (key.per_minute, now))
        left = min(key.per_minute, left + (now - then) * each_second)
        if left < 1:
            wait = math.ceil((1 - left) / each_second)
            message = f"This key may make {key.per_minute:,} requests a minute. Try again in {wait} s."
            raise HTTPException(429, message, {"Retry-After": str(wait)})
        self._in_hand[key.id] = left - 1, now


def header(headers: Headers, name: str) -> str | None:
    """Most clients send UTF-8, but JavaScript's send Latin-1."""
    if (value := headers.get(name)) is not None:
        with suppress(UnicodeError):
            return value.encode("latin-1").decode()
    return value


async def _caller(request: Request) -> Caller:
    caller: Caller = request.state.caller
    return caller


Calling = Annotated[Caller, Depends(_caller)]


async def _user_in_path(caller: Calling, user: Annotated[str, Path(description="Percent-encoded.")]) -> str:
    try:
        return caller.acting_for(unquote(user, errors="strict"))
    except UnicodeError:
        raise InputError(f"The user's ID must be UTF-8 of at most {limits.NAME_CHARS} characters.") from None


User = Annotated[str, Depends(_user_in_path)]
