"""Keeps what had arrived of a reply that was stopped."""

from collections.abc import Mapping
from typing import Any, cast

from langchain_core.messages import AIMessage

from threadkeep.memory.archive.inputs import new_id
from threadkeep.memory.browsing import Browser
from threadkeep.nodes import steps
from threadkeep.nodes.setup import Run
from threadkeep.nodes.state import TurnState, advanced


def keep(run: Run, graph_state: Mapping[str, Any], draft: str, model: str) -> None:
    """It is committed as any reply is, with its sources, so that "Why" explains it and forgetting finds it."""
    state = cast(TurnState, graph_state)
    if state["this_turn"]["phase"] == "closed":
        return
    asked = Browser(run.setup.memory, run.user).messages([steps.turn_of(state).question])
    if not (asked and asked[0].details.get("unanswered")) or steps.has_lost(state, run):
        return
    state = advanced(state, usage=state["this_turn"]["usage"] | {"model": model}, details={"cut_short": True})
    reply = AIMessage(draft.encode(errors="replace").decode(), id=new_id())
    steps.commit({**state, "messages": [*state["messages"], reply]}, run)
