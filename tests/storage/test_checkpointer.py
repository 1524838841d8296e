import asyncio
from contextlib import closing

import pytest
from langchain_core.tools import tool
from langgraph.checkpoint.conformance import checkpointer_test, validate
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command, interrupt

from threadkeep import ThreadkeepError, build_graph
from threadkeep.storage.opening import open_database

CONFIG = {"configurable": {"thread_id": "t", "user_id": "u"}}
CAPABILITIES = "put", "put_writes", "get_tuple", "list", "delete_thread", "delete_for_runs", "copy_thread", "prune"


@tool
def pay(amount: str) -> str:
    """Pay, once the user agrees."""
    return f"paid {amount}: {interrupt('Sure?')}"


def _confirm(state):
    return {"messages": [("ai", interrupt("Sure?"))]}


_inner = StateGraph(MessagesState).add_node(_confirm).add_edge(START, "_confirm").compile()


@tool
def delegate(amount: str) -> str:
    """Have another graph pay."""
    return f"paid {amount}: {_inner.invoke({'messages': []})['messages'][-1].content}"


@pytest.fixture
def keeping(db, monkeypatch):
    def build(count):
        monkeypatch.setenv("THREADKEEP_KEEP_CHECKPOINTS", str(count))
        return build_graph(db, embeddings="none", tools=[pay, delegate])

    return build


def say(graph, text, config=CONFIG, **options):
    return graph.invoke({"messages": [("user", text)]}, config, **options)


def row_counts(graph):
    database = graph.checkpointer.database
    with database.read() as session:
        return [session.run(f"SELECT count(*) FROM {table}")[0][0] for table in database.checkpoint_tables]


def test_it_passes_the_conformance_suite_with_every_capability(db):
    with closing(open_database(db)) as database:

        @checkpointer_test(name="Threadkeep")
        async def ours():
            yield database.checkpointer(keep=20)

        results = asyncio.run(validate(ours)).results
    outcomes = {name: (results[name].passed, results[name].failures) for name in CAPABILITIES}
    assert outcomes == dict.fromkeys(CAPABILITIES, (True, []))


@pytest.mark.parametrize(("keep", "results"), [(1, "5"), (3, "543"), (0, "543210")])
def test_a_turn_writes_one_checkpoint_and_the_setting_says_how_many_stay(keeping, keep, results):
    graph = keeping(keep)
    for number in range(6):
        say(graph, f"{number}+0")
    assert [snapshot.values["result"] for snapshot in graph.get_state_history(CONFIG)] == list(results)
    assert len(graph.get_state(CONFIG).values["messages"]) == 6


def test_pruning_one_thread_leaves_another_alone(keeping):
    graph, other = keeping(2), {"configurable": {"thread_id": "other", "user_id": "u"}}
    say(graph, "7+0", other)
    for number in range(4):
        say(graph, f"{number}+0")
    assert [snapshot.values["result"] for snapshot in graph.get_state_history(other)] == ["7"]


@pytest.mark.parametrize("durability", ["exit", "sync"])
def test_no_table_grows_with_the_number_of_turns(keeping, durability):
    graph, counts = keeping(3), []
    for _ in range(2):
        for number in range(4):
            say(graph, f"delegate {number}", durability=durability)
            graph.invoke(Command(resume="yes"), CONFIG, durability=durability)
        counts.append(row_counts(graph))
    assert counts[0] == counts[1]


@pytest.mark.parametrize("durability", ["exit", "async"])
@pytest.mark.parametrize("name", ["pay", "delegate"])
def test_an_interrupted_run_resumes_after_a_restart_from_the_one_checkpoint_kept(keeping, name, durability):
    graph = keeping(1)
    say(graph, "1+1", durability=durability)
    assert say(graph, f"{name} 5", durability=durability)["__interrupt__"][0].value == "Sure?"
    assert len(list(graph.get_state_history(CONFIG))) == 1
    restarted = keeping(1)
    assert restarted.invoke(Command(resume="yes"), CONFIG, durability=durability)["result"] == "paid 5: yes"
    said = restarted.setup.memory.history("u")
    assert [message.role for message in said] == ["user", "assistant"] * 2
    assert said[2].text == f"{name} 5"


def test_the_question_of_a_run_that_is_never_resumed_is_kept(keeping):
    graph = keeping(1)
    say(graph, "pay 5")
    window = [message.content for message in say(graph, "1+1")["messages"]]
    assert window[:2] == ["pay 5", "1+1"]
    assert [message.text for message in graph.setup.memory.history("u")] == window


def test_a_bad_setting_or_strategy_is_refused(keeping):
    with pytest.raises(ThreadkeepError, match="THREADKEEP_KEEP_CHECKPOINTS"):
        keeping(-1)
    graph = keeping(5)
    say(graph, "1+1")
    with pytest.raises(ThreadkeepError, match="keep_latest"):
        graph.checkpointer.prune(["t"], strategy="oldest")
    assert len(list(graph.get_state_history(CONFIG))) == 1


def test_a_copied_thread_is_its_owners_and_is_reached_by_forgetting(keeping):
    graph, copy = keeping(5), {"configurable": {"thread_id": "copy", "user_id": "u"}}
    say(graph, "echo zanzibar")
    graph.checkpointer.copy_thread("t", "copy")
    assert graph.get_state(copy).values["result"] == "zanzibar"
    with pytest.raises(ThreadkeepError, match="another user"):
        say(graph, "1+1", {"configurable": {"thread_id": "copy", "user_id": "stranger"}})
    graph.setup.memory.forget("u", thread="t")
    assert set(row_counts(graph)) == {0}
