"""What the release with format 1 stored, and a program written against it."""

import gzip
import runpy
import shutil
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest
from langgraph.types import Command
from talk import stored_bytes, texts

from threadkeep import Memory, ThreadkeepError, ThreadkeepStore, build_graph
from threadkeep.formats import import_file

FILES = Path(__file__).with_name("format1")
program = SimpleNamespace(**runpy.run_path(str(FILES / "program.py")))
FACTS = {"Porto", "walnuts", '{"length": "metric"}', "bees", "tides", "Ana"}


@pytest.fixture(params=["as that release wrote it", "as the program writes it now"])
def old(request, db):
    if request.param.endswith("now"):
        program.write(db, "export.jsonl")
    elif "://" in db:
        dump = gzip.decompress((FILES / "postgres.sql.gz").read_bytes()).replace(b"SET transaction_timeout = 0;", b"")
        subprocess.run(["psql", "-q", "-v", "ON_ERROR_STOP=1", db], input=dump, check=True, capture_output=True)
    else:
        shutil.copy(FILES / "database.sqlite", db)
    return db


def assert_whole(memory):
    assert {fact.value for fact in memory.facts("ana")} == FACTS
    assert texts(memory.history("ana", "news")) == ["Grüße, 汤圆!", "I moved to Porto."]
    assert memory.history("ana", "news")[1].at.isoformat() == "2025-06-01T21:30:00-08:00"
    assert texts(memory.history("ana", "plain"))[::2][2:] == ["echo hello", "1/3"]
    assert memory.preferences("ana")["units"] == {"length": "metric"}
    assert memory.search("ana", "tidal power stations", speaker="document")[0].place == "Costs"


def test_the_database_is_whole_and_every_thread_goes_on(old):
    with Memory(old) as memory:
        assert_whole(memory)
        graph = build_graph(memory, model=program.Scripted(), tools=[program.weather, program.book])
        assert len(list(graph.get_state_history(program.config("plain")))) == 4
        assert program.say(graph, "times 3", "plain")["result"] == "1"
        assert texts(program.say(graph, "Thanks", "chat")["messages"])[-3] == "weather: Rain in Oslo"
        assert graph.invoke(Command(resume="yes"), program.config("paused"))["result"] == "ferry: yes"
        assert texts(memory.history("ana", "paused"))[-1] == "book: ferry: yes"
        with pytest.raises(ThreadkeepError):
            program.say(graph, "Tell me a story.", "failed")
        assert texts(memory.history("ana", "failed")) == ["Tell me a story."]
        program.say(graph, "yes", "forgetting")
        assert b"zanzibar" not in stored_bytes(old)
        assert "Bo" in program.say(build_graph(memory), "What is my name?", "alone", None)["messages"][-1].text
        assert (
            program.say(program.own_graph(), "Where is the key?", "x", "cy", db=old)["messages"][-1].text
            == "Under the mat."
        )
        memory.forget("ana", ids=[hit.id for hit in memory.search("ana", '"I keep the spare"')])
        assert b"flowerpot" not in stored_bytes(old)
    assert ThreadkeepStore(old).search(("memories",), query="instrument")[0].value == {"text": "Plays the cello"}


def test_the_export_is_whole(memory):
    assert import_file(memory, "ana", FILES / "export.jsonl") == 24
    assert_whole(memory)
