import pytest
from langchain_core.messages import HumanMessage
from talk import config, say, sources, texts

from threadkeep import Memory, build_graph
from threadkeep.formats import export_file, import_file
from threadkeep.memory.browsing import Browser


@pytest.fixture
def home(model):
    with Memory("home.db", embeddings="none") as opened:
        graph = build_graph(opened, model=model)
        for number in (1, 2):
            graph.invoke({"messages": [HumanMessage(f"Pier {number}?", id=f"q{number}")]}, config())
        yield opened


def copy(source, target, name="all.jsonl"):
    export_file(source, "wp", name)
    return import_file(target, "wp", name)


def path(memory):
    said = memory.history("wp", "t1")
    assert [message.parent_seq for message in said] == [0, *(message.seq for message in said[:-1])]
    return [(message.id, message.text) for message in said]


def update_first(home, model):
    home.update("wp", "q1", text="Pier 8?")


def update_both_twice(home, model):
    for key in ("q2", "q1", "q2"):
        home.update(
            "wp", key, text=f"Pier {len(home.history('wp', last=1)[0].text)}{key}? {home._archive.user('wp').last_seq}"
        )


def edit_and_go_on(home, model):
    graph = build_graph(home, model=model.will("Another.", "More."))
    graph.invoke({"messages": [HumanMessage("Pier 9?", id="q1")]}, config())
    say(graph, "And then?")


def regenerate(home, model):
    build_graph(home, model=model.will("Better.")).invoke({"messages": [HumanMessage("Pier 2?", id="q2")]}, config())


@pytest.mark.parametrize("change", [update_first, update_both_twice, edit_and_go_on, regenerate])
@pytest.mark.parametrize("has_older", [False, True])
def test_an_export_brings_its_edits_and_an_older_one_undoes_none(home, memory, model, change, has_older):
    export_file(home, "wp", "older.jsonl")
    if has_older:
        import_file(memory, "wp", "older.jsonl")
    change(home, model)
    copy(home, memory)
    assert path(memory) == path(home)
    assert (import_file(memory, "wp", "older.jsonl"), copy(home, memory), path(memory)) == (0, 0, path(home))


def test_a_message_that_both_sides_have_edited_keeps_the_text_here(home, memory):
    copy(home, memory)
    home.update("wp", "q1", text="Theirs")
    memory.update("wp", "q1", text="Ours")
    copy(home, memory)
    assert texts(memory.history("wp")) == ["Ours", "Very well.", "Pier 2?", "Very well."]


def test_a_replys_sources_come_along(home, memory):
    copy(home, memory)
    assert [m.text for _, m in sources(memory, memory.history("wp")[-1], "conversation")] == ["Pier 1?", "Very well."]


def test_a_title_that_was_given_here_stays_until_the_export_has_a_later_one(home, memory):
    Browser(home, "wp").rename("t1", "Theirs")
    copy(home, memory)
    Browser(memory, "wp").rename("t1", "Ours")
    copy(home, memory)
    assert memory.threads("wp")[0].title == "Ours"
    copy(memory, home)
    assert home.threads("wp")[0].title == "Ours"
