from datetime import datetime

import pytest
from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.graph.message import REMOVE_ALL_MESSAGES
from talk import config, say, stored_bytes, texts, turn

from threadkeep import Memory, ThreadkeepError, build_graph
from threadkeep.formats import export_file, import_file

PEANUTS, WALNUTS = "I am allergic to peanuts.", "I am allergic to walnuts."


@pytest.fixture
def graph(memory, model):
    return build_graph(memory, model=model)


def send(graph, *messages, settings=None):
    return texts(graph.invoke({"messages": list(messages)}, settings or config())["messages"])


def history(memory):
    return texts(memory.history("wp"))


def window(graph):
    return texts(graph.get_state(config()).values["messages"])


def test_an_edited_question_is_answered_anew_and_its_branch_is_set_aside(graph, model, memory):
    send(graph, "Hello")
    model.will("No peanuts, then.")
    send(graph, HumanMessage(PEANUTS, id="q"))
    send(graph, "I live in Leeds.")
    assert (
        send(graph, HumanMessage(WALNUTS, id="q")) == history(memory) == ["Hello", "Very well.", WALNUTS, "Very well."]
    )
    assert "peanuts" not in model.shown
    assert [fact.value for fact in memory.facts("wp", history=True)] == ["walnuts"]
    assert memory.search("wp", '"peanuts"') == []


@pytest.mark.parametrize("later_turns", [1, 4], ids=["in the window", "beyond it"])
def test_update_state_edits_a_message_in_its_place_at_once(graph, model, memory, later_turns):
    send(graph, HumanMessage(PEANUTS, id="q"))
    for number in range(later_turns):
        send(graph, f"Line {number}")
    expected = [WALNUTS, *history(memory)[1:]]
    graph.update_state(config(), {"messages": [HumanMessage(WALNUTS, id="q")]})
    assert (history(memory), window(graph)) == (expected, expected[-6:])
    assert [fact.value for fact in memory.facts("wp")] == ["walnuts"]
    send(graph, "What may I eat?")
    assert (model.dialogue[:-1], "peanuts" in model.shown) == (expected, False)


def same_id(graph, question, bad):
    graph.invoke({"messages": [question]}, config())


def removal_as_input(graph, question, bad):
    graph.invoke({"messages": [RemoveMessage(bad.id)]}, config())


def removal_and_same_text(graph, question, bad):
    graph.update_state(config(), {"messages": [RemoveMessage(bad.id), RemoveMessage(question.id)]})
    send(graph, question.text)


def from_the_start(graph, question, bad):
    graph.invoke(None, graph.update_state(config(), {"messages": [question]}, as_node="__start__"))


def replay_of(node):
    def replay(graph, question, bad):
        graph.invoke(None, next(state for state in graph.get_state_history(config()) if state.next == (node,)).config)

    replay.__name__ = f"replay_of_{node}"
    return replay


@pytest.mark.parametrize(
    "regenerate",
    [
        same_id,
        removal_as_input,
        removal_and_same_text,
        from_the_start,
        *map(replay_of, ["__start__", "render_memory", "route"]),
    ],
)
@pytest.mark.parametrize("earlier", [[], ["Hello", "Very well."]])
def test_a_regenerated_reply_takes_the_place_of_the_old(graph, model, memory, regenerate, earlier):
    for text in earlier[:1]:
        send(graph, text)
    model.will("BAD", "GOOD")
    question, bad = graph.invoke({"messages": "A joke?"}, config(), durability="sync")["messages"][-2:]
    regenerate(graph, question, bad)
    assert window(graph) == history(memory) == [*earlier, "A joke?", "GOOD"]
    assert model.dialogue == [*earlier, "A joke?"]
    assert "unanswered" not in memory.history("wp")[-2].details


def test_a_fork_sets_the_later_turns_aside_and_time_travel_brings_them_back(graph, model, memory):
    send(graph, "Hello")
    before = graph.get_state(config()).config
    send(graph, PEANUTS)
    with_peanuts = graph.get_state(config()).config
    assert send(graph, WALNUTS, settings=before)[::2] == history(memory)[::2] == ["Hello", WALNUTS]
    assert "peanuts" not in model.shown
    assert send(graph, "Bye", settings=with_peanuts)[::2] == history(memory)[::2] == ["Hello", PEANUTS, "Bye"]
    assert [fact.value for fact in memory.facts("wp")] == ["peanuts"]


