"""Settings come from arguments, then the environment, then `.env` in the working folder."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from dotenv import dotenv_values
from platformdirs import user_data_path

from threadkeep import limits
from threadkeep.errors import InputError

DEFAULT_MODEL = "openai/gpt-oss-20b"
DEFAULT_EMBEDDER = "Xenova/all-MiniLM-L6-v2"
DEFAULT_WINDOW = 6
DEFAULT_PROMPT_TOKENS = 4_000
DEFAULT_KEEP_CHECKPOINTS = 20


@dataclass(frozen=True)
class Settings:
    db: str = field(repr=False)  # a URL may hold a password
    user: str | None = None
    model: str | None = None
    embedder: str = DEFAULT_EMBEDDER
    window: int = DEFAULT_WINDOW
    keep_checkpoints: int = DEFAULT_KEEP_CHECKPOINTS
    groq_api_key: str | None = field(default=None, repr=False)
    groq_base_url: str | None = None
    base_url: str | None = None
    api_key: str | None = field(default=None, repr=False)
    token: str | None = field(default=None, repr=False)


def load_settings() -> Settings:
    values = {name: value.strip() for name, value in (_dotenv() | os.environ).items() if value and value.strip()}
    keep = values.get("THREADKEEP_KEEP_CHECKPOINTS", DEFAULT_KEEP_CHECKPOINTS)
    return Settings(
        db=values.get("THREADKEEP_DB") or str(user_data_path("threadkeep", appauthor=False) / "threadkeep.db"),
        user=values.get("THREADKEEP_USER"),
        model=values.get("THREADKEEP_MODEL"),
        embedder=values.get("THREADKEEP_EMBEDDER", DEFAULT_EMBEDDER),
        window=window_size(values.get("THREADKEEP_WINDOW", DEFAULT_WINDOW), "THREADKEEP_WINDOW"),
        keep_checkpoints=whole_number(keep, "THREADKEEP_KEEP_CHECKPOINTS", least=0),
        groq_api_key=values.get("GROQ_API_KEY"),
        groq_base_url=values.get("GROQ_API_BASE") or values.get("GROQ_BASE_URL"),
        base_url=values.get("THREADKEEP_BASE_URL"),
        api_key=values.get("THREADKEEP_API_KEY"),
        token=values.get("THREADKEEP_TOKEN"),
    )


def whole_number(value: object, name: str, least: int, most: int = 10**9) -> int:
    digits = str(value)
    if not (digits.isdecimal() and len(digits) < 20 and least <= int(digits) <= most):
        raise InputError(f"{name} must be a whole number from {least} to {most:,}, not {value!r}.")
    return int(digits)


def window_size(value: object, name: str = "window") -> int:
    return whole_number(value, name, least=1, most=limits.WINDOW_MESSAGES)


def _dotenv() -> dict[str, str | None]:
    path = Path(".env")
    try:
        return dotenv_values(path, encoding="utf-8-sig") if path.is_file() else {}
    except (OSError, UnicodeError) as error:
        raise InputError(f"Cannot read {path.resolve()}: save it as UTF-8 text that you may read.") from error
