"""What the release with format 2 stored, and a program written against it."""

import gzip
import runpy
import shutil
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest
from langgraph.types import Command
from talk import sources, stored_bytes, texts

from threadkeep import Memory, build_graph
from threadkeep.formats import import_file
from threadkeep.memory.browsing import Browser

FILES = Path(__file__).with_name("format2")
program = SimpleNamespace(**runpy.run_path(str(FILES / "program.py")))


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


def assert_whole(memory, db):
    assert {fact.value for fact in memory.facts("ana")} == {"walnuts", "bees", "tides"}
    assert texts(memory.history("ana", "boat")) == [
        "I bought a boat.",
        "The boat is at pier 9.",
        "I will note the pier.",
    ]
    assert memory.history("ana", where={"kind": "note"})[0].id == "pier"
    for thread in memory.threads("ana"):
        path = memory.history("ana", thread.id)
        assert [message.parent_seq for message in path] == [0, *(message.seq for message in path[:-1])]

    browser = Browser(memory, "ana")
    earlier = browser.page("edited", "before", None, 10).versions["allergy"].ids[0]
    assert browser.choose_version("edited", earlier) == "allergy"
    path = memory.history("ana", "edited")
    assert texts(path[3::2]) == ["I am allergic to peanuts.", "And kiwi?"]
    assert [seen.text for _, seen in sources(memory, path[-1], "conversation", "ana")] == texts(path[1:-2])

    memory.update("ana", "pier", text="The boat is at pier 2.")
    assert not memory.search("ana", '"pier 9"')
    memory.forget("ana", facts=[fact for fact in memory.facts("ana") if fact.value in ("bees", "tides")])
    assert memory.preferences("ana")["favorite_topics"] == []
    memory.forget("ana", ids=["safe"])
    assert texts(memory.history("ana", "saw"))[1:] == ["Oil the hinges."]
    assert b"zanzibar" not in stored_bytes(db)


def test_the_database_is_whole_and_every_thread_goes_on(old):
    with Memory(old) as memory:
        graph = program.chatting(memory)
        graph.invoke(Command(resume="yes"), program.config("paused"))
        assert texts(memory.history("ana", "paused"))[1:] == ['book({"what": "ferry"})', "ferry: yes", "Re: ferry: yes"]
        assert "unanswered" not in memory.history("ana", "paused")[0].details
        assert program.send(build_graph(memory), "sums", "times 3")[-1].text == "Result: 1"
        assert texts(program.send(graph, "failed", "Hello"))[:2] == ["Tell me a story.", "Hello"]
        program.send(graph, "lost", "echo marzipan", ("assistant", "marzipan"), "Hello")
        assert b"marzipan" not in stored_bytes(old)
        assert_whole(memory, old)


def test_the_export_is_whole(memory, db):
    import_file(memory, "ana", FILES / "export.jsonl")
    assert_whole(memory, db)
    assert import_file(memory, "ana", FILES / "export.jsonl") == 0
