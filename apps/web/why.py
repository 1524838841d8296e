"""The route that explains a reply, from the record that its turn left."""

from collections.abc import Collection, Mapping, Sequence
from itertools import takewhile
from typing import Any, Self

from fastapi import APIRouter, HTTPException
from pydantic import BaseModel, Field, ValidationError

from threadkeep import limits
from threadkeep.apps.web.served import Serving
from threadkeep.apps.web.views import FactView, Quote
from threadkeep.records import Excerpt, Message

router = APIRouter(tags=["chat"])

_LOOKED_BACK = 200  # messages before a reply: more than a prompt holds


class _Cost(BaseModel):
    model: str | None = Field(None, description="Null if no model was called.")
    input_tokens: int | None = None
    output_tokens: int | None = None
    ms: int | None = None


class _Recorded(_Cost):
    window: int = Field(0, ge=0, le=limits.WINDOW_MESSAGES)
    conversation: list[str] = []
    facts: list[str] = []
    recalled: list[str] = []
    cuts: dict[str, list[tuple[int, int]]] = {}
    conversation_cuts: dict[str, list[tuple[int, int]]] = {}
    quotes: list[str] = []
    answers: str | None = None
    tool: str = "none"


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
    facts: list[FactView]
    recalled: list[Sent]
    calls: list[CallView]
    quoted: list[Quote] = Field(description="What a reply without a model was taken from.")
    forgotten: int = Field(description="How many of the facts and messages have been forgotten since.")
    forgotten_at: dict[str, list[int]] = Field(description="The places that those had in each list, from 0.")


@router.get("/why")
def explain_reply(served: Serving, id: str) -> Why:
    """What a reply was made from, and what it cost."""
    try:
        reply = served.messages([id])[0]
        noted = _Recorded.model_validate({**reply.details, **reply.details["why"]})
        before = served.browser.leading_to(reply, max(_LOOKED_BACK, 2 * noted.window))
        calls = _calls(list(takewhile(lambda message: message.role == "tool", reversed(before)))[::-1])
    except (LookupError, TypeError, ValidationError):  # an import may bring any details
        raise HTTPException(404, "There is no record of how that reply was made.") from None
    seen = served.browser.as_seen_by(reply, [*noted.conversation, *noted.recalled, *noted.quotes], before)
    known = {fact.id: fact for fact in served.memory.facts(served.user, history=True)}
    exact = bool(noted.conversation) or not noted.window
    gaps = {
        "window": _missing(noted.conversation, seen),
        "facts": _missing(noted.facts, known),
        "recalled": _missing(noted.recalled, seen),
    }
    return Why(
        **noted.model_dump(include=set(_Cost.model_fields)),
        route=noted.tool,
        window=_as_sent(noted.conversation, noted.conversation_cuts, seen) if exact else _counted_window(before, noted),
        exact=exact,
        facts=[FactView.of(known[each]) for each in noted.facts if each in known],
        recalled=_as_sent(noted.recalled, noted.cuts, seen),
        calls=calls,
        quoted=[Quote.of(seen[each]) for each in noted.quotes if each in seen],
        forgotten=sum(map(len, gaps.values())),
        forgotten_at=gaps,
    )


def _as_sent(ids: Sequence[str], cuts: Mapping[str, list[tuple[int, int]]], seen: Mapping[str, Message]) -> list[Sent]:
    return [Sent.cut_to(seen[each], cuts.get(each)) for each in ids if each in seen]


def _missing(ids: Sequence[str], found: Collection[str]) -> list[int]:
    return [place for place, each in enumerate(ids) if each not in found]


def _counted_window(before: Sequence[Message], noted: _Recorded) -> list[Sent]:
    earlier = takewhile(lambda message: message.id != noted.answers, before)
    said = [message for message in earlier if message.role in ("user", "assistant")]
    return [Sent.cut_to(message, None) for message in said[-noted.window :]]


def _calls(steps: Sequence[Message]) -> list[CallView]:
    calls = []
    for place, step in enumerate(steps):
        for call in step.details.get("calls", ()):
            # The first that follows it: some servers number their calls anew at each step.
            result = next((each for each in steps[place:] if each.details.get("call_id") == call["id"]), None)
            text, failed = (result.text, bool(result.details.get("failed"))) if result else (None, False)
            calls.append(CallView(tool=call["name"], arguments=call["args"], result=text, failed=failed))
    return calls
