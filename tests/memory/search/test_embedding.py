from langchain_core.embeddings import Embeddings
from talk import texts

from threadkeep import Memory


class ByTopic(Embeddings):
    """One dimension for each group of words."""

    def __init__(self, *groups):
        self.groups, self.embedded, self.broken = groups, [], False

    def embed_query(self, text):
        if self.broken:
            raise ConnectionError("no route")
        found = [float(any(word in text for word in group.split())) for group in self.groups]
        return [*found, float(not any(found))]

    def embed_documents(self, texts):
        self.embedded += texts
        return [self.embed_query(text) for text in texts]


SAID = [{"text": "Mein Wagen ist grün."}, {"text": "Der Kater schläft."}]


def test_any_langchain_embeddings_can_replace_ours_and_each_text_is_embedded_once(db):
    model = ByTopic("Wagen Auto", "Kater Katze")
    for _ in range(2):
        with Memory(db, embeddings=model) as memory:
            memory.add("wp", [message | {"id": message["text"]} for message in SAID])
            assert texts(memory.search("wp", "Wo ist das Auto?")) == ["Mein Wagen ist grün."]
    assert model.embedded.count("Der Kater schläft.") == 1


def test_a_change_of_model_embeds_anew_even_under_the_same_name(db):
    with Memory(db, embeddings=ByTopic("Wagen Auto", "Kater Katze")) as first:
        first.add("wp", SAID)
        with Memory(db, embeddings=ByTopic("Kater Katze sentence", "Wagen Auto")) as second:
            assert texts(second.search("wp", "Auto")) == ["Mein Wagen ist grün."]
        assert texts(first.search("wp", "Katze")) == ["Der Kater schläft."]


def test_without_the_model_it_says_so_once_searches_by_words_and_fills_in_later(db, tmp_path, caplog):
    with Memory(db, embeddings=str(tmp_path)) as memory:
        memory.add("wp", [{"text": "I play the cello."}, {"text": "The boiler is leaking."}])
        assert texts(memory.search("wp", "cello")) == ["I play the cello."]
        assert memory.search("wp", "musical instrument") == []
    assert caplog.text.count("Searching by words only") == 1
    with Memory(db) as memory:
        assert memory.search("wp", "musical instrument")[0].text == "I play the cello."


def test_a_model_that_fails_for_a_while_loses_no_message(db):
    model = ByTopic("Wagen Auto", "Kater Katze")
    with Memory(db, embeddings=model) as memory:
        memory.add("wp", SAID[:1])
        model.broken = True
        memory.add("wp", SAID[1:])
        assert texts(memory.search("wp", "Kater")) == ["Der Kater schläft."]
        model.broken = False
        assert texts(memory.search("wp", "Katze")) == ["Der Kater schläft."]
