"""The node of each tool that a user passes to `build_graph`."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

from langchain_core.runnables import RunnableConfig
from langgraph.errors import GraphBubbleUp

from threadkeep import limits
from threadkeep.nodes.run import run_of
from threadkeep.nodes.state import State, Update


def user_tool(state: State, config: RunnableConfig) -> Update:
    tool, given = run_of(config).tools[state["tool"]], state["this_turn"]["tool_input"]
    only_async = getattr(tool, "coroutine", None) and not getattr(tool, "func", None)
    with _outcome(state) as update:
        update["result"] = _text(asyncio.run(tool.ainvoke(given)) if only_async else tool.invoke(given))
    return update


async def auser_tool(state: State, config: RunnableConfig) -> Update:
    with _outcome(state) as update:
        tool = run_of(config).tools[state["tool"]]
        update["result"] = _text(await tool.ainvoke(state["this_turn"]["tool_input"]))
    return update


@contextmanager
def _outcome(state: State) -> Iterator[Update]:
    """A tool that fails is an answer, as a bad sum is. One that interrupts the graph has not failed."""
    update: Update = {"result": None}
    try:
        yield update
    except GraphBubbleUp:
        raise
    except Exception as error:
        update["this_turn"] = state["this_turn"] | {"problem": _text(error) or type(error).__name__}


def _text(output: object) -> str:
    return str(output)[: limits.STORED_TEXT_CHARS // 2]
