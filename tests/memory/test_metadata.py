import asyncio
from datetime import date

import pytest
from blockbuster import blockbuster_ctx
from hypothesis import given
from hypothesis import strategies as st
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from pydantic import BaseModel
from talk import say, stored_bytes, texts

from threadkeep import Memory, ThreadkeepError, ThreadkeepStore, build_graph
from threadkeep.formats import export_file, import_file
from threadkeep.memory.search.conditions import passes
from threadkeep.memory.search.labels import Labels

NOTES = [
    {"text": "Deploy billing on Fridays.", "id": "b", "metadata": {"project": "billing", "cost": 5}},
    {"text": "Deploy the shop on Mondays.", "id": "s", "metadata": {"project": "shop", "cost": 20}},
    {"text": "Never deploy at night.", "id": "n"},
]


def ids(messages):
    return "".join(sorted(message.id for message in messages))


@pytest.mark.parametrize(
    ("where", "found"),
    [
        ({"project": "billing"}, "b"),
        ({"project": None}, "n"),
        ({"project": {"$ne": "shop"}}, "bn"),
        ({"project": {"$in": ["shop", "web"]}}, "s"),
        ({"cost": {"$gt": 5, "$lte": 20}}, "s"),
        ({"$or": [{"cost": 5}, {"$and": [{"project": "shop"}, {"cost": {"$lt": 9}}]}]}, "b"),
    ],
)
def test_where_filters_search_history_and_forgetting_alike(memory, where, found):
    memory.add("wp", NOTES)
    assert ids(memory.search("wp", "deploy", where=where)) == ids(memory.history("wp", where=where)) == found
    assert ids(memory.forget("wp", where=where).messages) == found
    assert set(ids(memory.history("wp"))) == set("bns") - set(found)


@pytest.mark.parametrize("bad", [{"a": {"$near": 1}}, {"$nor": []}, {"$or": {"a": 1}}, {"a": {"$in": "x"}}, ["a"]])
def test_a_bad_filter_is_an_error_even_where_nothing_is_stored(sqlite_db, bad):
    with Memory(sqlite_db) as memory, ThreadkeepStore(sqlite_db) as store:
        for use in (
            lambda: memory.search("wp", "x", where=bad),
            lambda: memory.history("wp", where=bad),
            lambda: memory.forget("wp", where=bad),
            lambda: store.search(("n",), filter=bad),
        ):
            with pytest.raises(ThreadkeepError):
                use()


def test_an_empty_filter_forgets_nothing(memory):
    memory.add("wp", NOTES)
    for empty in ({}, {"$and": []}, {"$or": [{}]}):
        with pytest.raises(ThreadkeepError):
            memory.forget("wp", where=empty)


values = st.sampled_from([None, 0, 1, 2.5, True, "1", "a", "b", "2026-01-01", [1], {"x": 1}])
comparisons = st.dictionaries(st.sampled_from(["$eq", "$ne", "$gt", "$lte"]), values, min_size=1)
fields = st.dictionaries(
    st.sampled_from("ab"), values | comparisons | st.builds(lambda v: {"$in": v}, st.lists(values))
)
filters = fields | st.dictionaries(st.sampled_from(["$or", "$and"]), st.lists(fields, max_size=2))


@given(st.lists(st.dictionaries(st.sampled_from("ab"), values), min_size=1, max_size=8), filters)
def test_the_index_of_labels_agrees_with_the_plain_filter(objects, where):
    labels = Labels()
    for slot, labelled in enumerate(objects):
        labels.meeting(where, slot + 1)
        labels.put(slot, labelled)
    assert labels.meeting(where, len(objects)).tolist() == [passes(labelled, where) for labelled in objects]


def test_a_narrow_filter_finds_its_best_among_many_better(sqlite_db):
    with Memory(sqlite_db, embeddings="none") as memory:
        memory.add("wp", [{"text": f"deploy deploy plan {number}"} for number in range(3_000)])
        memory.add("wp", [{"text": "A long note that mentions the deploy once.", "metadata": {"team": "x"}}])
        assert len(memory.search("wp", "deploy plan", where={"team": "x"})) == 1


def test_metadata_is_kept_as_json_returned_and_exported(memory):
    memory.add("wp", [{"text": "One", "metadata": {"due": date(2026, 3, 1)}}, {"text": "Two", "metadata": "plain"}])
    export_file(memory, "wp", "all.jsonl")
    import_file(memory, "copy", "all.jsonl")
    assert [m.metadata for m in memory.history("copy")] == [{"due": "2026-03-01"}, {"value": "plain"}]


