"""What the page's routes work with, for each user who has opened it."""

import asyncio
from typing import Any

from threadkeep.apps.api.access import Caller
from threadkeep.apps.web.served import Served
from threadkeep.graph.wiring import build_graph
from threadkeep.memory.api import Memory
from threadkeep.memory.serving import ServerMemory

_MOST_IDLE = 1_000


class Pages:
    def __init__(self, memory: Memory, shared: ServerMemory, user: str, options: dict[str, Any]) -> None:
        # Without a key, the page has the library's promises: its forgetting rewrites the file at once.
        self._own = Served(memory, user, build_graph(db=memory, **options))
        self._memory, self._graph = shared, build_graph(db=shared, **options)
        self._by_user: dict[str, Served] = {}

    def opened_by(self, caller: Caller, named: str | None) -> Served:
        user = caller.acting_for(named or caller.user or self._own.user)
        return self.of(user) if caller.key else self._own

    def of(self, user: str) -> Served:
        served = self._by_user.pop(user, None) or Served(self._memory, user, self._graph)
        if len(self._by_user) >= _MOST_IDLE:
            self._by_user.pop(next((name for name, each in self._by_user.items() if not each.turns.running), ""), None)
        self._by_user[user] = served
        return served

    async def finish_turns(self, seconds: float) -> None:
        await asyncio.gather(*(served.turns.finish(seconds) for served in (self._own, *self._by_user.values())))
