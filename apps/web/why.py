"""The route that explains a reply, from the record that its turn left."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import takewhile
from typing import Any, Self

from fastapi import APIRouter, HTTPException
from pydantic import BaseModel, Field

from threadkeep import limits
from threadkeep.apps.web.served import Serving
from threadkeep.apps.web.views import EntryView, FactView, Quote
from threadkeep.records import Excerpt, Link, Message, Source

router = APIRouter(tags=["chat"])

Linked = list[tuple[Source, Message | None]]

_LOOKED_BACK = 200  # messages before a reply: more than a prompt holds


class _Cost(BaseModel):
    model: str | None = Field(None, description="Null if no model was called.")
    input_tokens: int | None = None
    output_tokens: int | None = None
    ms: int | None = None


class _Usage(_Cost):
    window: int = Field(0, ge=0, le=limits.WINDOW_MESSAGES)


class Sent(Quote):
    """A message with its `text` as it was sent."""

    parts: list[str | None] = Field(description="The parts that were sent, with null for each cut.")
    replaced: bool = Field(description="Whether an edit or another version has since taken its place.")

    @classmethod
    def cut_to(cls, message: Message, spans: Sequence[tuple[int, int]] | None) -> Self:
        excerpt = Excerpt.of(message, spans or None)
        parts = [part for start, end in excerpt.spans for part in (None, message.text[start:end])]
        parts = parts[excerpt.spans[0][0] == 0 :] + [None] * (excerpt.spans[-1][1] < len(message.text))
        return cls.showing(message, excerpt.shown, shortened=not excerpt.is_whole, parts=parts, replaced=message.aside)


class CallView(BaseModel):
    tool: str
    arguments: dict[str, Any]
    result: str | None = Field(description="Null if none was stored, or it has been forgotten.")
    failed: bool


class Why(_Cost):
    route: str = Field(description='"calculator", "echo", another tool, or "none".')
    window: list[Sent]
    exact: bool = Field(description="False for an old reply, whose record only counts its window.")
    is_summary: bool = Field(description="Then its writer had only what is `quoted`, or the text in the question.")
    profile: list[EntryView]
    facts: list[FactView]
    recalled: list[Sent]
    calls: list[CallView]
    quoted: list[Quote] = Field(description="What a summary, or a reply without a model, was taken from.")
    forgotten: int = Field(description="How many of the facts and messages have been forgotten since.")
    forgotten_at: dict[str, list[int]] = Field(description="The places that those had in each list, from 0.")


@router.get("/why")
def explain_reply(served: Serving, id: str) -> Why:
    """What a reply was made from, and what it cost."""
    try:
        reply = served.messages([id])[0]
        usage = _Usage.model_validate(reply.details["usage"])
        before = served.browser.leading_to(reply, max(_LOOKED_BACK, 2 * usage.window))
        calls = _calls(list(takewhile(lambda message: message.role == "tool", reversed(before)))[::-1])
        linked: defaultdict[Link, Linked] = defaultdict(list)
        for source, message in served.browser.sources_of(reply):
            linked[source.link].append((source, message))
        window, recalled = _as_sent(linked[Link.CONVERSATION]), _as_sent(linked[Link.RECALLED])
        facts = list(dict.fromkeys(source.note for source, _ in linked[Link.FACT]))
    except (LookupError, TypeError, ValueError):  # an import may bring any details
        raise HTTPException(404, "There is no record of how that reply was made.") from None
    known = {fact.id: fact for fact in served.memory.facts(served.user, history=True)}
    entries = {entry.id: entry for entry in served.memory.profile(served.user, history=True)}
    gaps = {
        "window": _missing(linked[Link.CONVERSATION]),
        "facts": [place for place, key in enumerate(facts) if key not in known],
        "recalled": _missing(linked[Link.RECALLED]),
        "profile": _missing(linked[Link.PROFILE]),
    }
    return Why(
        **usage.model_dump(exclude={"window"}),
        route=str(reply.details.get("tool", "none")),
        window=window or _counted_window(before, usage.window),
        exact=bool(window) or not usage.window,
        is_summary="topics" in reply.details,
        profile=[EntryView.of(entries[m.id]) for _, m in linked[Link.PROFILE] if m and m.id in entries],
        facts=[FactView.of(known[key]) for key in facts if key in known],
        recalled=recalled,
        calls=calls,
        quoted=[Quote.of(message) for _, message in linked[Link.QUOTE] if message],
        forgotten=sum(map(len, gaps.values())),
        forgotten_at=gaps,
    )


def _as_sent(linked: Linked) -> list[Sent]:
    return [Sent.cut_to(message, [(a, b) for a, b in source.note or ()]) for source, message in linked if message]


def _missing(linked: Linked) -> list[int]:
    return [place for place, (_, message) in enumerate(linked) if message is None]


def _counted_window(before: Sequence[Message], count: int) -> list[Sent]:
    """Format 1 only counted the messages before the question."""
    said = [message for message in before if message.role in ("user", "assistant")][:-1]
    return [Sent.cut_to(message, None) for message in said[-count:]] if count else []


def _calls(steps: Sequence[Message]) -> list[CallView]:
    calls = []
    for place, step in enumerate(steps):
        for call in step.details.get("calls", ()):
            # The first that follows it: some servers number their calls anew at each step.
            result = next((each for each in steps[place:] if each.details.get("call_id") == call["id"]), None)
            text, failed = (result.text, bool(result.details.get("failed"))) if result else (None, False)
            calls.append(CallView(tool=call["name"], arguments=call["args"], result=text, failed=failed))
    return calls
