import asyncio
import random

import pytest
from langchain_core.embeddings import Embeddings
from langgraph.config import get_store
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.store.base import GetOp, PutOp, SearchOp
from langgraph.store.memory import InMemoryStore
from processes import Child, at_once

from threadkeep import ThreadkeepError, ThreadkeepStore

LABELS = "a", "ab", "a b", "A", "a%", "a_", "a/", "a-", "记"
KEYS = "k", "K", "k.1", "键", "7"
FILTERS = (
    *(None, None, {}, {"n": 1}, {"n": {"$ne": 1}}, {"n": {"$eq": 2}}, {"n": {"$gt": 0, "$lte": 2}}),
    *({"n": {"$gte": "1.5"}}, {"n": {"$lt": 2}, "tag": "x"}, {"tag": None}, {"tag": ["x", 1]}, {"tag": True}),
    *({"tag": {"deep": "x"}}, {"tag": {}}, {"missing": {"$ne": None}}),
)
ALL = 10_000


class Topics(Embeddings):
    """Texts on one topic are alike, whatever their words."""

    TOPICS = ("puppy", "dog"), ("espresso", "coffee"), ("violin", "music")

    def embed_documents(self, texts):
        return [self.embed_query(text) for text in texts]

    def embed_query(self, text):
        on = [float(any(word in text for word in words)) for words in self.TOPICS]
        return [*on, float(not any(on))]


@pytest.fixture
def store(db):
    with ThreadkeepStore(db, embeddings="none") as opened:
        yield opened


def keys(items):
    return [item.key for item in items]


def plain(items):
    return [item and (item.namespace, item.key, item.value) for item in items]


def by_namespace(items):
    """Within a namespace the order is InMemoryStore's. Among them it is not, as a mere `get` gives it one."""
    return sorted(plain(items), key=lambda item: item[0])


class Both:
    """Asks our store, now sync and now async, and InMemoryStore the same."""

    def __init__(self, store, chance, runner):
        self.store, self.model, self.chance, self.runner = store, InMemoryStore(), chance, runner

    def ours(self, method, *given, **named):
        if self.chance.random() < 0.5:
            return getattr(self.store, method)(*given, **named)
        return self.runner.run(getattr(self.store, f"a{method}")(*given, **named))

    def __call__(self, method, *given, **named):
        return self.ours(method, *given, **named), getattr(self.model, method)(*given, **named)

    def drop_empty_namespaces(self):
        """InMemoryStore goes on listing them. LangGraph's database stores, like ours, do not."""
        held, self.model = self.model.search((), limit=ALL), InMemoryStore()
        self.model.batch(PutOp(item.namespace, item.key, item.value) for item in held)


@pytest.mark.parametrize("seed", range(3))
def test_it_answers_as_in_memory_store_does(store, seed):
    chance = random.Random(seed)
    labels = ["a", *chance.sample(LABELS[1:], 2)]

    def path(least, more=()):
        return tuple(chance.choices([*labels, *more], k=chance.randint(least, 3)))

    def value():
        tag = chance.choice([None, "x", True, ["x", 1], ["x"], {"deep": "x", "more": 1}])
        return {"n": chance.choice([0, 1, 1.5, 2, 3]), **({"tag": tag} if chance.random() < 0.8 else {})}

    with asyncio.Runner() as runner:
        both, places = Both(store, chance, runner), [(path(1), chance.choice(KEYS)) for _ in range(40)]
        for _ in range(120):
            both("put", *chance.choice(places), value())
            if chance.random() < 0.4:
                both("delete", *chance.choice(places))
            ours, theirs = both("get", *chance.choice(places))
            assert plain([ours]) == plain([theirs])

            place = chance.choice(places)
            ours, theirs = both("batch", [PutOp(*place, value()), GetOp(*place), PutOp(*place, value())])
            assert plain(ours) == plain(theirs)

            prefix, wanted = path(0)[:2], chance.choice(FILTERS)
            ours, theirs = both("search", prefix, filter=wanted, limit=ALL)
            assert by_namespace(ours) == by_namespace(theirs)
            offset, limit = chance.randint(0, 4), chance.randint(0, 5)
            page = both.ours("search", prefix, filter=wanted, offset=offset, limit=limit)
            assert plain(page) == plain(ours)[offset : offset + limit]

            both.drop_empty_namespaces()
            choices = {"prefix": path(0, "*"), "suffix": path(0, "*"), "max_depth": chance.randint(1, 3)}
            choices |= {"offset": offset, "limit": limit}
            ours, theirs = both("list_namespaces", **{k: v for k, v in choices.items() if chance.random() < 0.4})
            assert ours == theirs


