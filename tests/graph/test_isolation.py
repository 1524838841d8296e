import pytest
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from talk import config, say, texts

from threadkeep import ThreadkeepError, build_graph


def assert_closed_to(user, graph, thread="t1"):
    place = config(thread, user)
    for way_in in (
        lambda: say(graph, "Hello", thread, user),
        lambda: graph.get_state(place),
        lambda: list(graph.get_state_history(place)),
        lambda: graph.update_state(place, {"messages": [AIMessage("Hi")]}),
    ):
        with pytest.raises(ThreadkeepError, match="another user"):
            way_in()


@pytest.mark.parametrize("exists", [True, False])
def test_a_thread_with_no_user_is_closed_to_the_user_of_its_name(memory, model, exists):
    graph = build_graph(memory, model=model)
    memory.add("42", [{"text": "Hello"}] * exists)
    say(graph, "My PIN is 9911.", thread="42", user=None)
    assert_closed_to("42", graph, thread="42")
    assert "9911" not in memory.context("42", "What is my PIN?").text


@pytest.mark.parametrize("named", [{"thread": "t1"}, {"everything": True}])
def test_a_forgotten_thread_in_another_saver_is_nobody_elses(memory, model, named):
    graph = build_graph(memory, model=model, checkpointer=InMemorySaver())
    graph.invoke({"messages": "My PIN is 9911."}, config(user=None), context={"user_id": "ana"})
    memory.forget("ana", **named)
    assert_closed_to("bob", graph)
    nobody = config(user=None)
    assert "9911" not in repr([graph.get_state(nobody), *graph.get_state_history(nobody)])
    say(graph, "Hello", user="ana")
    assert model.dialogue == ["Hello"]


@pytest.mark.parametrize("began", ["ana", None])
def test_a_thread_that_only_another_saver_has_stays_with_whoever_began_it(memory, model, began):
    saver = InMemorySaver()
    theirs = StateGraph(MessagesState).add_node("say", lambda state: {"messages": [AIMessage("Hi.")]})
    say(theirs.add_edge(START, "say").compile(saver), "My name is Ana.", user=began)
    graph = build_graph(memory, model=model, checkpointer=saver)
    assert_closed_to("bob", graph)
    assert memory.facts("bob") == []
    say(graph, "Again", user=began)
    assert texts(memory.history(began or "t1")) == ["My name is Ana.", "Hi.", "Again", "Very well."]


def test_as_a_subgraph_it_takes_the_user_from_its_parents_context(memory, model):
    parent = StateGraph(MessagesState, dict).add_node("ours", build_graph(memory, model=model)).add_edge(START, "ours")
    parent.compile().invoke({"messages": "Hello"}, config(user=None), context={"user_id": "ana"})
    assert texts(memory.history("ana")) == ["Hello", "Very well."]
