"""Settings come from arguments, then the environment, then `.env` in the working folder."""

import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from dotenv import dotenv_values
from platformdirs import user_data_path

from threadkeep import limits
from threadkeep.errors import InputError

DEFAULT_MODEL = "openai/gpt-oss-20b"
DEFAULT_EMBEDDER = "Xenova/all-MiniLM-L6-v2"
DEFAULT_WINDOW = 6
DEFAULT_PROMPT_TOKENS = 4_000
DEFAULT_REPLY_TOKENS = 4_096  # reasoning counts against it
DEFAULT_KEEP_CHECKPOINTS = 20
_RANGES = {
    "window": (1, limits.WINDOW_MESSAGES),
    "keep_checkpoints": (0, 10**9),
    "prompt_tokens": (300, 2_000_000),
    "reply_tokens": (16, 2_000_000),
    "max_steps": (1, 1_000),
}


@dataclass(frozen=True)
class Settings:
    db: str = field(repr=False)  # a URL may hold a password
    user: str | None = None
    project: str | None = None
    model: str | None = None
    embedder: str = DEFAULT_EMBEDDER
    window: int = DEFAULT_WINDOW
    prompt_tokens: int | None = None  # None suits it to the account
    reply_tokens: int | None = None
    max_steps: int | None = None
    system_prompt: str | None = None
    keep_checkpoints: int = DEFAULT_KEEP_CHECKPOINTS
    groq_api_key: str | None = field(default=None, repr=False)
    groq_base_url: str | None = None
    base_url: str | None = None
    api_key: str | None = field(default=None, repr=False)
    token: str | None = field(default=None, repr=False)
    keeps_profile: bool = True  # whether a model reads new messages in the background


def load_settings() -> Settings:
    values = {name: value.strip() for name, value in (_dotenv() | os.environ).items() if value and value.strip()}
    numbers: dict[str, Any] = {
        name: whole_number(values[variable], variable, *_RANGES[name])
        for name in _RANGES
        if (variable := f"THREADKEEP_{name.upper()}") in values
    }
    return Settings(
        db=values.get("THREADKEEP_DB") or str(user_data_path("threadkeep", appauthor=False) / "threadkeep.db"),
        user=values.get("THREADKEEP_USER"),
        project=values.get("THREADKEEP_PROJECT"),
        model=values.get("THREADKEEP_MODEL"),
        embedder=values.get("THREADKEEP_EMBEDDER", DEFAULT_EMBEDDER),
        system_prompt=values.get("THREADKEEP_SYSTEM_PROMPT"),
        groq_api_key=values.get("GROQ_API_KEY"),
        groq_base_url=values.get("GROQ_API_BASE") or values.get("GROQ_BASE_URL"),
        base_url=values.get("THREADKEEP_BASE_URL"),
        api_key=values.get("THREADKEEP_API_KEY"),
        token=values.get("THREADKEEP_TOKEN"),
        keeps_profile=_is_on(values.get("THREADKEEP_PROFILE", "on"), "THREADKEEP_PROFILE"),
        **numbers,
    )


def overridden(settings: Settings, **given: Any) -> Settings:
    """With those of the arguments that are not None, each checked."""
    given = {name: value for name, value in given.items() if value is not None}
    if not isinstance(persona := given.get("system_prompt", ""), str) or len(persona) > limits.MESSAGE_CHARS:
        raise InputError(f"system_prompt must be a text of at most {limits.MESSAGE_CHARS:,} characters.")
    given |= {name: whole_number(value, name, *_RANGES[name]) for name, value in given.items() if name in _RANGES}
    return replace(settings, **given) if given else settings


def whole_number(value: object, name: str, least: int, most: int = 10**9) -> int:
    digits = str(value)
    if not (digits.isdecimal() and len(digits) < 20 and least <= int(digits) <= most):
        raise InputError(f"{name} must be a whole number from {least} to {most:,}, not {value!r}.")
    return int(digits)


def _is_on(value: str, name: str) -> bool:
    if value.lower() not in ("on", "true", "1", "off", "false", "0"):
        raise InputError(f"{name} must be on or off, not {value!r:.60}.")
    return value.lower() in ("on", "true", "1")


def _dotenv() -> dict[str, str | None]:
    path = Path(".env")
    try:
        return dotenv_values(path, encoding="utf-8-sig") if path.is_file() else {}
    except (OSError, UnicodeError) as error:
        raise InputError(f"Cannot read {path.resolve()}: save it as UTF-8 text that you may read.") from error
