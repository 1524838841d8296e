"""Files that LangGraph's own SqliteSaver wrote."""

import json
import operator
import pickle
import sqlite3
from contextlib import closing
from datetime import datetime
from typing import Annotated, TypedDict

import ormsgpack
import pytest
from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage, SystemMessage, ToolMessage
from langgraph.channels.delta import DeltaChannel
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, MessagesState, StateGraph, add_messages
from talk import texts

from threadkeep import Memory, ThreadkeepError, build_graph
from threadkeep.formats import import_file
from threadkeep.formats.files import import_with_report
from threadkeep.transfer import Reason


@pytest.fixture
def old(tmp_path):
    (tmp_path / "old").mkdir()
    return tmp_path / "old" / "old.db"


@pytest.fixture
def memory(db):
    with Memory(db, embeddings="none") as opened:
        yield opened


def config(thread, user=None):
    return {"configurable": {"thread_id": thread} | ({"user_id": user} if user else {})}


def keep_a_window(state):
    trimmed = [RemoveMessage(message.id) for message in state["messages"][:-1]]
    return {"messages": [*trimmed, AIMessage(f"Re: {state['messages'][-1].text}")]}


def graph_on(saver, node=keep_a_window, state=MessagesState):
    return StateGraph(state).add_node("reply", node).add_edge(START, "reply").compile(saver)


def chat(path, *turns, node=keep_a_window, state=MessagesState, **options):
    with SqliteSaver.from_conn_string(str(path)) as saver:
        for given, *where in turns:
            graph_on(saver, node, state).invoke({"messages": given}, config(*where), **options)


def change(path, sql, *parameters):
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute(sql, parameters)


@pytest.mark.parametrize("durability", ["sync", "exit"])
def test_threads_come_whole_with_their_dates_and_users_and_the_file_is_unchanged(memory, old, durability):
    began = datetime.now().astimezone()
    turns = [("I live in Leeds.", "t1", "bo"), ("Hi", "t2"), ("Two", "t1", "bo"), ("Three", "t1", "bo")]
    chat(old, *turns, durability=durability)
    ended, before = datetime.now().astimezone(), old.read_bytes()
    assert [import_file(memory, "ana", old) for _ in range(2)] == [8, 0]
    said = memory.history("bo", "t1")
    assert texts(said) == ["I live in Leeds.", "Re: I live in Leeds.", "Two", "Re: Two", "Three", "Re: Three"]
    assert began < said[0].at < said[2].at < said[4].at < ended
    assert (texts(memory.history("ana")), memory.facts("bo")[0].value) == (["Hi", "Re: Hi"], "Leeds")
    assert (list(old.parent.iterdir()), old.read_bytes()) == ([old], before)


def test_a_thread_goes_on_under_its_id_and_only_for_its_user(memory, old):
    chat(old, ([HumanMessage("Hello", id="m1")], "t", "bo"))
    import_file(memory, "ana", old)
    graph = build_graph(memory)
    with pytest.raises(ThreadkeepError, match="another user"):
        graph.invoke({"messages": "1+1"}, config("t", "ana"))
    window = graph.invoke({"messages": "1+1"}, config("t", "bo"))["messages"]
    assert (window[0].id, texts(window[:3])) == ("m1", ["Hello", "Re: Hello", "1+1"])


def test_tool_calls_results_and_instructions_keep_their_parts(memory, old):
    calls = [{"id": "c1", "name": "weather", "args": {"city": "Köln"}}, {"id": "c2", "name": "tide", "args": {}}]
    steps = [
        AIMessage([{"type": "thinking", "thinking": "Hm"}, {"type": "text", "text": "Looking."}], tool_calls=calls),
        ToolMessage("Rain", tool_call_id="c1"),
        ToolMessage("No sea", tool_call_id="c2", name="tide", status="error"),
        AIMessage("It rains."),
    ]
    chat(old, ([SystemMessage("Be brief."), HumanMessage("Rain?")], "t"), node=lambda state: {"messages": steps})
    import_file(memory, "ana", old)
    found = [(m.role, m.text, {k: v for k, v in m.details.items() if k != "imported"}) for m in memory.history("ana")]
    assert found == [
        ("system", "Be brief.", {"pinned": True}),
        ("user", "Rain?", {}),
        ("tool", 'Looking.\nweather({"city": "Köln"})\ntide({})', {"calls": calls, "said": "Looking."}),
        ("tool", "Rain", {"call_id": "c1", "tool": "weather"}),
        ("tool", "No sea", {"call_id": "c2", "tool": "tide", "failed": True}),
        ("assistant", "It rains.", {}),
    ]


