import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import pytest
from groq_server import Reply
from langchain_core.messages import HumanMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from processes import FORK, PATIENCE, Child, at_once

from threadkeep import Memory, ThreadkeepError, build_graph

WRITERS, TURNS = 8, 10


def config(thread="t", user="u"):
    return {"configurable": {"thread_id": thread, "user_id": user}}


def asking(text):
    return {"messages": [("user", text)]}


def texts(messages):
    return [message.text for message in messages]


def questions(writer, turns):
    return [f"echo w{writer}t{turn}" for turn in range(turns)]


def write(graph, writer, turns, durability):
    return [graph.invoke(asking(text), config(), durability=durability) for text in questions(writer, turns)]


def threads(db, turns, durability):
    graph = build_graph(db, embeddings="none")
    with ThreadPoolExecutor(WRITERS) as pool:
        return list(pool.map(lambda writer: write(graph, writer, turns, durability), range(WRITERS)))


def tasks(db, turns, durability):
    graph = build_graph(db, embeddings="none")

    async def awrite(writer):
        return [await graph.ainvoke(asking(text), config(), durability=durability) for text in questions(writer, turns)]

    async def together():
        return await asyncio.gather(*map(awrite, range(WRITERS)))

    return asyncio.run(together())


def processes(db, turns, durability):
    return at_once(lambda writer: write(build_graph(db, embeddings="none"), writer, turns, durability), WRITERS)


def forks_of_a_used_graph(db, turns, durability):
    graph = build_graph(db, embeddings="none")
    graph.invoke(asking("1+1"), config("warm", "another"))
    return at_once(lambda writer: write(graph, writer, turns, durability), WRITERS)


@pytest.mark.parametrize(("durability", "turns"), [(None, TURNS), ("async", 3)])
@pytest.mark.parametrize("writers", [threads, tasks, processes, forks_of_a_used_graph])
def test_writers_to_one_conversation_keep_every_turn_once_and_whole(db, writers, durability, turns):
    returned = writers(db, turns, durability)

    graph = build_graph(db, embeddings="none")
    said = graph.setup.memory.history("u", "t")
    assert [message.role for message in said] == ["user", "assistant"] * WRITERS * turns
    for question, reply in zip(said[::2], said[1::2], strict=True):
        assert reply.text.endswith(question.text.removeprefix("echo "))
        assert reply.parent_seq == question.seq
    for writer, states in enumerate(returned):
        assert [text for text in texts(said[::2]) if f"w{writer}" in text] == questions(writer, turns)
        for text, state in zip(questions(writer, turns), states, strict=True):
            until_then, window = texts(said[: texts(said).index(text) + 2]), texts(state["messages"])
            if durability:  # a checkpoint of another's bare input passes for a question that is not answered yet
                bare = {
                    text.removeprefix("echo ") for text, after in pairwise(window) if text[:4] == after[:4] == "echo"
                }
                window, until_then = (
                    [t for t in each if t.removeprefix("echo ") not in bare] for each in (window, until_then)
                )
            assert window == until_then[-len(window) if durability else -6 :]
    assert texts(graph.get_state(config()).values["messages"]) == texts(said[-6:])
    assert texts(graph.invoke(asking("1+1"), config())["messages"])[:4] == texts(said[-4:])


@pytest.mark.parametrize("durability", [None, "sync"])
def test_a_turn_that_overtakes_a_slow_one_neither_waits_for_it_nor_takes_its_question(db, groq, durability):
    graph, gate = build_graph(db, embeddings="none"), threading.Event()
    groq.say("Slow reply.", gate=gate)
    groq.say("Quick reply.")
    with ThreadPoolExecutor(1) as pool:
        slow = pool.submit(graph.invoke, asking("Slow question?"), config(), durability=durability)
        groq.wait_for_requests(1)
        quick = graph.invoke(asking("Quick question?"), config(), durability=durability)
        assert texts(quick["messages"]) == ["Quick question?", "Quick reply."]
        assert not slow.done()
        gate.set()
    whole = ["Quick question?", "Quick reply.", "Slow question?", "Slow reply."]
    assert texts(slow.result()["messages"]) == texts(graph.setup.memory.history("u")) == whole
    graph.invoke(asking("And now?"), config())
    assert [message["content"] for message in groq.requests[-1]["messages"][1:]] == [*whole, "And now?"]


def in_threads(graph, count):
    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(lambda n: graph.invoke(asking(f"Story {n}?"), config(f"t{n}")), range(count)))


def in_tasks(graph, count):
    async def together():
        return await asyncio.gather(*(graph.ainvoke(asking(f"Story {n}?"), config(f"t{n}")) for n in range(count)))

    return asyncio.run(together())


