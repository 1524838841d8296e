"""What callers hand us, checked before anything is stored."""

import json
import secrets
from collections.abc import Iterable
from datetime import date, datetime, time
from typing import Any
from uuid import UUID

from threadkeep import limits
from threadkeep.errors import InputError

OWN_USER = "thread:"  # before the name of a thread that is its own user, so that it never meets a real user's ID


def new_id() -> str:
    return secrets.token_hex(8)


def now() -> datetime:
    return datetime.now().astimezone()


def checked_name(value: object, what: str) -> str:
    name = str(value) if isinstance(value, str | int | UUID) and not isinstance(value, bool) else ""
    if not name.strip() or "\0" in name:
        raise InputError(f"{what} must be text that is not empty, not {value!r:.60}.")
    return checked_text(name, what, limits.NAME_CHARS)


def checked_shared(given: Iterable[str]) -> tuple[str, ...]:
    if isinstance(given, str) or not isinstance(given, Iterable):
        raise InputError('shared must be a list of users\' IDs, such as ["shop"].')
    return tuple(dict.fromkeys(checked_name(name, "Each of shared") for name in given))


def checked_text(text: object, what: str, most: int) -> str:
    if not isinstance(text, str):
        raise InputError(f"{what} must be text, not {type(text).__name__}.")
    if len(text) > most:
        raise InputError(f"{what} has {len(text):,} characters; the limit is {most:,}. Send less.")
    if not text.strip():
        raise InputError(f"{what} is empty. Type something.")
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise InputError(f"{what} is not valid Unicode at character {error.start + 1}. Check its encoding.") from None
    return text


def checked_time(value: object, what: str, day_ends: bool = False) -> datetime:
    """A time without a zone is local time. A bare date is its first moment, or with `day_ends` its last."""
    try:
        if isinstance(value, str):
            text = value.strip()
            value = date.fromisoformat(text) if len(text) <= len("2026-03-01") else datetime.fromisoformat(text)
        if isinstance(value, date) and not isinstance(value, datetime):
            value = datetime.combine(value, time.max if day_ends else time.min)
        if isinstance(value, datetime) and 1 < value.year < 9999:
            return value if value.utcoffset() is not None else value.astimezone()
    except (ValueError, OverflowError, OSError):
        pass
    raise InputError(f'{what} must be a date or time such as "2026-03-01T10:00:00", not {value!r:.60}.')


def checked_json(value: Any, what: str, most: int = limits.STORED_TEXT_CHARS) -> str:
    level = [value]
    for _ in range(limits.VALUE_DEPTH + 1):
        nested = {id(item): item for item in level if isinstance(item, dict | list | tuple)}.values()
        level = [child for item in nested for child in (item.values() if isinstance(item, dict) else item)]
    if level:
        raise InputError(f"{what} is nested more than {limits.VALUE_DEPTH} levels deep. Flatten it.")
    try:
        text = json.dumps(value, ensure_ascii=False, allow_nan=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"{what} must be JSON: {error}.") from None
    return checked_text(text, what, most)
