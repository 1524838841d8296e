import subprocess
import sys
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psycopg
import pytest
from langchain_core.embeddings import DeterministicFakeEmbedding
from langchain_core.tools import tool
from langgraph.types import Command, interrupt
from servers import free_port

from threadkeep import Memory, ThreadkeepError, ThreadkeepStore, build_graph
from threadkeep.storage import upkeep
from threadkeep.storage.opening import open_database
from threadkeep.storage.postgres import database as adapter

CONFIG = {"configurable": {"thread_id": "t", "user_id": "u"}}
AWKWARD = "a\0b \uffff0 \uffff1 \uffff 100% ? %s \\u0000"


def say(graph, text, config=CONFIG, **options):
    return graph.invoke({"messages": [("user", text)]}, config, **options)


def execute(url, sql):
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(sql)


def test_a_restart_of_the_server_costs_no_turn(postgres, postgres_db):
    graph = build_graph(postgres_db, embeddings="none")
    with ThreadPoolExecutor(6) as pool:  # so that the pool holds several connections
        list(pool.map(lambda number: say(graph, "9+8"), range(12)))
    postgres.stop()
    postgres.start()
    assert say(graph, "times 3")["result"] == "51"
    assert len(graph.setup.memory.history("u")) == 26


def test_a_server_that_is_down_is_named_and_work_goes_on_when_it_is_back(postgres, postgres_db, monkeypatch):
    graph = build_graph(postgres_db, embeddings="none")
    say(graph, "9+8")
    postgres.stop()
    try:
        with monkeypatch.context() as patch, pytest.raises(ThreadkeepError, match="Check the server"):
            patch.setattr(adapter, "WAIT_SECONDS", 0.2)
            say(graph, "1+1")
    finally:
        postgres.start()
    assert say(graph, "times 3")["result"] == "51"


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://postgres:hunter2secret@127.0.0.1:{closed}/x",
        "postgresql://postgres:hunter2secret@127.0.0.1:{port}/missing",
        "postgresql://stranger:hunter2secret@127.0.0.1:{port}/postgres",
        "postgresql://postgres@127.0.0.1:{port}/missing?password=hunter2secret",
        "postgresql://postgres:hunter2secret@127.0.0.1:{port}/x?nonsense=1",
        "postgresql://postgres:hunter2secret@127.0.0.1:{port}/x?connect_timeout=soon",
        "postgresql://postgres:hunter2%secret@127.0.0.1:{port}/x",
        "postgresql://postgres:hunter2secret@[127.0.0.1:{port}/x",
        # Misread, each of these still names nothing but this server.
        "postgresql://postgres:hunter2@127.0.0.1:{port}/secret@127.0.0.1:{port}/x",
        "postgresql://postgres:hunter2?@127.0.0.1:{port}/secret@127.0.0.1:{port}/x",
        "postgresql://127.0.0.1:{port}/hunter2secret@127.0.0.1:{port}/x",
        "postgresql://127.0.0.1:hunter2secret/x",
        "postgresql+psycopg://postgres:hunter2secret@127.0.0.1:{port}/x",
        "postgresql:/postgres:hunter2secret@127.0.0.1:{port}/x",
        " postgresql://postgres:hunter2secret@127.0.0.1:{port}/missing",
        "host=127.0.0.1 port={port} password=hunter2secret",
    ],
)
def test_a_password_reaches_no_error_log_or_file_name(postgres, url, caplog, tmp_path):
    with pytest.raises(ThreadkeepError) as raised:
        Memory(url.format(port=postgres.port, closed=free_port()), embeddings="none")
    shown = "".join(traceback.format_exception(raised.value)) + caplog.text
    assert "hunter2" not in shown
    assert "secret" not in shown
    assert not list(tmp_path.iterdir())


def test_a_schema_of_our_name_that_is_not_ours_is_refused(postgres_db):
    execute(postgres_db, "CREATE SCHEMA threadkeep; CREATE TABLE threadkeep.notes (text TEXT)")
    with pytest.raises(ThreadkeepError, match="not Threadkeep's"):
        Memory(postgres_db)


def test_it_lives_beside_another_programs_tables_or_in_a_schema_that_the_url_names(postgres_db):
    execute(postgres_db, "CREATE TABLE users (x INT); CREATE TABLE checkpoints (x INT); CREATE SCHEMA second")
    first = build_graph(postgres_db, embeddings="none")
    second = build_graph(f"{postgres_db}?options=-csearch_path%3Dsecond", embeddings="none")
    say(first, "1+1")
    assert [len(say(graph, "2+2")["messages"]) for graph in (first, second)] == [4, 2]


def test_a_role_without_rights_is_told_whom_to_ask(postgres_db):
    execute(postgres_db, "CREATE ROLE guest LOGIN")
    with pytest.raises(ThreadkeepError, match="Ask its owner"):
        Memory(postgres_db.replace("postgres@", "guest@"))


