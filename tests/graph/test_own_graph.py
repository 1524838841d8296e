import asyncio
from dataclasses import dataclass

import pytest
from langchain_core.messages import AIMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

from threadkeep import Memory, ThreadkeepError, build_graph
from threadkeep.nodes import remember, render_memory


class State(MessagesState):
    memory: str


@tool
def weather(city: str) -> str:
    """The weather in a city."""
    return f"Sunny in {city}."


@pytest.fixture(autouse=True)
def no_vectors(isolated, monkeypatch):
    monkeypatch.setenv("THREADKEEP_EMBEDDER", "none")


@pytest.fixture
def seen():
    """The states that the user's own node was given."""
    return []


def own_graph(seen, saver=None, state=State, **options):
    def agent(state):
        seen.append(state)
        last = state["messages"][-1]
        if last.type == "human" and last.text.startswith("Weather in "):
            call = {"name": "weather", "args": {"city": last.text.split()[-1]}, "id": f"call{len(seen)}"}
            return {"messages": [AIMessage("", tool_calls=[call])]}
        return {"messages": [AIMessage(f"Reply {len(seen)}.")]}

    graph = StateGraph(state, **options)
    graph.add_sequence([render_memory, agent]).add_node(remember).add_node("tools", ToolNode([weather]))
    graph.add_edge(START, "render_memory").add_edge("tools", "agent")
    graph.add_conditional_edges("agent", tools_condition, {"tools": "tools", "__end__": "remember"})
    return graph.compile(saver)


def config(db, thread="t", user="u", **more):
    return {"configurable": {"db": db, "thread_id": thread, "user_id": user, **more}}


def sync(graph, text, config):
    return graph.invoke({"messages": [("user", text)]}, config)


def in_a_loop(graph, text, config):
    return asyncio.run(graph.ainvoke({"messages": [("user", text)]}, config))


def texts(messages):
    return [message.text for message in messages]


def history(db, user="u"):
    with Memory(db) as memory:
        return memory.history(user)


savers = pytest.mark.parametrize("saver", [InMemorySaver, lambda: None], ids=["stock saver", "no saver"])


@savers
@pytest.mark.parametrize("say", [sync, in_a_loop])
def test_it_gets_a_window_an_archive_and_recall_across_threads(db, seen, saver, say):
    graph, asked = (
        own_graph(seen, saver()),
        ["My name is Ana", "The key is under the flowerpot.", "One", "Two", "Three"],
    )
    for text in asked:
        state = say(graph, text, config(db))
    said = texts(history(db))
    assert said == [text for number, question in enumerate(asked, 1) for text in (question, f"Reply {number}.")]
    assert texts(seen[-1]["messages"]) == said[-8:-1][-7:]
    assert texts(state["messages"]) == said[-6:]
    say(graph, "Where is the key?", config(db, "another"))
    assert "flowerpot" in seen[-1]["memory"]
    assert "Ana" in seen[-1]["memory"]
    say(graph, "Where is the key?", config(db, "theirs", "stranger"))
    assert seen[-1]["memory"] == ""


@savers
@pytest.mark.parametrize("say", [sync, in_a_loop])
def test_a_tool_loop_is_archived_once_and_no_result_loses_its_call(sqlite_db, seen, saver, say):
    graph = own_graph(seen, saver())
    for text in ("Weather in Porto", "Thanks", "Weather in Faro", "Weather in Braga"):
        say(graph, text, config(sqlite_db))
    loop = ["user", "tool", "tool", "assistant"]
    assert [message.role for message in history(sqlite_db)] == [*loop, "user", "assistant", *loop, *loop]
    assert texts(history(sqlite_db))[1:3] == ['weather({"city": "Porto"})', "Sunny in Porto."]
    for state in seen:
        calls = [call["id"] for message in state["messages"] for call in getattr(message, "tool_calls", ())]
        assert calls == [message.tool_call_id for message in state["messages"] if message.type == "tool"]
        assert state["messages"][0].type == "human"


def test_a_plain_messages_state_with_a_stock_sqlite_saver_goes_on_after_a_restart(sqlite_db, seen):
    for text in ("One", "Two"):
        with SqliteSaver.from_conn_string("theirs.db") as saver:
            state = sync(own_graph(seen, saver, MessagesState), text, config(sqlite_db))
    assert list(state) == ["messages"]
    assert texts(state["messages"]) == texts(history(sqlite_db)) == ["One", "Reply 1.", "Two", "Reply 2."]


def test_it_shares_a_thread_with_our_graph(sqlite_db, seen):
    theirs, ours = own_graph(seen, InMemorySaver()), build_graph(sqlite_db)
    for graph, text in ((theirs, "One"), (ours, "9+8"), (theirs, "Two"), (ours, "times 3")):
        state = sync(graph, text, config(sqlite_db))
    assert texts(seen[-1]["messages"])[::2] == ["One", "9+8", "Two"]
    assert state["result"] == "51"


@savers
def test_a_system_message_sent_with_each_turn_reaches_the_model_each_time(sqlite_db, seen, saver):
    graph = own_graph(seen, saver())
    for text in ("One", "Two", "Three"):
        graph.invoke({"messages": [("system", "Be brief."), ("user", text)]}, config(sqlite_db))
        assert (
            [m.text for m in seen[-1]["messages"] if m.type == "system"]
            == [seen[-1]["messages"][0].text]
            == ["Be brief."]
        )
    assert [message.text for message in history(sqlite_db) if message.role == "user"] == ["One", "Two", "Three"]


def test_a_client_that_sends_the_returned_messages_back_stores_no_duplicate(sqlite_db, seen):
    graph, messages = own_graph(seen), []
    for text in ("One", "Weather in Porto", "Two", "Three", "Four"):
        messages = graph.invoke({"messages": [*messages, ("user", text)]}, config(sqlite_db))["messages"]
        assert texts(messages)[-2] in (text, "Sunny in Porto.")
    assert len(history(sqlite_db)) == 12
    assert texts(messages) == texts(history(sqlite_db))[-6:]


@pytest.mark.parametrize("everything", [False, True])
def test_forgotten_text_leaves_the_window_and_is_not_stored_again(sqlite_db, seen, everything):
    graph = own_graph(seen, InMemorySaver())
    sync(graph, "The safe word is zanzibar.", config(sqlite_db))
    with Memory(sqlite_db) as memory:
        memory.forget("u", **({"everything": True} if everything else {"thread": "t"}))
    state = sync(graph, "What is the safe word?", config(sqlite_db))
    assert "zanzibar" not in repr([state, seen[-1], history(sqlite_db)])


def test_the_database_user_and_window_may_come_from_the_environment_and_the_context(tmp_path, seen):
    @dataclass
    class Context:
        user_id: str
        window: int

    graph = own_graph(seen, context_schema=Context)
    for text in ("One", "Two"):
        state = graph.invoke({"messages": [text]}, {"configurable": {"thread_id": "t"}}, context=Context("ana", 2))
    assert texts(state["messages"]) == ["Two", "Reply 2."]
    assert len(history(tmp_path / "default.db", "ana")) == 4


def test_a_missing_thread_or_another_users_is_refused_before_the_model_sees_anything(sqlite_db, seen):
    graph = own_graph(seen, None)
    sync(graph, "One", config(sqlite_db))
    with pytest.raises(ThreadkeepError, match="thread_id"):
        sync(graph, "Two", {"configurable": {"db": sqlite_db}})
    with pytest.raises(ThreadkeepError, match="another user"):
        sync(graph, "Two", config(sqlite_db, user="stranger"))
    assert len(seen) == 1
