import json

import pytest
from talk import say, stored_bytes, texts, turn

from threadkeep import Memory, ThreadkeepError, build_graph
from threadkeep.formats import export_file, import_file
from threadkeep.memory.tasks import catch_up_with
from threadkeep.records import Document, Passage

AGENT_MEMORY = {
    "user_preferences": {
        "summary_length": "curto",
        "favorite_topics": ["marés"],
        "last_seen": "2026-02-03T08:00:00.500000",
        "voz": {"ligada": False},
    },
    "conversation_history": [
        {"role": "user", "message": "Eu moro em Faro.", "timestamp": "2026-02-03T07:59:00"},
        {"role": "agent", "message": "Anotado."},
        {"role": "user", "message": "ok"},
        {"role": "user", "message": "ok"},
    ],
}


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "anything.txt"
    path.write_text(json.dumps(AGENT_MEMORY))
    return path


def exported(memory, path):
    export_file(memory, "wp", path, "agent-memory")
    return json.loads(path.read_text())


def test_agent_memory_comes_back_as_it_was_spelled_and_a_second_import_adds_nothing(memory, file):
    assert [import_file(memory, "wp", file) for _ in range(2)] == [4, 0]
    assert (memory.preferences("wp")["summary_length"], memory.facts("wp", about="Faro")[0].relation) == (
        "short",
        "lives_in",
    )
    assert exported(memory, file) == AGENT_MEMORY


def test_an_imported_thread_goes_on_and_its_export_has_the_last_ten_and_adds_nothing(memory, file):
    import_file(memory, "other", file)
    import_file(memory, "wp", file)
    graph, thread = build_graph(memory), memory.threads("wp")[0].id
    assert texts(turn(graph, "keep summaries long", thread)["messages"])[0] == "Eu moro em Faro."
    for number in range(5):
        say(graph, f"echo {number}", thread)
    written = exported(memory, file)
    assert written["user_preferences"]["summary_length"] == "longo"
    assert [entry["message"] for entry in written["conversation_history"]] == texts(memory.history("wp", last=10))
    assert import_file(memory, "wp", file) == 0


def test_an_old_files_preference_does_not_override_a_newer_one(memory, file):
    memory.set_preference("wp", "summary_length", "long")
    memory.set_preference("wp", "favorite_topics", ["bees"])
    import_file(memory, "wp", file)
    assert memory.preferences("wp")["summary_length"] == "long"
    assert "bees" in memory.preferences("wp")["favorite_topics"]


def test_our_export_restores_a_user_whole_on_either_database(db, tmp_path, groq):
    def everything(memory):
        found = memory.history("wp"), memory.facts("wp", history=True), memory.preferences("wp"), memory.threads("wp")
        return *found, memory.documents("wp"), texts(memory.search("wp", "tidal power"))

    with Memory(tmp_path / "first.db") as first, Memory(db) as second:
        for line in ["Most weekends I restore radios.", "I live in Leeds.", "I moved to 成都.", "1/3"]:
            say(build_graph(first), line)
        fact = '{"message": 1, "subject": "user", "relation": "restores", "value": "radios"}'
        groq.say(f'{{"changes": [], "facts": [{fact}]}}')
        catch_up_with(first, "wp")
        first.set_preference("wp", "digest", [1, None])
        first.learn("wp", Document("tides.pdf", "/tides.pdf", (Passage("Tidal power is steady.", "page 2"),)))
        first.summarize("wp", document="tides.pdf", model="none")
        export_file(first, "wp", tmp_path / "out.jsonl")
        assert [import_file(second, "wp", tmp_path / "out.jsonl") > 0 for _ in range(2)] == [True, False]
        assert everything(second) == everything(first)
        assert "radios" in [fact.value for fact in second.facts("wp")]
        assert turn(build_graph(second), "times 3")["result"] == "1"


def test_a_file_that_breaks_late_changes_nothing(sqlite_db, tmp_path):
    path = tmp_path / "out.jsonl"
    with Memory(sqlite_db, embeddings="none") as memory:
        memory.add("a", [{"text": f"note {number}"} for number in range(1_500)])
        export_file(memory, "a", path)
        path.write_bytes(path.read_bytes()[:-300])
        before = stored_bytes(sqlite_db)
        with pytest.raises(ThreadkeepError, match=r"line 1,?\d{3}"):
            import_file(memory, "wp", path)
        assert stored_bytes(sqlite_db) == before


def test_an_export_never_overwrites_the_database(sqlite_db):
    with Memory(sqlite_db) as memory, pytest.raises(ThreadkeepError, match="the database itself"):
        export_file(memory, "wp", sqlite_db)
