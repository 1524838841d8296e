"""Notes that a tool is at work, so that a run which ends meanwhile is never taken for one in which it did not act."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Self

from langgraph.errors import GraphInterrupt

from threadkeep.nodes.setup import Run
from threadkeep.nodes.state import TurnState
from threadkeep.nodes.steps import sources_in, turn_of
from threadkeep.records import Link


@dataclass(frozen=True)
class CallingTurn:
    user: str
    thread: str
    whole_in_prompt: set[str]  # the IDs of the messages that its model has whole

    @classmethod
    def of(cls, state: TurnState, run: Run) -> Self:
        shown = Link.CONVERSATION, Link.RECALLED, Link.PROFILE
        return cls(
            run.user, run.thread, {s.id for s in sources_in(state["this_turn"]) if s.link in shown and not s.note}
        )


# The turn whose tool this code runs in. An agent in there is a sub-agent.
calling_turn: ContextVar[CallingTurn | None] = ContextVar("calling_turn", default=None)


@contextmanager
def acting(state: TurnState, run: Run, call_id: str | None) -> Iterator[None]:
    _note(state, run, call_id, has_started=True)
    token = calling_turn.set(CallingTurn.of(state, run))
    try:
        yield
    except GraphInterrupt:  # it waits for approval
        _note(state, run, call_id, has_started=False)
        raise
    finally:
        calling_turn.reset(token)


@asynccontextmanager
async def aacting(state: TurnState, run: Run, call_id: str | None) -> AsyncIterator[None]:
    await asyncio.to_thread(_note, state, run, call_id, True)
    token = calling_turn.set(CallingTurn.of(state, run))
    try:
        yield
    except GraphInterrupt:
        await asyncio.to_thread(_note, state, run, call_id, False)
        raise
    finally:
        calling_turn.reset(token)


def _note(state: TurnState, run: Run, call_id: str | None, has_started: bool) -> None:
    if call_id:
        run.turns.note_tool(turn_of(state), call_id, has_started)
