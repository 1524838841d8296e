"""The graph that a LangGraph tutorial would give: four nodes a turn, `SqliteSaver`, a window, and nothing else."""

import re
import sqlite3
from pathlib import Path

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, RemoveMessage
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import END, START, MessagesState, StateGraph

SUM = re.compile(r"(\d+)\+(\d+)\*(\d+)")


class State(MessagesState):
    memory: str
    tool: str
    result: str | None


def stock_graph(path: Path, window: int = 6, model: BaseChatModel | None = None):
    def render_memory(state: State) -> dict:
        return {"memory": "\n".join(f"{message.type}: {message.content}" for message in state["messages"][:-1])}

    def route(state: State) -> dict:
        return {"tool": "calculator" if SUM.fullmatch(state["messages"][-1].content) else "none", "result": None}

    def calculator(state: State) -> dict:
        first, second, third = map(int, SUM.findall(state["messages"][-1].content)[0])
        return {"result": str(first + second * third)}

    def reply(state: State) -> dict:
        text = f"Result: {state['result']}" if state["result"] else model.invoke(state["messages"]).content
        return {"messages": [*(RemoveMessage(id=old.id) for old in state["messages"][: 1 - window]), AIMessage(text)]}

    graph = StateGraph(State)
    for node in (render_memory, route, calculator, reply):
        graph.add_node(node)
    graph.add_edge(START, "render_memory")
    graph.add_edge("render_memory", "route")
    graph.add_conditional_edges("route", lambda state: state["tool"], {"calculator": "calculator", "none": "reply"})
    graph.add_edge("calculator", "reply")
    graph.add_edge("reply", END)
    return graph.compile(SqliteSaver(sqlite3.connect(path, check_same_thread=False)))
