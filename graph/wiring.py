"""The graph."""

import os
from collections.abc import Callable, Sequence
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.tools import BaseTool, tool
from langgraph._internal._runnable import RunnableCallable
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.graph import END, START, StateGraph

from threadkeep.errors import InputError
from threadkeep.graph.agent import Agent, Setup
from threadkeep.memory.api import Memory
from threadkeep.models.chat.model import open_chat
from threadkeep.models.embedding.embedder import Embeddings
from threadkeep.nodes import remember, render_memory
from threadkeep.nodes.calculator import calculator
from threadkeep.nodes.echo import echo
from threadkeep.nodes.reply import reply
from threadkeep.nodes.route import aroute, route
from threadkeep.nodes.state import Context, Input, Output, State
from threadkeep.nodes.user_tool import auser_tool, user_tool
from threadkeep.settings import load_settings, window_size

_TAKEN = {"render_memory", "route", "calculator", "echo", "reply", "remember", "none"}


def _routed(state: State) -> str:
    return state["tool"]


def _wire(own_tools: Sequence[str]) -> StateGraph[State, Context, Input, Output]:
    graph = StateGraph(State, Context, input_schema=Input, output_schema=Output)
    graph.add_node(render_memory)
    graph.add_node("route", RunnableCallable(route, aroute, trace=False))
    graph.add_node(calculator)
    graph.add_node(echo)
    for name in own_tools:
        graph.add_node(name, RunnableCallable(user_tool, auser_tool, trace=False))
    graph.add_node(reply)
    graph.add_node(remember)

    tools = ["calculator", "echo", *own_tools]
    graph.add_edge(START, "render_memory")
    graph.add_edge("render_memory", "route")
    graph.add_conditional_edges(
        "route", RunnableCallable(_routed, trace=False), {name: name for name in tools} | {"none": "reply"}
    )
    for name in tools:
        graph.add_edge(name, "reply")
    graph.add_edge("reply", "remember")
    graph.add_edge("remember", END)
    return graph


def build_graph(
    db: str | os.PathLike[str] | Memory | None = None,
    *,
    model: str | BaseChatModel | None = None,
    window: int | None = None,
    checkpointer: BaseCheckpointSaver[Any] | None = None,
    tools: Sequence[BaseTool | Callable[..., Any]] | None = None,
    embeddings: Embeddings | str | None = None,
) -> Agent:
    """A compiled LangGraph graph. docs/python.md describes each argument."""
    settings = load_settings()
    size, chat, by_name = (
        window_size(settings.window if window is None else window),
        open_chat(model, settings),
        _named(tools or ()),
    )
    memory = db if isinstance(db, Memory) else Memory(db, embeddings=embeddings)
    ours = memory._archive.database.checkpointer(settings.keep_checkpoints) if checkpointer is None else None
    compiled = _wire(list(by_name)).compile(ours or checkpointer, name="threadkeep")
    agent = Agent(**vars(compiled))
    agent.setup = Setup(memory, settings, chat, size, by_name, ours)
    return agent


def _named(tools: Sequence[BaseTool | Callable[..., Any]]) -> dict[str, BaseTool]:
    named: dict[str, BaseTool] = {}
    for given in tools:
        try:
            made = given if isinstance(given, BaseTool) else tool(given)
        except (ValueError, TypeError) as error:
            raise InputError(f"Each tool must be a LangChain tool, or a function with a docstring: {error}") from error
        if not isinstance(made, BaseTool):
            raise InputError(f"Each tool must be a LangChain tool, or a function with a docstring, not {given!r:.60}.")
        if made.name in _TAKEN or made.name in named or ":" in made.name or "|" in made.name:
            raise InputError(f'A tool cannot be called "{made.name}": the name is taken, or has ":" or "|". Rename it.')
        named[made.name] = made
    return named
