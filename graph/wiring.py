"""The graph."""

import os
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from langchain_core.tools import BaseTool, tool
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.graph import END, START, StateGraph
from langgraph.store.base import BaseStore
from langgraph.types import Send

from threadkeep.errors import InputError
from threadkeep.graph.agent import Agent
from threadkeep.graph.node import Edge, Node
from threadkeep.memory.api import Memory, turns_of
from threadkeep.memory.archive.inputs import checked_shared
from threadkeep.models.chat.model import Model, open_chat
from threadkeep.models.embedding.embedder import Embeddings
from threadkeep.nodes import window
from threadkeep.nodes.asking import BUILTIN_TOOLS
from threadkeep.nodes.calculator import calculator
from threadkeep.nodes.echo import echo
from threadkeep.nodes.older_states import phase_of
from threadkeep.nodes.recall import recall
from threadkeep.nodes.remember import remember_in_our_graph
from threadkeep.nodes.render_memory import render_memory_in_our_graph
from threadkeep.nodes.reply import reply
from threadkeep.nodes.route import aroute, route
from threadkeep.nodes.setup import Setup
from threadkeep.nodes.state import Context, Input, Output, State, ToolInput
from threadkeep.settings import load_settings, overridden

_BUILTIN_NODES = {"calculator": calculator, "echo": echo, "recall": recall}
_TAKEN = {"render_memory", "route", "reply", "none"}


def _wire(setup: Setup) -> StateGraph[State, Context, Input, Output]:
    tools = {name: Node(_BUILTIN_NODES[name]) for name in setup.builtin_tools}
    for name, given in setup.tools.items():
        from threadkeep.nodes.user_tool import UserTool  # LangGraph's prebuilt parts are slow to import

        own = UserTool.of(given, list(setup.tools.values()))
        tools[_node_of(name)] = Node(own.run, own.arun)

    graph = StateGraph(State, Context, input_schema=Input, output_schema=Output)
    graph.add_node("render_memory", Node(render_memory_in_our_graph))
    graph.add_node("route", Node(route, aroute))
    for name, node in tools.items():
        graph.add_node(name, node)
    graph.add_node("reply", Node(reply))
    graph.add_node("remember", Node(remember_in_our_graph))

    graph.add_edge(START, "render_memory")
    graph.add_edge("render_memory", "route")
    graph.add_conditional_edges("route", Edge(_after_route), [*tools, "route", "reply"])
    for name in tools:
        graph.add_conditional_edges(name, Edge(_after_tool), ["route", "reply"])
    graph.add_edge("reply", "remember")
    graph.add_edge("remember", END)
    return graph


def _after_route(state: State) -> str | list[Send]:
    """Each of the model's calls is a task of its own, so one that waits for approval does not run the others twice."""
    turn = state["this_turn"]
    if (phase := phase_of(turn)) == "rule_tool":
        return _node_of(state["tool"])
    if phase in ("calls", "last_calls") and (calls := window.open_calls(state["messages"])):
        given = partial(ToolInput, archived_window=state["archived_window"], this_turn=turn)
        return [Send(_node_of(call["name"]), given(call=call)) for call in calls]
    return _after_tool(state)


def _after_tool(state: State) -> str:
    return "route" if phase_of(state["this_turn"]) == "calls" else "reply"


def _node_of(tool_name: str) -> str:
    return "remember_tool" if tool_name == "remember" else tool_name


def build_graph(
    db: str | os.PathLike[str] | Memory | None = None,
    *,
    model: str | Model | None = None,
    window: int | None = None,
    checkpointer: BaseCheckpointSaver[Any] | None = None,
    tools: Sequence[BaseTool | Callable[..., Any]] | None = None,
    embeddings: Embeddings | str | None = None,
    max_steps: int | None = None,
    system_prompt: str | None = None,
    prompt_tokens: int | None = None,
    reply_tokens: int | None = None,
    builtin_tools: Sequence[str] | None = None,
    shared: Sequence[str] = (),
    store: BaseStore | None = None,
) -> Agent:
    """A compiled LangGraph graph. docs/python.md describes each argument."""
    settings = overridden(
        load_settings(),
        window=window,
        max_steps=max_steps,
        system_prompt=system_prompt,
        prompt_tokens=prompt_tokens,
        reply_tokens=reply_tokens,
    )
    chat, own, others = open_chat(model, settings), _named(tools or ()), checked_shared(shared)
    builtin = _builtin(builtin_tools, own)
    if not isinstance(store, BaseStore | None):
        raise InputError(f"store must be a LangGraph BaseStore, such as ThreadkeepStore, not {type(store).__name__}.")
    memory = db if isinstance(db, Memory) else Memory(db, embeddings=embeddings)
    setup = Setup(memory, settings, chat, own, builtin, others)
    saver = (
        turns_of(memory).archive.database.checkpointer(settings.keep_checkpoints)
        if checkpointer is None
        else checkpointer
    )
    return Agent(setup=setup, saver=saver, **vars(_wire(setup).compile(saver, store=store, name="threadkeep")))


def _builtin(chosen: Sequence[str] | None, own: dict[str, BaseTool]) -> tuple[str, ...]:
    if chosen is None:  # a tool of the user's may be called "recall"
        chosen = [name for name in BUILTIN_TOOLS if name != "recall" or name not in own]
    if not isinstance(chosen, list | tuple | set) or not all(name in BUILTIN_TOOLS for name in chosen):
        raise InputError(f"builtin_tools must be a list of any of {', '.join(BUILTIN_TOOLS)}, not {chosen!r:.60}.")
    if taken := next((name for name in chosen if name in own), None):
        raise InputError(
            f'A tool cannot be called "{taken}", like ours. Rename it, or leave ours out of builtin_tools.'
        )
    return tuple(name for name in BUILTIN_TOOLS if name in chosen)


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
