"""What "forget…" in the chat takes."""

import pytest
from scripted import calls
from talk import config, say, stored_bytes, texts

from threadkeep import Memory, build_graph


@pytest.fixture
def memory(sqlite_db):
    with Memory(sqlite_db) as opened:
        yield opened


@pytest.mark.parametrize(
    ("command", "going", "staying"),
    [
        ("forget everything about Sam", ["Sam is my ex", "Should I call Sam?"], ["I love samosas", "The same again"]),
        ("pls forget my email thx", ["my email is jo@x.org", "new email: jo2@x.org"], ["Nobody reads email here"]),
        ("forget my name", ["My name is Ana."], ["suggest a name for my cat", "The file name is fine"]),
        ("forget the door code", ["The door code is 8812"], ["How do I reset a door code?", "The door is red"]),
        ("forget my salary", ["I earn 61k a year"], ["I like tea"]),
        ("forget what I said about Ida", [f"Ida won race {number}" for number in range(12)], ["It is a good idea"]),
        ("delete my last message", ["The vault opens at dawn"], []),
    ],
)
def test_it_takes_what_was_named_and_nothing_that_resembles_it(memory, model, command, going, staying):
    graph = build_graph(memory, model=model)
    for text in (*staying, *going):
        say(graph, text)
    say(graph, command)
    say(graph, "yes")
    assert [message.text for message in memory.history("wp") if message.role == "user"] == [*staying, "yes"]


def test_what_only_a_tool_and_the_model_said_can_be_named(memory, model, sqlite_db):
    def account() -> str:
        """The customer's account."""
        return "IBAN XY445566"

    graph = build_graph(memory, model=model, tools=[account], max_steps=3)
    model.will(calls(("account", {})), "Your IBAN is XY445566.")
    say(graph, "Where does the refund go?")
    say(graph, "forget my IBAN")
    say(graph, "yes")
    assert b"XY445566" not in stored_bytes(sqlite_db)
    assert "Where does the refund go?" in texts(memory.history("wp"))


@pytest.mark.parametrize(
    ("request_", "change", "erasure"),
    [
        ("Plan a day with a museum and a boat", "forget the boat", "forget what I said about the boat"),
        ("Wie komme ich mit der Fähre hin?", "vergiss die Fähre", "vergiss alles über die Fähre"),
        ("Planeja um dia com museu e barco", "esquece o barco", "esquece o que eu disse sobre o barco"),
        ("帮我规划一天，要博物馆和游船", "忘了游船吧", "忘掉我说过的关于游船的事"),
    ],
)
def test_dropping_a_part_of_a_request_is_the_models_turn(memory, model, request_, change, erasure):
    graph = build_graph(memory, model=model)
    say(graph, request_)
    assert say(graph, change) == "Very well."
    assert request_ in say(graph, erasure)


@pytest.mark.parametrize("text", ["忘记密码了", 'echo "done" >> build.log', "echo $PATH | tr : ,"])
def test_a_lost_password_and_a_shells_line_are_the_models(memory, model, text):
    assert say(build_graph(memory, model=model), text) == "Very well."


def test_a_word_that_names_nothing_is_the_models_in_the_middle_of_its_conversation(memory, model):
    graph = build_graph(memory, model=model)
    assert "found nothing" in say(graph, "forget the rhymes")
    say(graph, "Write a poem.", "t2")
    assert say(graph, "forget the metre", "t2") == "Very well."


def test_a_text_that_was_edited_away_can_still_be_named(memory, model, sqlite_db):
    graph = build_graph(memory, model=model)
    for text in ("The safe word is marzipan.", "Hello there"):
        graph.invoke({"messages": [{"role": "user", "content": text, "id": "q"}]}, config())
    say(graph, "forget what I said about the safe word")
    say(graph, "yes")
    assert (b"marzipan" in stored_bytes(sqlite_db), memory.history("wp")[0].text) == (False, "Hello there")
