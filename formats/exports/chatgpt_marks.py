"""The marks in ChatGPT's text that its page draws as citations, links, names and frames."""

import json
import re

_WIDGET = re.compile(r"\ue200([^\ue200\ue201]*)\ue201")  # its kind and its arguments, divided by U+E202
_UNSEEN = re.compile(r"[\ue203\ue204\ue206]|【[^【】†\n]*†[^【】\n]*】")
_FRAME = re.compile(r"^:::writing\b.*\n((?:(?!:::).*\n)*):::[ \t]*$", re.MULTILINE)


def without_marks(text: str) -> str:
    return _FRAME.sub(lambda found: found[1].rstrip("\n"), _UNSEEN.sub("", _WIDGET.sub(_shown, text)))


def _shown(widget: re.Match[str]) -> str:
    match widget[1].split("\ue202"):
        case ["url" | "link" | "link_title" | "video" | "navlist", label, *targets]:
            address = next((each for each in targets if each.startswith(("http://", "https://"))), label)
            return label if address == label else f"{label} ({address})"
        case [kind, arguments, *_] if kind.endswith("entity") or kind.startswith("product"):
            try:
                return _names(json.loads(arguments))
            except (ValueError, RecursionError):
                return ""
    return ""


def _names(arguments: object) -> str:
    match arguments:
        case [_, str(name), *_] | {"product_name": str(name)} | {"name": str(name)}:
            return name
        case {"selections": list(selections)}:
            return ", ".join(filter(None, map(_names, selections)))
    return ""