def in_processes(graph, count):
    return at_once(lambda n: graph.invoke(asking(f"Story {n}?"), config(f"t{n}")), count)


# More threads than PostgreSQL's pool has connections, and more tasks than an event loop has threads.
@pytest.mark.parametrize(("talk", "count"), [(in_threads, 12), (in_tasks, 40), (in_processes, 3)])
def test_conversations_do_not_wait_for_each_others_model_calls(db, groq, talk, count):
    graph, all_have_asked = build_graph(db, embeddings="none"), threading.Barrier(count)
    graph.setup.chat._client._build()  # imports the SDK once, not in each child
    groq.respond = lambda request: Reply(f"Re: {request['messages'][-1]['content']}", gate=all_have_asked)
    states = talk(graph, count)
    assert not all_have_asked.broken
    assert [texts(state["messages"]) for state in states] == [[f"Story {n}?", f"Re: Story {n}?"] for n in range(count)]


def test_of_users_who_begin_one_thread_at_once_only_one_gets_it(db):
    graph = build_graph(db, embeddings="none")

    def begin(number):
        try:
            return graph.invoke(asking(f"{number}+0"), config(user=f"u{number}"))["result"]
        except ThreadkeepError as error:
            assert "another user" in str(error)
            return None

    [winner] = [result for result in at_once(begin, 6) if result]
    assert [number for number in "012345" if graph.setup.memory.history(f"u{number}")] == [winner]


def test_a_forked_worker_loses_nothing_when_its_parent_closes_the_database(db):
    memory, began, closed = Memory(db, embeddings="none"), FORK.Event(), FORK.Event()
    graph = build_graph(memory)
    graph.invoke(asking("1+1"), config())

    def work():
        graph.invoke(asking("2+2"), config())
        began.set()
        assert closed.wait(PATIENCE)
        graph.invoke(asking("3+3"), config())

    worker = Child(work)
    assert began.wait(PATIENCE)
    memory.close()
    closed.set()
    worker.result()
    with Memory(db, embeddings="none") as reopened:
        assert texts(reopened.history("u"))[::2] == ["1+1", "2+2", "3+3"]


def test_a_fork_while_another_thread_writes_leaves_the_child_no_lock(db):
    graph, enough = build_graph(db, embeddings="none"), threading.Event()
    graph.invoke(asking("1+1"), config())

    def keep_writing():
        while not enough.is_set():
            graph.setup.memory.add("another", [{"text": "noise"}] * 20)

    with ThreadPoolExecutor(1) as pool:
        writing = pool.submit(keep_writing)
        children = [Child(lambda: graph.invoke(asking("2+2"), config())["result"]) for _ in range(4)]
        enough.set()
    writing.result()
    assert [child.result() for child in children] == ["4"] * 4


@pytest.mark.parametrize("durability", [None, "sync"])
def test_text_forgotten_during_a_turn_is_in_neither_its_reply_nor_its_checkpoints(db, groq, durability):
    graph, gate = build_graph(db, embeddings="none"), threading.Event()
    memory = graph.setup.memory
    secret = graph.invoke(asking("The safe word is zanzibar."), config())["messages"][0]
    groq.say("It is zanzibar.", gate=gate)
    with ThreadPoolExecutor(1) as pool:
        turn = pool.submit(graph.invoke, asking("What was it?"), config(), durability=durability)
        groq.wait_for_requests(2)
        memory.forget("u", ids=[secret.id])
        gate.set()
    assert "zanzibar" not in repr([turn.result(), memory.history("u"), list(graph.checkpointer.list(None))])


def test_a_turn_that_starts_from_an_overtaken_runs_checkpoint_sees_what_overtook_it(db):
    graph = build_graph(db, embeddings="none")
    graph.invoke(asking("echo one"), config(), interrupt_before=["reply"])
    graph.setup.memory.add("u", [("user", "In between."), ("assistant", "Indeed.")], thread="t")
    graph.invoke(None, config(), interrupt_before=["remember"])
    window = texts(graph.invoke(asking("echo two"), config())["messages"])
    assert window == texts(graph.setup.memory.history("u", "t"))
    assert "In between." in window


def test_a_checkpoint_of_another_runs_bare_input_sets_no_later_turn_aside(db):
    first = {"messages": [HumanMessage("echo one", id="q1")]}
    graph = build_graph(db, embeddings="none")
    graph.invoke(first, config())
    graph.invoke(asking("echo two"), config())
    stale = StateGraph(MessagesState).add_node("idle", lambda state: None).add_edge(START, "idle")
    stale.compile(saver := InMemorySaver()).invoke(first, config())
    build_graph(db, embeddings="none", checkpointer=saver).invoke(asking("echo three"), config())
    assert texts(graph.setup.memory.history("u", "t"))[::2] == ["echo one", "echo two", "echo three"]
