"""What `langgraph dev` serves: the graph, and our checkpointer in place of the server's own."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from threadkeep.graph.wiring import build_graph
from threadkeep.storage.checkpointer import Checkpointer

_agent = build_graph()
graph = _agent.copy({"checkpointer": None})  # the server refuses a graph that brings one


@asynccontextmanager
async def checkpointer() -> AsyncIterator[Checkpointer]:
    assert _agent.setup.checkpointer is not None
    yield _agent.setup.checkpointer
