import os
import runpy
import signal
import threading
from pathlib import Path

import pytest
from processes import FORK, PATIENCE, Child

from threadkeep import Memory, build_graph

CONFIG = {"configurable": {"thread_id": "t", "user_id": "u"}}
BENCHMARK = Path(__file__).parents[2] / "benchmarks" / "crashes.py"


def say(graph, text, **options):
    return graph.invoke({"messages": [("user", text)]}, CONFIG, **options)


def texts(messages):
    return [message.text for message in messages]


def die():
    os.kill(os.getpid(), signal.SIGKILL)


def killed(work):
    process = Child(work).process
    process.join(PATIENCE)
    assert process.exitcode == -signal.SIGKILL


def test_kills_at_random_moments_lose_no_reply(db):
    runpy.run_path(str(BENCHMARK))["crash"](db, kills=6, seed=1)  # it asserts after each


@pytest.mark.parametrize("durability", ["exit", "sync"])
def test_a_reply_that_was_streamed_whole_survives_a_kill_before_the_checkpoint(db, durability):
    graph = build_graph(db, embeddings="none")
    say(graph, "1+1")

    def die_on_the_reply():
        for update in graph.stream({"messages": [("user", "9+8")]}, CONFIG, durability=durability):
            if "reply" in update:
                die()

    killed(die_on_the_reply)
    assert texts(graph.get_state(CONFIG).values["messages"])[::2] == ["1+1", "9+8"]
    state = say(graph, "times 3")
    assert state["result"] == "51"
    assert texts(state["messages"]) == texts(graph.setup.memory.history("u"))


@pytest.mark.parametrize("durability", ["exit", "sync"])
def test_a_kill_during_a_model_call_leaves_no_lock_and_asking_again_stores_no_duplicate(db, groq, durability):
    graph, gate = build_graph(db, embeddings="none"), threading.Event()
    groq.say("Never heard.", gate=gate)
    child = Child(lambda: say(graph, "Tell me a story.", durability=durability))
    groq.wait_for_requests(1)
    child.kill()
    gate.set()
    groq.say("Once upon a time.")
    state = say(graph, "Tell me a story.", durability=durability)
    assert texts(graph.setup.memory.history("u")) == ["Tell me a story.", "Once upon a time."]
    assert texts(state["messages"]) == ["Tell me a story.", "Once upon a time."]


def test_a_question_that_a_kill_left_in_the_first_checkpoint_is_not_stored_twice(db):
    graph = build_graph(db, embeddings="none")

    def die_before_the_first_node():
        for event in graph.stream({"messages": [("user", "9+8")]}, CONFIG, stream_mode="debug", durability="sync"):
            if event["type"] == "task":
                die()

    killed(die_before_the_first_node)
    assert texts(graph.get_state(CONFIG).values["messages"]) == ["9+8"]
    assert texts(say(graph, "9+8")["messages"])[:-1] == texts(graph.setup.memory.history("u"))[:-1] == ["9+8"]


def test_a_checkpoint_that_lags_behind_the_archive_shows_the_turn_in_order_and_may_resume(db):
    graph = build_graph(db, embeddings="none")
    say(graph, "1+1")
    say(graph, "9+8", durability="sync")
    database = graph.checkpointer.database
    first = next(state for state in graph.get_state_history(CONFIG) if state.next == ("render_memory",))
    with database.write() as session:  # as a kill leaves it, when checkpoints are written in the background
        session.run("DELETE FROM checkpoints WHERE checkpoint_id > ?", first.config["configurable"]["checkpoint_id"])
        session.run(f"DELETE FROM {graph.checkpointer.writes_table}")
    assert texts(graph.get_state(CONFIG).values["messages"]) == texts(graph.setup.memory.history("u"))
    resumed = graph.invoke(None, CONFIG)
    assert resumed["result"] == "17"
    assert texts(resumed["messages"]) == texts(graph.setup.memory.history("u"))


def test_a_kill_inside_a_transaction_stores_none_of_it_and_frees_those_who_wait(db):
    graph, inside = build_graph(db, embeddings="none"), FORK.Event()
    say(graph, "1+1")

    def hang_inside():
        memory = Memory(db, embeddings="none")
        with memory._archive.database.write():
            memory.add("u", [{"text": "half done", "thread": "t"}])
            inside.set()
            signal.pause()

    child = Child(hang_inside)
    assert inside.wait(PATIENCE)
    waiting = Child(lambda: say(graph, "2+2")["result"])
    child.kill()
    assert waiting.result() == "4"
    assert texts(graph.setup.memory.history("u"))[::2] == ["1+1", "2+2"]
