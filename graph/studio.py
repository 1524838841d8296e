"""What `langgraph dev` serves: the graph, and our checkpointer in place of the server's own."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from langgraph.checkpoint.base import BaseCheckpointSaver

from threadkeep.graph.wiring import build_graph

graph = build_graph().copy({"checkpointer": None})  # the server refuses a graph that brings one


@asynccontextmanager
async def checkpointer() -> AsyncIterator[BaseCheckpointSaver[Any]]:
    yield graph.saver
