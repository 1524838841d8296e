"""The keys that a server takes. No process caches them, so revoking one acts at once on every worker."""

import hashlib
import secrets

from threadkeep.errors import InputError
from threadkeep.memory.api import Memory
from threadkeep.memory.archive.inputs import now
from threadkeep.memory.serving import checked_user
from threadkeep.storage import keys
from threadkeep.storage.keys import Key

PREFIX = "tk_"
_ID_CHARS = len(PREFIX) + 10  # anything longer may be a secret, which must not reach the database
USER_PER_MINUTE, ANY_USER_PER_MINUTE = 600, 60_000


class Keys:
    def __init__(self, memory: Memory) -> None:
        self._database = memory._archive.database

    def add(self, user: str | None, per_minute: int | None = None) -> str:
        """Returns the secret, which begins with the key's ID and cannot be had again."""
        name = None if user is None else checked_user(user)
        rate = per_minute or (USER_PER_MINUTE if name else ANY_USER_PER_MINUTE)
        key = Key(PREFIX + secrets.token_hex(5), name, rate, now())
        secret = f"{key.id}_{secrets.token_hex(24)}"
        with self._database.write() as session:
            keys.insert(session, key, _digest(secret))
        return secret

    def find(self, secret: str) -> Key | None:
        with self._database.read() as session:
            return keys.find(session, _digest(secret))

    def listed(self) -> list[Key]:
        with self._database.read() as session:
            return keys.listed(session)

    def exist(self) -> bool:
        with self._database.read() as session:
            return keys.exist(session)

    def revoke(self, id_or_secret: str) -> None:
        given = id_or_secret.strip().encode(errors="replace").decode()
        with self._database.write() as session:
            if not keys.delete(session, given if len(given) <= _ID_CHARS else "", _digest(given)):
                raise InputError("There is no such key. `threadkeep keys list` shows their IDs.")


def _digest(secret: str) -> str:
    """A secret is 192 random bits, so it needs neither a salt nor a slow hash."""
    return hashlib.sha256(secret.encode()).hexdigest()