def test_naming_the_latest_checkpoint_or_one_that_is_gone_sets_nothing_aside(graph, memory):
    send(graph, "One")
    latest = graph.get_state(config()).config
    memory.add("wp", [{"text": "Added", "thread": "t1"}])
    send(graph, "Two", settings=latest)
    graph.checkpointer.delete_thread("t1")
    send(graph, "Three", settings=latest)
    assert [text for text in history(memory) if text != "Very well."] == ["One", "Added", "Two", "Three"]


def test_what_is_set_aside_is_exported_as_such_and_forgotten_with_its_message(graph, memory, db):
    send(graph, HumanMessage(PEANUTS, id="q"))
    send(graph, HumanMessage(WALNUTS, id="q"))
    export_file(memory, "wp", "all.jsonl")
    with Memory("other.db", embeddings="none") as other:
        import_file(other, "wp", "all.jsonl")
        assert (history(other), b"peanuts" in stored_bytes("./other.db")) == (history(memory), True)
        assert [fact.value for fact in other.facts("wp")] == ["walnuts"]
    memory.forget("wp", ids=["q"])
    assert b"nuts" not in stored_bytes(db)


def test_a_removed_message_stays_out_of_the_window_but_can_be_recalled(graph, model, memory):
    send(graph, "One")
    removed = turn(graph, "The gate code is 4711.")["messages"][-2:]
    graph.update_state(config(), {"messages": [RemoveMessage(message.id) for message in removed]})
    memory.add("wp", [{"text": "Added", "thread": "t1", "role": "assistant"}])
    assert send(graph, "Two") == ["One", "Very well.", "Added", "Two", "Very well."]
    assert "4711" not in str(model.dialogue)
    assert "4711" in memory.search("wp", "gate code")[0].text


def test_a_cleared_window_brings_back_none_of_the_older_messages(graph, model):
    for number in range(5):
        send(graph, f"Line {number}")
    assert send(graph, RemoveMessage(REMOVE_ALL_MESSAGES), "Afresh") == ["Afresh", "Very well."]
    graph.checkpointer.delete_thread("t1")
    send(graph, "Next")
    assert model.dialogue == ["Afresh", "Very well.", "Next"]


class Client:
    """Keeps the history itself, and sends all of it each turn."""

    def __init__(self, graph):
        self.graph, self.messages = graph, [{"role": "system", "content": "Be brief."}]

    def say(self, text):
        self.messages.append({"role": "user", "content": text})
        self.messages.append({"role": "assistant", "content": send(self.graph, *self.messages)[-1]})


class Parent:
    """Has our graph as a node."""

    def __init__(self, graph):
        self.graph = StateGraph(MessagesState).add_node("ours", graph).add_edge(START, "ours").compile(InMemorySaver())
        self.first = [("system", "Be brief.")]

    def say(self, text):
        send(self.graph, *self.first, text)
        self.first = []


@pytest.mark.parametrize("caller", [Client, Parent])
def test_a_history_that_is_sent_whole_each_turn_is_stored_once(graph, model, memory, caller):
    talker, lines = caller(graph), ["ok", "ok", "Three", "ok", "Five", "Six"]
    for line in lines:
        talker.say(line)
    assert history(memory) == ["Be brief.", *(text for line in lines for text in (line, "Very well."))]
    assert model.dialogue == history(memory)[1:-1]


@pytest.mark.parametrize("caller", [Client, Parent])
@pytest.mark.parametrize("what", ["message", "thread", "everything"])
@pytest.mark.parametrize("later", [0, 4])
def test_a_callers_copy_brings_nothing_forgotten_back(graph, model, memory, db, caller, what, later):
    talker = caller(graph)
    for line in ["Hello", "The safe word is zanzibar.", *(f"Line {number}" for number in range(later))]:
        talker.say(line)
    named = {"message": {"ids": [memory.history("wp")[3].id]}, "thread": {"thread": "t1"}}
    memory.forget("wp", **named.get(what, {"everything": True}))
    for line in ("And now?", "And then?"):
        talker.say(line)
        assert "zanzibar" not in model.shown
    assert history(memory)[-4::2] == ["And now?", "And then?"]
    assert b"zanzibar" not in stored_bytes(db)


def test_a_client_that_sends_a_shorter_history_has_edited_it(graph, memory):
    client = Client(graph)
    for line in ("Hello", PEANUTS):
        client.say(line)
    del client.messages[-2:]
    client.say(WALNUTS)
    assert history(memory)[1::2] == ["Hello", WALNUTS]