def test_a_fork_replaces_the_branch_that_an_earlier_import_brought(memory, old):
    chat(old, ("One", "t"), ("Two", "t"))
    import_file(memory, "ana", old)
    with SqliteSaver.from_conn_string(str(old)) as saver:
        graph = graph_on(saver)
        *_, after_one = (state for state in graph.get_state_history(config("t")) if not state.next)
        graph.invoke({"messages": "Deux"}, after_one.config)
    for _ in range(2):
        import_file(memory, "ana", old)
        assert texts(memory.history("ana")) == ["One", "Re: One", "Deux", "Re: Deux"]


class Added(TypedDict):
    messages: Annotated[list, operator.add]


class Windowed(TypedDict):
    messages: Annotated[list, lambda held, new: (held + new)[-3:]]


def add_all(held, writes):
    for write in writes:
        held = add_messages(held, write)
    return held


class Deltas(TypedDict):
    messages: Annotated[list, DeltaChannel(add_all, snapshot_frequency=3)]


@pytest.mark.parametrize("state", [Added, Windowed, Deltas])
def test_other_reducers_and_messages_without_ids_lose_no_repeat(memory, old, state):
    turns = [([{"role": "user", "content": "ok"}], "t") for _ in range(3)]
    replies = iter("abc")
    chat(old, *turns, node=lambda _: {"messages": [AIMessage(next(replies))]}, state=state)
    assert [import_file(memory, "ana", old) for _ in range(2)] == [6, 0]
    assert texts(memory.history("ana")) == ["ok", "a", "ok", "b", "ok", "c"]


def test_threads_that_share_a_message_id_each_stay_whole(memory, old):
    chat(old, *(([HumanMessage(f"In {thread}", id="1")], thread) for thread in "ab"))
    assert [import_file(memory, "ana", old) for _ in range(2)] == [4, 0]
    assert texts(memory.history("ana", "b")) == ["In b", "Re: In b"]


def test_a_file_in_use_is_read_with_its_log(memory, old):
    with SqliteSaver.from_conn_string(str(old)) as saver:
        graph_on(saver).invoke({"messages": "Hi"}, config("t"))
        assert import_file(memory, "ana", old) == 2


def test_checkpoints_in_json_are_read(memory, old):
    chat(old, ("Hi", "t"))
    message = {"lc": 1, "type": "constructor", "id": ["HumanMessage"], "kwargs": {"content": "Old", "type": "human"}}
    saved = {"ts": "2024-08-01T10:00:00+00:00", "channel_values": {"messages": [message]}}
    change(old, "UPDATE checkpoints SET type = 'json', checkpoint = ?", json.dumps(saved).encode())
    import_file(memory, "ana", old)
    assert [(message.text, message.at.year) for message in memory.history("ana")] == [("Old", 2024)]


class MakesAFile:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


def test_no_object_is_built_and_a_thread_that_cannot_be_read_stops_no_other(memory, old, tmp_path):
    chat(old, *(("Hi", thread) for thread in ("pickled", "calling", "damaged", "sound")))
    made = tmp_path / "made"
    call = ormsgpack.Ext(0, ormsgpack.packb(["os", "mkdir", str(made)]))
    values = {"messages": [["user", "Kept"]], "other": call}
    sql = "UPDATE checkpoints SET type = ?, checkpoint = ? WHERE thread_id = ?"
    change(old, sql, "pickle", pickle.dumps(MakesAFile(made)), "pickled")
    change(old, sql, "msgpack", ormsgpack.packb({"channel_values": values}), "calling")
    change(old, sql, "msgpack", b"\xc1", "damaged")
    report = import_with_report(memory, "ana", old)
    assert not made.exists()
    assert report.left_out == {Reason.NOT_PLAIN_DATA: 1, Reason.DAMAGED: 1}
    assert sorted(texts(memory.history("ana"))) == ["Hi", "Kept", "Re: Hi"]


def test_a_thread_whose_id_another_user_has_here_is_left_out(memory, old):
    build_graph(memory).invoke({"messages": "1+1"}, config("t", "cy"))
    chat(old, ("Hi", "t", "bo"))
    assert import_with_report(memory, "ana", old).left_out == {Reason.ANOTHER_USER: 1}
    assert memory.history("bo") == []


def test_a_forgotten_thread_stays_out(memory, old):
    chat(old, ("Hi", "t", "bo"))
    import_file(memory, "ana", old)
    memory.forget("bo", thread="t")
    assert import_with_report(memory, "ana", old).left_out == {Reason.FORGOTTEN_THREAD: 1}


def test_other_sqlite_files_are_refused_by_their_kind(old, sqlite_db, tmp_path):
    change(old, "CREATE TABLE notes (text)")
    Memory(tmp_path / "ours.db", embeddings="none").close()
    (tmp_path / "cut.db").write_bytes(old.read_bytes()[:50])
    causes = {old: "without the checkpoints", "ours.db": "a Threadkeep database", "cut.db": "SQLite cannot read"}
    with Memory(sqlite_db, embeddings="none") as memory:
        for path, cause in (causes | {sqlite_db: "the database itself"}).items():
            with pytest.raises(ThreadkeepError, match=cause):
                import_file(memory, "ana", path)
