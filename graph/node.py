"""Our functions as LangGraph's nodes and edges. RunnableLambda would do, but traces each call a second time."""

from collections.abc import Awaitable, Callable
from typing import Any

from langchain_core.runnables import Runnable, RunnableConfig
from langchain_core.runnables.config import run_in_executor

from threadkeep.nodes.setup import Run


class Node(Runnable[Any, Any]):
    """Calls `work(state, run)`, or in an async run its twin, if it has one."""

    def __init__(
        self, work: Callable[[Any, Run], Any], awork: Callable[[Any, Run], Awaitable[Any]] | None = None
    ) -> None:
        self._work, self._awork = work, awork

    def invoke(self, input: Any, config: RunnableConfig | None = None, **_: Any) -> Any:
        return self._work(input, Run.of(config or {}))

    async def ainvoke(self, input: Any, config: RunnableConfig | None = None, **_: Any) -> Any:
        if self._awork is None:
            return await run_in_executor(None, self.invoke, input, config)
        return await self._awork(input, Run.of(config or {}))


class Edge(Runnable[Any, Any]):
    def __init__(self, choose: Callable[[Any], Any]) -> None:
        self.name, self._choose = choose.__name__.strip("_"), choose

    def invoke(self, input: Any, config: RunnableConfig | None = None, **_: Any) -> Any:
        return self._choose(input)

    async def ainvoke(self, input: Any, config: RunnableConfig | None = None, **_: Any) -> Any:
        return self._choose(input)