def test_examples_that_are_sent_before_each_question_set_nothing_aside(graph, memory):
    for line in ("One", "Two"):
        send(graph, HumanMessage("For example?"), AIMessage("Like this."), line)
    assert history(memory)[::2] == ["For example?", "One", "Two"]


def test_a_failed_question_that_is_sent_again_under_its_id_moves_to_the_end(graph, model, memory):
    model.will(RuntimeError("down"))
    with pytest.raises(ThreadkeepError):
        send(graph, HumanMessage("First?", id="q"))
    send(graph, "Second?")
    assert send(graph, HumanMessage("First?", id="q"))[::2] == history(memory)[::2] == ["Second?", "First?"]


def test_a_date_in_the_future_orders_nothing_and_old_messages_take_their_place(graph, memory):
    memory.add("wp", [{"text": "Typo", "thread": "t1", "at": "2062-01-01"}])
    say(graph, "Today")
    memory.add("wp", [{"text": "Long ago", "thread": "t1", "at": "2020-01-01"}, {"text": "Just now", "thread": "t1"}])
    assert window(graph) == history(memory) == ["Long ago", "Typo", "Today", "Very well.", "Just now"]
    assert {message.at.year for message in memory.history("wp")[2:]} == {datetime.now().year}


def test_a_replay_from_just_before_the_reply_gets_a_new_one(graph, model, memory):
    model.will("Bad.")
    graph.invoke({"messages": [("user", "Hello")]}, config(), durability="sync")
    before = next(state for state in graph.get_state_history(config()) if state.next == ("reply",))
    model.will("Good.")
    assert texts(graph.invoke(None, before.config)["messages"]) == history(memory) == ["Hello", "Good."]


@pytest.mark.parametrize(
    ("request_", "yes"),
    [
        ("forget this conversation", "yes"),
        ("Vergiss dieses Gespräch", "ja"),
        ("Esqueça esta conversa", "sim"),
        ("忘掉这段对话", "是"),
    ],
)
def test_a_conversation_is_forgotten_from_within_it(graph, memory, request_, yes):
    say(graph, "I live in Leeds.", thread="other")
    say(graph, PEANUTS)
    assert "2" in say(graph, request_)
    say(graph, yes)
    assert PEANUTS not in history(memory) + window(graph)
    assert "I live in Leeds." in history(memory)


def test_forgetting_a_threads_last_message_leaves_no_hidden_branch(graph, memory, tmp_path):
    send(graph, HumanMessage(PEANUTS, id="q"))
    send(graph, "I live in Leeds.")
    send(graph, HumanMessage(WALNUTS, id="q"))
    assert "I live in Leeds." in texts(memory.forget("wp", ids=["q"], dry_run=True).messages)
    memory.forget("wp", ids=["q"])
    export_file(memory, "wp", tmp_path / "all.jsonl")
    assert "Leeds" not in (tmp_path / "all.jsonl").read_text()


def test_forgetting_a_new_home_in_the_chat_brings_back_the_old(graph, memory):
    for text in ("I live in Leeds.", "I moved to Bristol.", "Forget that I live in Bristol.", "yes"):
        say(graph, text)
    assert [fact.value for fact in memory.facts("wp")] == ["Leeds"]


def test_a_role_is_not_repeated_as_a_fact(memory):
    graph = build_graph(memory, model="none")
    say(graph, "Let's role-play.")
    assert "Zelda" not in say(graph, "My name is Zelda.")


@pytest.mark.parametrize("place", [0, 2, 6])
def test_a_question_that_is_changed_in_a_history_without_ids_is_changed_in_its_place(graph, memory, model, place):
    sent = []
    for number in range(4):
        model.will(f"Reply {number}")
        sent += [("user", "I am allergic to kiwi." if 2 * number == place else f"Question {number}")]
        sent += [("assistant", graph.invoke({"messages": sent}, config())["messages"][-1].content)]
    sent[place] = ("user", "I am allergic to figs.")
    graph.invoke({"messages": [*sent, ("user", "Next")]}, config())
    assert texts(memory.history("wp")) == [*(text for _, text in sent), "Next", "Very well."]
    assert ([fact.value for fact in memory.facts("wp")], "kiwi" in model.shown) == (["figs"], False)
