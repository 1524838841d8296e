import pytest
from langchain.agents import create_agent
from scripted import calls
from talk import say, sources, turn

from threadkeep import ThreadkeepError, ThreadkeepMiddleware, build_graph
from threadkeep.records import Document, Passage

POLICY = "Teapots may be returned within 30 days, with the receipt."
ASKED = "How long do I have to return a teapot?"


@pytest.fixture
def shop(memory):
    memory.learn("shop", Document("returns.md", "/returns.md", (Passage(POLICY, "Returns"),)))
    memory.add("shop", [{"text": "My name is Shoppy."}, {"text": "From now on, always answer in French."}])
    memory.add("bob", [{"text": "I bought a teapot on 3 May."}])
    return memory.history("shop")


@pytest.mark.parametrize("user", ["bob", "newcomer"])
@pytest.mark.parametrize("kind", ["graph", "middleware"])
def test_it_is_ranked_with_the_users_own_and_cited_but_its_facts_stay_its_own(memory, model, shop, user, kind):
    middleware = ThreadkeepMiddleware(memory, shared=["shop"])
    bot = (
        build_graph(memory, model=model, shared=["shop"])
        if kind == "graph"
        else create_agent(model, middleware=[middleware])
    )
    say(bot, ASKED, user=user)
    assert f'shared by shop, returns.md, Returns: "{POLICY}"' in model.shown
    assert ("3 May" in model.shown, "Shoppy" in model.shown, "French" in model.shown) == (user == "bob", False, False)
    assert {source.note[0] for source, _ in sources(memory, memory.history(user)[-1], "shared", user)} == {"shop"}
    assert (memory.history("shop"), memory.facts(user)) == (shop, [])


def test_with_no_model_it_is_quoted_and_its_name_is_not_the_users(memory, shop):
    graph = build_graph(memory, shared=["shop"])
    assert POLICY in say(graph, ASKED, user="bob")
    assert "Shoppy" not in say(graph, "What is my name?", user="bob")


def test_neither_a_runs_settings_nor_a_call_can_name_what_is_shared(memory, model, shop):
    model.will(calls(("recall", {"query": "teapot returns", "shared": ["shop"], "user_id": "shop"})))
    graph = build_graph(memory, model=model)
    graph.invoke(
        {"messages": ASKED}, {"configurable": {"thread_id": "t", "shared": ["shop"]}}, context={"shared": ["shop"]}
    )
    assert "30 days" not in model.shown
    with pytest.raises(ThreadkeepError, match="list of users"):
        build_graph(memory, shared="shop")


def test_a_shared_id_is_not_taken_for_the_users_own_when_they_forget(memory, model, shop):
    model.will(lambda prompt: memory.forget("bob", ids=memory.add("bob", [{"text": "Unrelated."}])) and "Thirty days.")
    assert (
        turn(build_graph(memory, model=model, shared=["shop"]), ASKED, user="bob")["messages"][-1].text
        == "Thirty days."
    )


def test_many_users_read_one_index(memory, shop):
    for number in range(20):
        assert memory.search(f"u{number}", "teapot", shared=["shop"])[0].owner == "shop"
    assert sum(rows > 1 for rows in memory._recaller.indexes._rows.values()) == 1
