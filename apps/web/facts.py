"""Routes that show facts and correct them."""

from fastapi import APIRouter, HTTPException
from pydantic import BaseModel, Field

from threadkeep.apps.web.served import Serving
from threadkeep.apps.web.views import Body, FactView, Quote

router = APIRouter(tags=["facts"])

_MOST_SHOWN = 50


class FactDetails(BaseModel):
    fact: FactView
    sources: list[Quote] = Field(description="The latest messages that state it.")
    history: list[FactView] = Field(description="The values that this relation of the subject has had, oldest first.")


class Correction(Body):
    value: str


@router.get("/facts")
def list_facts(served: Serving, history: bool = False) -> list[FactView]:
    """The facts that hold, oldest first; with `history`, also those that have ended."""
    return list(map(FactView.of, served.memory.facts(served.user, history=history)))


@router.get("/facts/{id}")
def read_fact(served: Serving, id: str) -> FactDetails:
    """A fact with its sources and its history."""
    ever = served.memory.facts(served.user, history=True)
    if (fact := next((each for each in ever if each.id == id), None)) is None:
        raise HTTPException(404, "There is no such fact. It may have been forgotten.")
    alike = [
        each for each in ever if (each.subject, each.kin, each.relation) == (fact.subject, fact.kin, fact.relation)
    ]
    return FactDetails(
        fact=FactView.of(fact),
        sources=list(map(Quote.of, served.messages(fact.sources[-_MOST_SHOWN:]))),
        history=list(map(FactView.of, alike[-_MOST_SHOWN:])),
    )


@router.put("/facts/{id}", status_code=204)
def correct_fact(served: Serving, id: str, correction: Correction) -> None:
    """End the fact and state it anew with another value. The old one stays in the history."""
    served.memory.correct(served.user, id, correction.value)
