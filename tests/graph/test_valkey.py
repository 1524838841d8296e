import asyncio
import re
import shutil
from pathlib import Path

import pytest
import servers
from langgraph_checkpoint_aws import AsyncValkeySaver, ValkeySaver
from valkey import Valkey

from threadkeep import Memory, ThreadkeepError, build_graph

pytestmark = pytest.mark.skipif(not shutil.which("valkey-server"), reason=servers.NO_VALKEY)

CONFIG = {"configurable": {"thread_id": "t", "user_id": "u"}}


@pytest.fixture
def valkey():
    with servers.ValkeyServer() as server:
        yield server


@pytest.fixture
def graph(valkey, sqlite_db):
    with ValkeySaver.from_conn_string(valkey.url) as saver:
        yield build_graph(sqlite_db, checkpointer=saver, embeddings="none")


def say(graph, text, config=CONFIG):
    return graph.invoke({"messages": [("user", text)]}, config)


def texts(messages):
    return [message.text for message in messages]


def held(valkey, thread="t"):
    """Every checkpoint of the thread, with its writes, as text."""
    with ValkeySaver.from_conn_string(valkey.url) as saver:
        return repr(list(saver.list({"configurable": {"thread_id": thread}})))


def keys(valkey):
    with Valkey.from_url(valkey.url) as client:
        return client.keys()


def test_the_window_is_in_valkey_and_the_archive_in_the_database(graph, sqlite_db):
    for number in range(5):
        say(graph, f"{number}+0")
    window = graph.checkpointer.get_tuple(CONFIG).checkpoint["channel_values"]["messages"]
    assert texts(window)[::2] == ["2+0", "3+0", "4+0"]
    assert len(graph.setup.memory.history("u")) == 10
    assert not list(build_graph(sqlite_db).checkpointer.list(None))


@pytest.mark.parametrize("saved", [True, False])
def test_a_conversation_goes_on_after_valkey_restarts_with_its_data_or_without(graph, valkey, sqlite_db, saved):
    say(graph, "计算9+8")
    valkey.restart(saved)
    assert bool(keys(valkey)) == saved
    assert say(graph, "这个结果乘3")["result"] == "51"
    with ValkeySaver.from_conn_string(valkey.url) as saver:
        state = say(build_graph(sqlite_db, checkpointer=saver, embeddings="none"), "1+1")
    assert texts(state["messages"])[::2] == ["计算9+8", "这个结果乘3", "1+1"]


@pytest.mark.parametrize("later_turns", [0, 4], ids=["in the window", "only in older checkpoints"])
def test_forgotten_text_leaves_valkey_at_the_threads_next_turn(graph, valkey, sqlite_db, later_turns):
    secret = say(graph, "The safe word is zanzibar.")["messages"][0]
    for number in range(later_turns):
        say(graph, f"{number}+0")
    with Memory(sqlite_db, embeddings="none") as elsewhere:
        elsewhere.forget("u", ids=[secret.id])
    assert "zanzibar" in held(valkey)
    assert "zanzibar" not in repr(graph.get_state(CONFIG).values)
    assert "zanzibar" not in repr(say(graph, "9+8"))
    assert "zanzibar" not in held(valkey)
    assert say(graph, "times 3")["result"] == "51"
    assert "times 3" in held(valkey)


def test_forgotten_text_that_another_thread_recalled_leaves_valkey_at_that_threads_next_turn(graph, valkey):
    other = {"configurable": {"thread_id": "other", "user_id": "u"}}
    say(graph, "The safe word is zanzibar.", other)
    say(graph, "I wrote the safe word down.")
    assert "zanzibar" in held(valkey)
    graph.setup.memory.forget("u", thread="other")
    say(graph, "9+8")
    assert "zanzibar" not in held(valkey)


def test_forgetting_everything_brings_nothing_back_from_valkey(graph, valkey):
    say(graph, "The safe word is zanzibar.")
    graph.setup.memory.forget("u", everything=True)
    assert "zanzibar" not in repr(graph.get_state(CONFIG).values)
    assert "zanzibar" not in repr(graph.get_state({"configurable": {"thread_id": "t"}}).values)
    assert texts(say(graph, "9+8")["messages"])[::2] == ["9+8"]
    assert "zanzibar" not in held(valkey) + repr(graph.setup.memory.history("u"))


def test_a_question_whose_call_failed_is_not_brought_back_once_forgotten(groq, graph, valkey):
    groq.fail(401)
    with pytest.raises(ThreadkeepError):
        say(graph, "The safe word is zanzibar.")
    graph.setup.memory.forget("u", thread="t")
    say(graph, "9+8")
    assert "zanzibar" not in held(valkey) + repr(graph.setup.memory.history("u"))


def test_a_turn_that_is_interrupted_after_forgetting_resumes_and_then_clears_valkey(graph, valkey):
    secret = say(graph, "The safe word is zanzibar.")["messages"][0]
    graph.setup.memory.forget("u", ids=[secret.id])
    graph.invoke({"messages": [("user", "9+8")]}, CONFIG, interrupt_before=["calculator"])
    assert graph.invoke(None, CONFIG)["result"] == "17"
    assert "zanzibar" not in held(valkey)


def test_forgetting_in_the_chat_clears_the_async_saver_at_once(valkey, sqlite_db):
    async def talk():
        async with AsyncValkeySaver.from_conn_string(valkey.url) as saver:
            graph = build_graph(sqlite_db, checkpointer=saver, embeddings="none")
            for text in ("9+8", "The safe word is zanzibar.", "forget that"):
                await graph.ainvoke({"messages": [("user", text)]}, CONFIG)
            assert "zanzibar" in held(valkey)
            await graph.ainvoke({"messages": [("user", "yes")]}, CONFIG)
            assert "zanzibar" not in held(valkey)
            return await graph.ainvoke({"messages": [("user", "times 3")]}, CONFIG)

    assert asyncio.run(talk())["result"] == "51"


def test_the_example_of_the_docs_runs(valkey):
    page = (Path(__file__).parents[2] / "docs/postgres.md").read_text(encoding="utf-8")
    [example] = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    exec(example.replace("valkey://localhost:6379", valkey.url), {})
    assert "2+3" in held(valkey, "t1")
