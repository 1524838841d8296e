"""Threadkeep: a LangGraph agent that remembers."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from threadkeep.errors import ThreadkeepError

if TYPE_CHECKING:
    from threadkeep.graph.middleware import ThreadkeepMiddleware as ThreadkeepMiddleware
    from threadkeep.graph.store import ThreadkeepStore
    from threadkeep.graph.tools import memory_tools
    from threadkeep.graph.wiring import build_graph
    from threadkeep.memory.api import Memory

# Without the middleware, or `import *` would need its extra.
__all__ = ["Memory", "ThreadkeepError", "ThreadkeepStore", "build_graph", "memory_tools"]

# Importing LangGraph takes seconds, so each name is loaded when it is first used.
_HOMES = {
    "Memory": "memory.api",
    "ThreadkeepStore": "graph.store",
    "build_graph": "graph.wiring",
    "ThreadkeepMiddleware": "graph.middleware",
    "memory_tools": "graph.tools",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'threadkeep' has no attribute {name!r}")
    return getattr(import_module(f"threadkeep.{_HOMES[name]}"), name)
