"""The state, and one file a node. `render_memory` and `remember` also work in a graph of your own."""

from threadkeep.nodes.remember import remember
from threadkeep.nodes.render_memory import render_memory

__all__ = ["remember", "render_memory"]
