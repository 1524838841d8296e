import asyncio

import pytest
from groq_server import Reply
from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage, ToolMessage
from langchain_core.tools import tool
from talk import config, say, stored_bytes, texts, turn

from threadkeep import Memory, ThreadkeepError, build_graph, limits


@pytest.fixture
def graph(memory):
    return build_graph(memory)


def test_the_name_and_the_last_result_survive_a_restart_between_any_two_lines(db):
    replies = [say(build_graph(db), line) for line in ["我叫wp", "我叫什么", "计算9+8", "这个结果乘3", "echo hello"]]
    assert "wp" in replies[1]
    assert replies[2:] == ["计算结果：17", "计算结果：51", "Echo Tool 收到：hello"]
    assert "wp" not in say(build_graph(db), "我叫什么", thread="t2", user="someone else")


def test_with_a_model_only_the_chat_turns_call_it(db, groq):
    groq.respond = lambda request: Reply("你叫wp" if "wp" in str(request["messages"][:-1]) else "你好")
    replies = [say(build_graph(db), line) for line in ["我叫wp", "我叫什么", "计算9+8", "这个结果乘3"]]
    assert replies == ["你好", "你叫wp", "计算结果：17", "计算结果：51"]
    assert len(groq.requests) == 2
    assert say(build_graph(db), "我叫什么", thread="t2", user="someone else") == "你好"


@pytest.mark.parametrize("line", ["echo  Two  *words* 1+1", "wiederhole: Two  *words* 1+1", "repita: Two  *words* 1+1"])
def test_echo_gives_the_text_back_unchanged(sqlite_db, line):
    state = turn(build_graph(sqlite_db), line)
    assert (state["tool"], state["result"], state["messages"][-1].content) == ("echo", *["Two  *words* 1+1"] * 2)


@pytest.mark.parametrize("bad", ["计算1/0", "计算abc"])
def test_a_bad_sum_is_an_answer_and_leaves_the_last_result(graph, bad):
    say(graph, "计算6*7")
    state = turn(graph, bad)
    assert (state["tool"], state["result"]) == ("calculator", None)
    assert state["messages"][-1].content.startswith("计算错误：")
    assert turn(graph, "这个结果加1")["result"] == "43"


def test_a_follow_up_uses_the_unrounded_result_even_after_it_left_the_window(graph):
    for line in ["1/3", "echo a", "echo b", "echo c", "echo d"]:
        say(graph, line)
    assert turn(graph, "times 3")["result"] == "1"


def test_an_ambiguous_number_is_read_by_the_language_and_shown(graph):
    german, english = turn(graph, "Was ist 1.250 mal 2?"), turn(graph, "what is 1.250 times 2?")
    assert (german["result"], english["result"]) == ("2500", "2.5")
    assert "1250" in german["messages"][-1].content


def test_nothing_of_one_turns_routing_shows_in_the_next(graph):
    say(graph, "2+2")
    state = turn(graph, "The weather is fine.")
    assert (state["tool"], state["result"]) == ("none", None)
    assert set(state) == {"messages", "tool", "result", "memory"}


@pytest.mark.parametrize(("window", "kept"), [(1, 2), (4, 4), (5, 4), (6, 6)])
def test_the_window_holds_whole_turns_and_the_archive_holds_all(memory, window, kept):
    graph = build_graph(memory, window=window)
    for number in range(5):
        say(graph, f"echo {number}")
    said = texts(memory.history("wp", thread="t1"))
    assert said == [text for number in range(5) for text in (f"echo {number}", str(number))]
    assert texts(graph.get_state(config()).values["messages"]) == said[-kept:]


def test_trimming_never_parts_a_tool_result_from_its_call(memory):
    graph = build_graph(memory, window=4)
    call = AIMessage("", tool_calls=[{"id": "c1", "name": "weather", "args": {"city": "Oslo"}}])
    earlier = [HumanMessage("Weather?"), call, ToolMessage("rain", tool_call_id="c1"), AIMessage("It rains.")]
    state = graph.invoke({"messages": [*earlier, HumanMessage("echo ok")]}, config())
    assert texts(state["messages"]) == ["echo ok", "ok"]
    assert texts(memory.history("wp"))[:4] == ["Weather?", 'weather({"city": "Oslo"})', "rain", "It rains."]


@pytest.mark.parametrize(
    "messages",
    [
        "2+3",
        ("user", "2+3"),
        [{"role": "user", "content": "2+3"}],
        [HumanMessage("2+3")],
        [{"type": "human", "id": "m1", "content": [{"type": "text", "text": "2+3"}]}],
    ],
)
def test_every_shape_of_input_is_read(sqlite_db, messages):
    assert build_graph(sqlite_db).invoke({"messages": messages}, config())["result"] == "5"


def test_a_message_id_that_another_thread_has_loses_no_turn(graph, memory):
    for thread, text in [("t1", "echo a"), ("t2", "echo a"), ("t3", "echo b"), ("t3", "echo c")]:
        graph.invoke({"messages": [HumanMessage(text, id="1")]}, config(thread))
    assert texts(memory.history("wp")) == ["echo a", "a", "echo a", "a", "echo c", "c"]


