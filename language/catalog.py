"""The languages we speak: one file each in data/."""

import tomllib
from functools import cache
from importlib.resources import files
from typing import Any

DEFAULT_LANGUAGE = "en"
_PLACES = "places.toml"


@cache
def languages() -> dict[str, dict[str, Any]]:
    """Each language's data by its code, the default language first."""
    found = {
        file.name.removesuffix(".toml"): tomllib.loads(file.read_text(encoding="utf-8"))
        for file in files("threadkeep.language").joinpath("data").iterdir()
        if file.name.endswith(".toml") and file.name != _PLACES
    }
    return dict(sorted(found.items(), key=lambda item: (item[0] != DEFAULT_LANGUAGE, item[0])))


@cache
def places() -> frozenset[str]:
    """The names of towns and countries, which all languages share."""
    text = files("threadkeep.language").joinpath("data", _PLACES).read_text(encoding="utf-8")
    return frozenset(tomllib.loads(text)["names"].split())


def say(language: str, phrase: str, /, **values: object) -> str:
    """One of our own sentences, in the user's language."""
    template: str = languages()[language]["replies"][phrase]
    return template.format(**values)