def test_update_changes_a_message_with_its_facts_and_its_vector_for_every_process(memory, db):
    memory.add(
        "wp", [{"text": "I live in Leeds.", "id": "m", "at": "2025-01-01", "metadata": {"a": 1}}, {"text": "Later"}]
    )
    with Memory(db) as other:
        assert ids(other.search("wp", "Leeds", where={"a": 1})) == "m"
        memory.update("wp", "m", text="I play the cello.")
        assert (memory.facts("wp", history=True), other.search("wp", '"Leeds"')) == ([], [])
        assert ids(other.search("wp", "musical instrument", where={"a": 1})) == "m"
        memory.update("wp", "m", metadata={"a": 2})
        assert [ids(other.search("wp", "cello", where={"a": a})) for a in (1, 2)] == ["", "m"]
    assert (texts(memory.history("wp")), memory.history("wp")[0].at.year) == (["I play the cello.", "Later"], 2025)
    with pytest.raises(ThreadkeepError, match="no message"):
        memory.update("bob", "m", text="Mine")
    memory.forget("wp", where={"a": 2})
    assert b"Leeds" not in stored_bytes(db)


def test_history_and_search_go_by_speaker_and_by_the_writers_day(memory):
    memory.add("wp", [{"text": "Late soup", "at": "2026-03-01T21:30:00-08:00", "speaker": "Ana"}])
    memory.add("wp", [{"text": "Early soup", "at": "2026-03-02T08:00:00-08:00"}])
    assert texts(memory.history("wp", until="2026-03-01")) == texts(memory.search("wp", "soup", until="2026-03-01"))
    assert (
        texts(memory.history("wp", until="2026-03-01")) == texts(memory.history("wp", speaker="ana")) == ["Late soup"]
    )
    assert texts(memory.history("wp", since="2026-03-02")) == ["Early soup"]


def test_add_takes_openais_dicts_and_langchains_messages_and_the_graph_goes_on_from_them(memory, model):
    function = {"name": "weather", "arguments": '{"city": "Oslo"}'}
    openai = [
        {"role": "user", "content": [{"type": "text", "text": "Weather?"}]},
        {"role": "assistant", "content": None, "tool_calls": [{"id": "c1", "type": "function", "function": function}]},
        {"role": "tool", "tool_call_id": "c1", "content": "Rain"},
        {"role": "assistant", "content": "It rains."},
    ]
    call = AIMessage("", tool_calls=[{"id": "c1", "name": "weather", "args": {"city": "Oslo"}}])
    langchain = [HumanMessage("Weather?"), call, ToolMessage("Rain", tool_call_id="c1"), AIMessage("It rains.")]
    for thread, messages in (("a", openai), ("b", langchain)):
        memory.add("wp", messages, thread=thread)
        assert texts(memory.history("wp", thread)) == ["Weather?", 'weather({"city": "Oslo"})', "Rain", "It rains."]
        say(build_graph(memory, model=model), "Thanks", thread)
        assert [message.type for message in model.prompts[-1][1:]] == ["human", "ai", "tool", "ai", "human"]


def test_the_async_methods_do_not_block_the_loop(sqlite_db):
    async def use(memory):
        await memory.aadd("wp", [("user", "The boat is in Faro.")])
        return await memory.asearch("wp", "boat", k=1), await memory.acontext("wp", "Where is my boat?", tokens=500)

    with Memory(sqlite_db) as memory, blockbuster_ctx("threadkeep"):
        hits, context = asyncio.run(use(memory))
    assert texts(hits) == texts(context.sources) == ["The boat is in Faro."]


def test_a_dumped_langchain_message_keeps_its_role_and_a_refusal_its_words(memory):
    memory.add(
        "wp", [{"type": "ai", "content": "I live in Rome."}, {"role": "assistant", "content": None, "refusal": "No."}]
    )
    assert [(m.role, m.text) for m in memory.history("wp")] == [("assistant", "I live in Rome."), ("assistant", "No.")]
    assert memory.facts("wp") == []


def test_an_object_of_a_type_that_is_no_role_is_refused(memory):
    class Thought(BaseModel):
        type: str = "reasoning"
        content: str = "I live in Rome."

    with pytest.raises(ThreadkeepError, match="role must be"):
        memory.add("wp", [Thought()])