@pytest.mark.parametrize("durability", ["exit", "sync"])
def test_nul_in_text_comes_back_as_it_was(db, durability):
    graph = build_graph(db, embeddings="none")
    assert say(graph, f"echo {AWKWARD}", durability=durability)["result"] == AWKWARD
    state = graph.get_state(CONFIG).values
    assert (state["messages"][0].content, state["result"]) == (f"echo {AWKWARD}", AWKWARD)
    memory = graph.setup.memory
    memory.add("u", [{"text": f"quokka {AWKWARD}"}])
    assert memory.search("u", "quokka\0")[0].text == f"quokka {AWKWARD}"
    with ThreadkeepStore(db, embeddings="none") as store:
        store.put(("n",), AWKWARD, {AWKWARD: AWKWARD})
        assert [(item.key, item.value) for item in store.search(("n",), query="b")] == [(AWKWARD, {AWKWARD: AWKWARD})]


class Counting(DeterministicFakeEmbedding):
    embedded: list[str]

    def embed_documents(self, texts):
        self.embedded += texts
        return super().embed_documents(texts)


@tool
def pay(amount: str) -> str:
    """Pay, once the user agrees."""
    return f"paid {amount}: {interrupt('Sure?')}"


def move(source, target):
    with closing(open_database(source)) as old, closing(open_database(target)) as new:
        return upkeep.move(old, new)


def all_that_is_kept(db, embeddings):
    with Memory(db, embeddings=embeddings) as memory, ThreadkeepStore(db, embeddings=embeddings) as store:
        history = build_graph(memory, tools=[pay]).get_state_history(CONFIG)
        return {
            "archive": memory.history("u"),
            "threads": memory.threads("u"),
            "facts": memory.facts("u", history=True),
            "hits": [(hit.id, hit.score) for hit in memory.search("u", "where does the quokka live?")],
            "items": [item.dict() for item in store.search(("notes",), query="tea")],
            "checkpoints": [(s.config, s.parent_config, s.values, s.next, s.interrupts) for s in history],
        }


def test_a_move_carries_everything_and_work_goes_on(sqlite_db, postgres_db):
    embeddings, waiting = Counting(size=16, embedded=[]), {"configurable": {"thread_id": "waits", "user_id": "u"}}
    with Memory(sqlite_db, embeddings=embeddings) as memory, ThreadkeepStore(sqlite_db, embeddings=embeddings) as store:
        graph = build_graph(memory, tools=[pay])
        for text in ("My name is Ana", f"echo {AWKWARD}", "9+8"):
            say(graph, text)
        say(graph, "pay 5", waiting)
        memory.add("u", [{"text": "The quokka lives on Rottnest Island.", "at": "2020-01-01T10:00:00+08:00"}])
        store.put(("notes",), "drink", {"text": "green tea"})
    before = all_that_is_kept(sqlite_db, embeddings)
    assert all(before.values())

    assert move(sqlite_db, postgres_db) == 8
    embeddings.embedded.clear()
    assert all_that_is_kept(postgres_db, embeddings) == before
    assert not [text for text in embeddings.embedded if "quokka" in text or text == "green tea"]

    graph = build_graph(postgres_db, embeddings=embeddings, tools=[pay])
    with pytest.raises(ThreadkeepError, match="another user"):
        say(graph, "1+1", {"configurable": {"thread_id": "waits", "user_id": "new"}})
    assert say(graph, "times 3")["result"] == "51"
    assert graph.invoke(Command(resume="yes"), waiting)["result"] == "paid 5: yes"
    say(graph, "My name is Rui", {"configurable": {"thread_id": "fresh", "user_id": "new"}})
    assert [fact.value for fact in graph.setup.memory.facts("new")] == ["Rui"]
    with ThreadkeepStore(postgres_db, embeddings="none") as store:
        store.put(("notes",), "food", {"text": "rice"})
        assert [item.key for item in store.search(("notes",))] == ["drink", "food"]
    assert all_that_is_kept(sqlite_db, embeddings) == before


def test_a_move_into_a_database_in_use_is_refused(sqlite_db, postgres_db):
    for db in (sqlite_db, postgres_db):
        with Memory(db, embeddings="none") as memory:
            memory.add("u", [{"text": db}])
    with pytest.raises(ThreadkeepError, match="holds memory already"):
        move(sqlite_db, postgres_db)
    with Memory(postgres_db, embeddings="none") as memory:
        assert [message.text for message in memory.history("u")] == [postgres_db]


def test_a_move_that_fails_leaves_the_target_empty_for_the_command_to_try_again(sqlite_db, postgres_db):
    graph = build_graph(sqlite_db, embeddings="none")
    say(graph, "9+8")
    with graph.checkpointer.database.write() as session:
        session.run("UPDATE checkpoints SET checkpoint = x'c1c1'")
    with pytest.raises(ThreadkeepError, match="damaged"):
        move(sqlite_db, postgres_db)
    graph.checkpointer.delete_thread("t")
    command = [sys.executable, "-m", "threadkeep.apps.cli", "move", postgres_db, "--db", sqlite_db]
    assert "Moved 2 messages" in subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert say(build_graph(postgres_db, embeddings="none"), "times 3")["result"] == "51"
