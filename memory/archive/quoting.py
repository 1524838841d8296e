"""How stored text is written into a prompt."""

from collections.abc import Iterable
from json.encoder import encode_basestring

from threadkeep.records import Message


def section(heading: str, lines: Iterable[str]) -> str:
    body = "\n".join(f"- {line}" for line in lines)
    return f"{heading}\n{body}" if body else ""


def quoted(text: str) -> str:
    """On one line and in quotes that it cannot close, so stored text cannot pass for a part of the prompt."""
    return encode_basestring(text)


def source_of(message: Message) -> str:
    """Who said it, or the document and the place in it."""
    parts = [message.document or message.speaker or message.role]
    if message.owner:  # "user" would pass for the one who is asking
        parts = [f"shared by {message.owner}", *(parts if message.document or message.speaker else ())]
    path = " > ".join(_short(part) for part in (*message.parents, message.place) if part) if message.document else ""
    return ", ".join(filter(None, [*map(_short, parts), path]))


def _short(label: object) -> str:
    return " ".join(str(label).split())[:100]


def day_of(message: Message) -> str:
    return "undated" if message.details.get("undated") else message.at.date().isoformat()
