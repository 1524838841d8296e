"""An index follows the archive without reading it all again."""

import pytest
from talk import stored_bytes, texts

from threadkeep import Memory, ThreadkeepStore
from threadkeep.memory.search import batch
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