@pytest.mark.parametrize(
    ("given", "settings", "cause"),
    [
        ([("user", "hi")], None, "thread_id"),
        ([("user", "hi")], {"configurable": {"user_id": "wp"}}, "thread_id"),
        ([], config(), "no message"),
        ([("user", " \n")], config(), "empty"),
        ([("user", "x" * (limits.MESSAGE_CHARS + 1))], config(), "the limit is 100,000"),
        ([("user", "a\ud800")], config(), "not valid Unicode"),
        ([("assistant", "hi")], config(), "must be the user's"),
        ([{"role": "user", "content": [{"type": "audio", "url": "x"}]}], config(), "not text or a picture"),
        ([42], config(), "shape"),
        ([("user", "hi")], config(window=0), "window"),
    ],
)
def test_bad_input_is_refused_and_changes_nothing(sqlite_db, given, settings, cause):
    graph = build_graph(sqlite_db)
    before = stored_bytes(sqlite_db)
    with pytest.raises(ThreadkeepError, match=cause):
        graph.invoke({"messages": given}, settings)
    assert stored_bytes(sqlite_db) == before


def test_all_four_ways_to_run_share_one_thread(graph):
    def message(text):
        return {"messages": [("user", text)]}

    async def the_async_ones():
        await graph.ainvoke(message("times 3"), config())
        return [state async for state in graph.astream(message("times 5"), config(), stream_mode="values")][-1]

    graph.invoke(message("1+1"), config())
    nodes = [node for update in graph.stream(message("times 2"), config()) for node in update]
    assert nodes == ["render_memory", "route", "calculator", "reply", "remember"]
    assert asyncio.run(the_async_ones())["result"] == "60"
    assert [snapshot.values["result"] for snapshot in graph.get_state_history(config())] == ["60", "12", "4", "2"]


def test_a_reply_is_on_disk_before_a_stream_shows_it(graph, memory):
    for update in graph.stream({"messages": [("user", "echo now")]}, config()):
        if "reply" in update:
            break
    assert texts(memory.history("wp")) == ["echo now", "now"]


def test_update_state_edits_the_window_and_what_it_adds_is_archived(graph, memory):
    first = turn(graph, "echo a")["messages"]
    removed = [RemoveMessage(id=message.id) for message in first]
    graph.update_state(config(), {"messages": [*removed, HumanMessage("added"), AIMessage("by hand")]})
    assert texts(turn(graph, "echo b")["messages"]) == ["added", "by hand", "echo b", "b"]
    assert texts(memory.history("wp")) == ["echo a", "a", "added", "by hand", "echo b", "b"]


def test_time_travel_goes_on_from_the_earlier_turn(graph):
    say(graph, "2+2")
    earlier = graph.get_state(config()).config
    say(graph, "100+1")
    assert graph.invoke({"messages": [("user", "times 3")]}, earlier)["result"] == "12"
    assert texts(graph.get_state(config()).values["messages"])[::2] == ["2+2", "times 3"]


def test_another_user_on_a_thread_is_refused(graph, memory):
    say(graph, "My name is Ana.")
    for stranger in ("bob", None):
        with pytest.raises(ThreadkeepError, match="belongs to another user"):
            say(graph, "What's my name?", user=stranger)
    with pytest.raises(ThreadkeepError, match="belongs to another user"):
        graph.get_state(config(user="bob"))
    assert len(memory.history("wp")) == 2


def test_a_thread_with_no_user_is_its_own_user_even_under_a_users_id(graph, memory):
    say(graph, "My name is Ana.", user="ana")
    say(graph, "My name is Bo.", thread="t2", user=None)
    assert "Ana" not in say(graph, "What's my name?", thread="ana", user=None)
    assert "Bo" not in say(graph, "What's my name?", thread="t3", user=None)
    assert "Bo" in say(graph, "What's my name?", thread="t2", user=None)
    assert [fact.value for user in ("ana", "t2") for fact in memory.facts(user)] == ["Ana", "Bo"]


def test_a_thread_that_was_added_can_be_continued(db):
    with Memory(db) as memory:
        memory.add("wp", [{"text": "Hello", "thread": "old"}, {"text": "Hi!", "role": "assistant", "thread": "old"}])
    assert texts(turn(build_graph(db), "echo more", thread="old")["messages"]) == ["Hello", "Hi!", "echo more", "more"]


@tool
def weather(city: str) -> str:
    """The weather in a city."""
    if city == "Atlantis":
        raise LookupError("no such city")
    return f"Rain in {city}"


def test_a_users_own_tool_is_routed_like_ours_and_sees_only_its_input(sqlite_db, groq):
    graph = build_graph(sqlite_db, tools=[weather])
    groq.call("weather", {"city": "Oslo"})
    groq.call("weather", {"city": "Atlantis"})
    worked, failed = (
        turn(graph, "Will I get wet in Oslo?"),
        asyncio.run(graph.ainvoke({"messages": "And there?"}, config())),
    )
    assert (worked["tool"], worked["result"], failed["tool"], failed["result"]) == (
        "weather",
        "Rain in Oslo",
        "weather",
        None,
    )
    assert "no such city" in failed["messages"][-1].content
    assert [offered["function"]["name"] for offered in groq.requests[0]["tools"]] == [
        "calculator",
        "recall",
        "weather",
    ]


def test_with_no_model_a_users_own_tool_is_called_by_its_name(sqlite_db):
    assert turn(build_graph(sqlite_db, tools=[weather]), "weather Oslo")["result"] == "Rain in Oslo"


def test_a_tool_with_a_taken_name_is_refused(sqlite_db):
    with pytest.raises(ThreadkeepError, match='cannot be called "weather"'):
        build_graph(sqlite_db, tools=[weather, weather])
