"""Keeps what had arrived of a reply that was stopped."""

from collections.abc import Mapping
from typing import Any

from langchain_core.messages import AIMessage

from threadkeep.memory.browsing import Browser
from threadkeep.memory.inputs import new_id
from threadkeep.memory.turn.notes import with_turn
from threadkeep.memory.turn.turn import Turn
from threadkeep.nodes.state import turn_state


def keep(turn: Turn, graph_state: Mapping[str, Any], draft: str, model: str) -> None:
    """It is committed as any reply is, with its record, so that "Why" explains it and forgetting finds it."""
    state = turn_state(graph_state)
    asked = Browser(turn.memory, turn.user).messages([state["this_turn"].get("question", "")])
    if not (asked and asked[0].details.get("unanswered")) or turn.saw_forgotten(state):
        return
    why = state["this_turn"]["why"] | {"model": model}
    state["messages"] = [*state["messages"], AIMessage(draft.encode(errors="replace").decode(), id=new_id())]
    turn.commit(with_turn(state, {"why": why, "details": {"cut_short": True}}))
