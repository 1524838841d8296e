"""The languages we speak: one file each in data/."""

import tomllib
from functools import cache
from importlib.resources import files
from typing import Any

DEFAULT_LANGUAGE = "en"


@cache
def languages() -> dict[str, dict[str, Any]]:
    """Each language's data by its code, the default language first."""
    found = {
        file.name.removesuffix(".toml"): tomllib.loads(file.read_text(encoding="utf-8"))
        for file in files("threadkeep.language").joinpath("data").iterdir()
        if file.name.endswith(".toml")
    }
    return dict(sorted(found.items(), key=lambda item: (item[0] != DEFAULT_LANGUAGE, item[0])))


def say(language: str, phrase: str, /, **values: object) -> str:
    """One of our own sentences, in the user's language."""
    template: str = languages()[language]["replies"][phrase]
    return template.format(**values)