def test_namespaces_match_by_whole_labels(store):
    for label in LABELS:
        store.put(("users", label), label, {"text": "tea"})
        store.put(("users", label, "more"), f"{label}+", {"text": "tea"})
    for label in LABELS:
        assert keys(store.search(("users", label))) == [label, f"{label}+"]
        assert sorted(keys(store.search(("users", label), query="tea"))) == [label, f"{label}+"]
        assert store.list_namespaces(prefix=("users", label)) == [("users", label), ("users", label, "more")]
    assert store.search(("user",)) == store.search(("users", "%")) == []


def test_an_update_keeps_the_time_of_creation(store):
    store.put(("n",), "k", {"v": 1})
    first = store.get(("n",), "k")
    store.put(("n",), "k", {"v": 2})
    second = store.get(("n",), "k")
    assert first.created_at == second.created_at < second.updated_at


def test_search_finds_by_words_in_any_field_and_language(store):
    store.put(("n",), "job", {"text": "Works as a nurse", "kind": "fact"})
    store.put(("n",), "move", {"about": {"events": ["She moved to Lisbon"]}, "kind": "event"})
    store.put(("n",), "food", {"text": "我喜欢吃四川火锅", "kind": "fact"})
    assert store.search(("n",), query="where is she moving?")[0].key == "move"
    assert store.search(("n",), query="火锅")[0].key == "food"
    assert keys(store.search(("n",), query="Lisbon nurses", filter={"kind": "fact"})) == ["job", "food"]
    whole = store.search(("n",), query="nurse")
    assert whole[0].score > max(item.score or 0 for item in whole[1:])
    assert [store.search(("n",), query="nurse", offset=at, limit=1)[0].key for at in range(3)] == keys(whole)


def test_search_finds_by_meaning_with_no_word_in_common(db):
    with ThreadkeepStore(db, embeddings=Topics()) as store:
        for key, text in {"pet": "adopted a puppy", "drink": "likes espresso", "hobby": "plays violin"}.items():
            store.put(("n",), key, {"text": text})
        assert [store.search(("n",), query=q)[0].key for q in ("coffee", "music", "dog")] == ["drink", "hobby", "pet"]
        store.put(("n",), "hobby", {"text": "walks a puppy"})
        store.put(("n",), "pet", {"text": "sold the violin"})
        assert store.search(("n",), query="dog")[0].key == "hobby"


def test_only_the_fields_named_by_index_are_searched(store):
    store.put(("n",), "hidden", {"text": "quokka"}, index=False)
    store.put(("n",), "elsewhere", {"title": "wombat", "text": "quokka"}, index=["title"])
    store.put(("n",), "found", {"title": "a quokka and other animals"}, index=["title"])
    assert [item.key for item in store.search(("n",), query="quokka") if item.score] == ["found"]
    assert len(store.search(("n",), query="quokka")) == 3


def test_a_query_finds_nothing_in_an_empty_store_and_all_that_is_unindexed(store):
    assert store.search(("n",), query="quokka") == []
    store.put(("n",), "hidden", {"text": "quokka"}, index=False)
    assert keys(store.search(("n",), query="quokka")) == ["hidden"]


