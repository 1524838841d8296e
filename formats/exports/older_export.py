"""Our exports of versions 1 and 2, which kept a message's sources and its first ID among its details."""

from collections import defaultdict
from dataclasses import replace
from typing import Any, cast

from pydantic import Field

from threadkeep.details import Details
from threadkeep.formats.exports.shapes import Shape, checked
from threadkeep.records import Link, Message, Source

_COSTS = "model", "input_tokens", "output_tokens", "ms", "window"


class _Why(Shape):
    facts: list[str] = Field(default_factory=list)
    recalled: list[str] = Field(default_factory=list)
    conversation: list[str] = Field(default_factory=list)
    cuts: dict[str, list[list[int]]] = Field(default_factory=dict)
    conversation_cuts: dict[str, list[list[int]]] = Field(default_factory=dict)
    shared: dict[str, list[str]] = Field(default_factory=dict)


class _Links(Shape):
    version_of: str | None = None
    answers: str | None = None
    quotes: list[str] = Field(default_factory=list)
    why: _Why | None = None


class OlderExport:
    """Takes the messages in the file's order."""

    def __init__(self) -> None:
        self._versions: dict[str, str] = {}  # for an ID that replies name, the version that had it by then
        self._paths: defaultdict[str, list[str]] = defaultdict(list)

    def of(self, message: Message, place: str) -> Message:
        details: dict[str, Any] = dict(message.details)
        links = checked(_Links, details, f"{place}, details")
        sources = self._sources(links, is_result="call_id" in details)
        if message.role == "summary":
            sources += [Source(Link.BASIS, key) for key in self._paths.get(str(details.get("summarizes")), ())]
        if links.why:
            details["usage"] = {key: value for key, value in details["why"].items() if key in _COSTS}
        self._versions[links.version_of or message.id] = message.id
        self._paths[message.thread] += [] if message.aside else [message.id]
        kept = cast(Details, {key: value for key, value in details.items() if key not in _Links.model_fields})
        return replace(message, details=kept, version_of=links.version_of, sources=tuple(sources))

    def _sources(self, links: _Links, is_result: bool) -> list[Source]:
        why = links.why or _Why()
        named = [
            *((Link.QUESTION, key, None) for key in filter(None, [links.answers])),
            *((Link.QUOTE, key, None) for key in links.quotes),
            *((Link.CONVERSATION, key, why.conversation_cuts.get(key)) for key in why.conversation),
            *((Link.RECALLED, key, why.cuts.get(key)) for key in why.recalled),
        ]
        is_unrecorded = links.answers and not (links.why or is_result)
        return [
            *(Source(link, self._versions.get(key, key), note=note) for link, key, note in named),
            *(Source(Link.FACT, note=fact) for fact in why.facts),
            *(Source(Link.SHARED, note=[owner, key]) for owner, ids in why.shared.items() for key in ids),
            *([Source(Link.UNKNOWN, note="facts" if why.facts else None)] if why.facts or is_unrecorded else []),
        ]
