"""The route that explains a reply."""

from fastapi import APIRouter, HTTPException
from pydantic import BaseModel, Field, ValidationError

from threadkeep import limits
from threadkeep.apps.web.served import Serving
from threadkeep.apps.web.views import FactView, Quote

router = APIRouter(tags=["chat"])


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
    quotes: list[str] = []
    answers: str | None = None
    tool: str = "none"


class Why(_Cost):
    route: str = Field(description='"calculator", "echo", another tool, or "none".')
    window: list[Quote]
    facts: list[FactView]
    recalled: list[Quote]
    quoted: list[Quote] = Field(description="What a reply without a model was taken from.")
    forgotten: int = Field(description="How many of the facts and messages have been forgotten since.")


@router.get("/why")
def explain_reply(served: Serving, id: str) -> Why:
    """What a reply was made from, and what it cost."""
    replies = served.messages([id])
    try:
        noted = _Recorded.model_validate({**replies[0].details, **replies[0].details["why"]})
    except (LookupError, ValidationError):  # an import may bring any details
        raise HTTPException(404, "There is no record of how that reply was made.") from None
    asked = served.messages([noted.answers] if noted.answers else [])
    counted = served.browser.dialogue_before(asked[0], noted.window) if asked and noted.window else []
    window = counted or served.messages(noted.conversation)
    known = {fact.id: fact for fact in served.memory.facts(served.user, history=True)}
    facts = [known[each] for each in noted.facts if each in known]
    recalled = served.messages(noted.recalled)
    return Why(
        **noted.model_dump(include=set(_Cost.model_fields)),
        route=noted.tool,
        window=list(map(Quote.of, window)),
        facts=list(map(FactView.of, facts)),
        recalled=list(map(Quote.of, recalled)),
        quoted=list(map(Quote.of, served.messages(noted.quotes))),
        forgotten=len(noted.facts) + len(noted.recalled) - len(facts) - len(recalled),
    )
