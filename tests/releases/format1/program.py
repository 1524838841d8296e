"""A program written against the documented API of the release with format 1 (commit 2b59e04). It must not change.

Run under that release, `python program.py DB EXPORT` wrote the files beside it; PostgreSQL's through
`pg_dump --schema threadkeep --extension vector --inserts --no-owner`.
"""

import sys
import tempfile
from pathlib import Path

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import tool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import interrupt

from threadkeep import Memory, ThreadkeepError, ThreadkeepStore, build_graph
from threadkeep.formats import export_file, read_document
from threadkeep.nodes import remember, render_memory


class Scripted(BaseChatModel):
    @property
    def _llm_type(self):
        return "scripted"

    def bind_tools(self, tools, **options):
        return self

    def _generate(self, messages, stop=None, run_manager=None, **options):
        asked = messages[-1].text
        if asked == "Tell me a story.":
            raise RuntimeError("down")
        calls = {"Will it rain in Oslo?": ("weather", {"city": "Oslo"}), "Book it.": ("book", {"what": "ferry"})}
        if asked in calls:
            reply = AIMessage("", tool_calls=[{"name": calls[asked][0], "args": calls[asked][1], "id": "c1"}])
        else:
            reply = AIMessage("It is under the blue flowerpot." if "spare key" in asked else "Very well.")
        return ChatResult(generations=[ChatGeneration(message=reply)])


@tool
def weather(city: str) -> str:
    """Today's weather in a city."""
    return f"Rain in {city}"


@tool
def book(what: str) -> str:
    """Book something, once the user agrees."""
    return f"{what}: {interrupt('Really?')}"


class State(MessagesState):
    memory: str


def own_graph():
    def answer(state):
        return {"messages": [("assistant", "Under the mat." if "mat" in state["memory"] else "Noted.")]}

    return StateGraph(State).add_sequence([render_memory, answer, remember]).add_edge(START, "render_memory").compile()


def config(thread, user="ana", **more):
    return {"configurable": {"thread_id": thread, "user_id": user, **more}}


def say(graph, text, thread, user="ana", **more):
    return graph.invoke({"messages": [("user", text)]}, config(thread, user, **more))


def write(db, export):
    with Memory(db) as memory, tempfile.TemporaryDirectory() as folder:
        memory.add("ana", [{"text": "I live in Leeds.", "at": "2025-01-05T10:00:00+00:00", "id": "leeds"}])
        memory.add("ana", [{"text": "I moved to Porto.", "at": "2025-06-01T21:30:00-08:00", "thread": "news"}])
        memory.add(
            "ana", [{"text": "Grüße, 汤圆!", "speaker": "Li", "thread": "news", "at": "2025-05-01T08:00:00+08:00"}]
        )
        memory.add("ana", [{"text": "I am allergic to peanuts.", "at": "2025-07-01T10:00:00+00:00"}])
        [allergy] = [fact for fact in memory.facts("ana") if fact.value == "peanuts"]
        memory.correct("ana", allergy.id, "walnuts")
        memory.set_preference("ana", "units", {"length": "metric"})
        memory.set_preference("ana", "favorite_topics", ["bees", "tides"])
        Path(folder, "tides.md").write_text("# Costs\nTidal power stations are expensive to build.")
        memory.learn("ana", read_document(Path(folder, "tides.md")))
        memory.summarize("ana", document="tides.md", model="none")

        plain, chatting = (
            build_graph(memory, model="none"),
            build_graph(memory, model=Scripted(), tools=[weather, book]),
        )
        for text in ("My name is Ana.", "I keep the spare under the blue flowerpot.", "echo hello", "1/3"):
            say(plain, text, "plain")
        for text in ("Where is the spare key?", "Will it rain in Oslo?"):
            say(chatting, text, "chat")
        try:
            say(chatting, "Tell me a story.", "failed")
        except ThreadkeepError:
            say(chatting, "Book it.", "paused")
        for text in ("The safe word is zanzibar.", "forget that"):
            say(plain, text, "forgetting")
        say(plain, "My name is Bo.", "alone", user=None)
        say(own_graph(), "The key is under the mat.", "own", "cy", db=db)
        export_file(memory, "ana", export)
    ThreadkeepStore(db).put(("memories", "ana"), "1", {"text": "Plays the cello"})


if __name__ == "__main__":
    write(*sys.argv[1:])