def test_search_sees_what_another_process_puts_changes_and_deletes(db, store):
    def elsewhere(method, *given):
        Child(lambda: getattr(ThreadkeepStore(db, embeddings="none"), method)(("n",), *given)).result()

    def found(query):
        return [item.key for item in store.search(("n",), query=query) if item.score]

    store.put(("n",), "mine", {"text": "wombat"})
    assert found("quokka") == []
    elsewhere("put", "theirs", {"text": "quokka"})
    assert found("quokka") == ["theirs"]
    elsewhere("put", "mine", {"text": "numbat"})
    assert (found("wombat"), found("numbat")) == ([], ["mine"])
    elsewhere("delete", "theirs")
    assert found("quokka") == []


def test_batches_that_write_the_same_items_in_opposite_orders_both_go_through(store):
    def write(number):
        for _ in range(5):
            store.batch([PutOp(("n",), str(key), {"by": number}) for key in range(40)][:: 1 if number else -1])

    at_once(write, 2)
    assert [item.value for item in store.search(("n",), limit=ALL)] in ([{"by": 0}] * 40, [{"by": 1}] * 40)


@pytest.mark.parametrize(
    "bad",
    [
        PutOp(("n",), "k", {"v": object()}),
        PutOp(("n",), "k", ["not a dict"]),
        PutOp(("n",), "k", {"v": "\ud800"}),
        PutOp(("n",), "k" * 1_000, {}),
        GetOp(("n",), "\ud800"),
        SearchOp(("\ud800",)),
        SearchOp(("n",), limit=-1),
        SearchOp(("n",), filter={"v": {"$near": 1}}),
        SearchOp(("n",), filter=["v"]),
    ],
    ids=range(9),
)
def test_a_bad_operation_is_refused_and_its_batch_changes_nothing(sqlite_db, bad):
    with ThreadkeepStore(sqlite_db, embeddings="none") as store:
        store.put(("n",), "old", {"v": 1})
        with pytest.raises(ThreadkeepError):
            store.batch([PutOp(("n",), "new", {"v": 2}), bad])
        assert keys(store.search(())) == ["old"]


def test_langmems_tools_work_on_it_unchanged_in_a_compiled_graph(store):
    from langgraph.prebuilt import ToolNode
    from langmem import create_manage_memory_tool, create_search_memory_tool

    namespace = ("memories", "{user_id}")
    tools = ToolNode([create_manage_memory_tool(namespace), create_search_memory_tool(namespace)])
    graph = StateGraph(MessagesState).add_node("tools", tools).add_edge(START, "tools").compile(store=store)

    def call(name, user="ana", run=graph.invoke, **arguments):
        asking = {"role": "ai", "content": "", "tool_calls": [{"name": name, "args": arguments, "id": "1"}]}
        return run({"messages": [asking]}, {"configurable": {"user_id": user}})["messages"][-1].content

    def in_a_loop(*given):
        return asyncio.run(graph.ainvoke(*given))

    call("manage_memory", content="Plays the violin")
    key = call("manage_memory", content="Lives in Lisbon").split()[-1]
    assert "Lisbon" in call("search_memory", query="where does she live?", limit=1)
    assert "Lisbon" not in call("search_memory", user="an", query="Lisbon")
    call("manage_memory", run=in_a_loop, action="update", id=key, content="Lives in Porto")
    assert "Porto" in call("search_memory", run=in_a_loop, query="where does she live?", limit=1)
    call("manage_memory", action="delete", id=key)
    assert [item.value for item in store.search(("memories", "ana"))] == [{"content": "Plays the violin"}]


def test_a_node_reaches_it_and_a_new_process_finds_what_the_node_put(db, store):
    def note(state):
        get_store().put(("notes",), "last", {"text": state["messages"][-1].content})

    StateGraph(MessagesState).add_node(note).add_edge(START, "note").compile(store=store).invoke({"messages": ["hi"]})
    assert Child(lambda: ThreadkeepStore(db, embeddings="none").get(("notes",), "last").value).result() == {
        "text": "hi"
    }
