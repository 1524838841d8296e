"""A program written against the documented API of the release with format 2 (commit 818aaaf). It must not change.

Run under that release, `python program.py DB EXPORT` wrote the files beside it; PostgreSQL's through
`pg_dump --schema threadkeep --extension vector --inserts --no-owner`.
"""

import sys
from contextlib import suppress

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import tool
from langgraph.types import interrupt

from threadkeep import Memory, ThreadkeepError, build_graph
from threadkeep.formats import export_file
from threadkeep.records import Document, Passage

REPLIES = {
    "Book it.": AIMessage("", tool_calls=[{"name": "book", "args": {"what": "ferry"}, "id": "c1"}]),
    "Any tips for the safe?": AIMessage("Oil the hinges. Do not write zanzibar on the door."),
}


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
        reply = REPLIES.get(asked, AIMessage(f"Re: {asked}")).model_copy()
        return ChatResult(generations=[ChatGeneration(message=reply)])


@tool
def book(what: str) -> str:
    """Book something, once the user agrees."""
    return f"{what}: {interrupt('Really?')}"


def config(thread):
    return {"configurable": {"thread_id": thread, "user_id": "ana"}}


def send(graph, thread, *messages):
    return graph.invoke({"messages": list(messages)}, config(thread))["messages"]


def chatting(memory):
    return build_graph(memory, model=Scripted(), tools=[book], max_steps=3)


def write(db, export):
    with Memory(db) as memory:
        graph, plain = chatting(memory), build_graph(memory, model="none")
        send(graph, "edited", ("system", "Be brief."), "Hello")
        send(graph, "edited", HumanMessage("I am allergic to peanuts.", id="allergy"))
        send(graph, "edited", "And kiwi?")
        send(graph, "edited", HumanMessage("I am allergic to walnuts.", id="allergy"))
        send(graph, "regenerated", RemoveMessage(send(graph, "regenerated", "A joke?")[-1].id))

        memory.add(
            "ana", [{"text": "The boat is at pier 4.", "id": "pier", "metadata": {"kind": "note"}}], thread="boat"
        )
        memory.add("ana", [{"role": "assistant", "text": "I will note the pier."}], thread="boat")
        memory.update("ana", "pier", text="The boat is at pier 9.")
        memory.add("ana", [{"text": "I bought a boat.", "at": "2020-01-01T10:00:00+00:00"}], thread="boat")
        memory.summarize("ana", thread="boat", model="none")

        memory.add("ana", [{"text": "The word for the safe is zanzibar.", "id": "safe"}])
        send(graph, "saw", "Any tips for the safe?")
        send(plain, "quoted", "What is the word for the safe?")
        memory.learn("ana", Document("tides.md", "/tides.md", (Passage("Tidal power is expensive.", "Costs"),)))
        memory.set_preference("ana", "favorite_topics", ["bees", "moss"])
        memory.set_preference("ana", "favorite_topics", ["bees", "tides"])

        send(plain, "lost", HumanMessage("echo marzipan", id="lost"))
        send(plain, "lost", "1/3")
        memory.forget("ana", ids=["lost"])
        send(plain, "sums", "1/3")
        with suppress(ThreadkeepError):
            send(graph, "failed", "Tell me a story.")
        send(graph, "paused", "Book it.")
        export_file(memory, "ana", export)


if __name__ == "__main__":
    write(*sys.argv[1:])
