"""An index follows the archive without reading it all again."""

import pytest
from remarks import small_talk
from talk import say, stored_bytes, texts

from threadkeep import Memory, ThreadkeepStore, build_graph
from threadkeep.memory.search import batch, segments
from threadkeep.memory.search.segments import STEP
from threadkeep.records import Document, Passage
from threadkeep.storage.changes import SEGMENT


@pytest.fixture
def read(monkeypatch):
    """The texts that an index has split into words."""
    seen, words = [], batch.words
    monkeypatch.setattr(batch, "words", lambda text: seen.append(text) or words(text))
    return seen


@pytest.fixture
def full(db):
    with Memory(db, embeddings="none") as memory:
        memory.add("wp", [{"text": f"note w{number}w", "id": str(number)} for number in range(2 * SEGMENT + 5)])
        yield memory


def test_a_new_process_reads_only_the_messages_after_the_last_segment(full, db, read):
    with Memory(db, embeddings="none") as other:
        assert texts(other.search("wp", "w7w")) == ["note w7w"]
    assert len(read) == 5


def test_of_a_chat_a_new_process_reads_only_the_last_few_messages(db, read):
    with Memory(db, embeddings="none") as memory:
        memory._recaller.background.later = lambda key, seconds, job: job()
        graph = build_graph(memory)
        for number in range(STEP + 3):
            say(graph, f"note w{number}w?", f"thread {number % 3}")
    read.clear()
    with Memory(db, embeddings="none") as other:
        assert texts(other.search("wp", '"w7w"')) == ["note w7w?"]
        assert 0 < len(read) <= 3
        other.forget("wp", thread="thread 1")
    assert b"w7w" not in stored_bytes(db)


def test_a_segment_that_grew_in_steps_finds_what_one_read_at_once_does(db, read):
    def found(memory):
        queries = ["fountain", "Rui", "What did Ana say about the river?", "Descaling in kettle.md"]
        return [[(hit.id, hit.score, hit.thread) for hit in memory.search("wp", query, 20)] for query in queries]

    with Memory(db, embeddings="none") as memory:
        for step in range(4):
            lines = enumerate(small_talk()[step * STEP : (step + 1) * STEP], step)
            memory.add("wp", [{"text": t, "speaker": ("Ana", "Rui", "Ivo")[n % 3], "thread": n % 7} for n, t in lines])
            memory.learn("wp", Document(f"kettle{step or ''}.md", f"/{step}.md", (Passage("Vinegar.", "Descaling"),)))
        read.clear()
        from_segment = found(memory)
        assert len(read) == 1 and all(from_segment)
        with memory._archive.database.write() as session:
            session.run("DELETE FROM segments")
    with Memory(db, embeddings="none") as other:
        assert found(other) == from_segment


def test_a_segment_of_an_older_layout_is_read_anew(db, monkeypatch):
    with monkeypatch.context() as older, Memory(db, embeddings="none") as memory:
        older.setattr(segments, "LAYOUT", 1)
        older.setattr(batch, "words", str.split)
        memory.add("wp", [{"text": text} for text in ["鑰匙", *small_talk()[:STEP]]])
    with Memory(db, embeddings="none") as memory:
        assert texts(memory.search("wp", "钥匙")) == ["鑰匙"]


def test_forgetting_costs_no_process_a_rebuild_and_leaves_no_word_in_a_segment(full, db, read):
    with Memory(db, embeddings="none") as other:
        other.search("wp", "note")
        full.search("wp", "note")
        read.clear()
        full.forget("wp", ids=["7"])
        assert other.search("wp", "w7w") == full.search("wp", "w7w") == []
        assert (texts(other.search("wp", "w8w")), read) == (["note w8w"], [])
    with Memory(db, embeddings="none") as later:
        assert (later.search("wp", "w7w"), texts(later.search("wp", "w8w"))) == ([], ["note w8w"])
    assert b"w7w" not in stored_bytes(db)


def test_a_damaged_segment_is_read_from_the_archive(full, db):
    with full._archive.database.write() as session:
        session.run("UPDATE segments SET data = ?", b"damaged")
    assert texts(full.search("wp", "w7w")) == ["note w7w"]


def test_a_store_reads_only_the_item_that_changed(db, read):
    with ThreadkeepStore(db, embeddings="none") as store, ThreadkeepStore(db, embeddings="none") as other:
        for number in range(50):
            store.put(("n",), str(number), {"text": f"note w{number}w", "even": number % 2 == 0})
        store.search(("n",), query="note")
        read.clear()
        other.put(("n",), "7", {"text": "changed", "even": True})
        other.delete(("n",), "8")
        assert store.search(("n",), query="changed", filter={"even": True})[0].key == "7"
        assert store.search(("n",), query='"w7w" OR "w8w"') == []
        assert [item.key for item in store.search(("n",), filter={"$or": [{"even": True}]})][3:6] == ["6", "7", "10"]
    assert read == ["changed"]
