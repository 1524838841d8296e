"""Forgetting takes what came from a message, and nothing that merely resembles it."""

import pytest
from scripted import calls
from talk import config, say, stored_bytes, texts, turn

from threadkeep import ThreadkeepError, build_graph
from threadkeep.memory.turn.steps import Turns


@pytest.fixture
def graph(memory, model):
    return build_graph(memory, model=model)


def talk(graph, model, *turns):
    for thread, question, reply in turns:
        model.will(reply)
        say(graph, question, thread)


@pytest.mark.parametrize(
    ("secret", "unrelated"),
    [
        ("I live in Paris.", "Paris, son of Priam, chose Aphrodite, and had to live with it."),
        ("My divorce was in 2020.", "The games of 2020 were put off."),
        ("How are you?", "Good morning! How are you?"),
        ("Ich wohne in Essen.", "Essen ist wichtig."),
        ("我住在北京。", "北京烤鸭很有名。"),
    ],
)
@pytest.mark.parametrize("when", ["2024-01-01", "2062-01-01"])
def test_a_reply_that_never_saw_the_message_stays(graph, memory, model, secret, unrelated, when):
    memory.add("wp", [{"text": unrelated, "role": "assistant", "thread": "imported", "at": when}])
    talk(graph, model, ("before", "Tell me something.", unrelated), ("t1", secret, "I see."))
    erased = memory.forget("wp", ids=[memory.history("wp", "t1")[0].id])
    assert texts([*erased.messages, *erased.replies]) == [secret, "I see."]


def test_of_the_replies_that_saw_a_fact_those_go_that_repeat_it(graph, memory, model):
    talk(
        graph,
        model,
        ("t1", "I live in Lisbon.", "Lovely."),
        ("t1", "Is Lisbon expensive?", "Rents in Lisbon are high."),
        ("t1", "Where do I live?", "You live in Lisbon."),
        ("t2", "Any trip ideas?", "From Lisbon, take the train to Sintra."),
        ("t3", "How long do whales live?", "Whales live for a century."),
        ("t3", "And when were the Tokyo games?", "In 2021."),
    )
    preview = memory.forget("wp", facts=memory.facts("wp"), dry_run=True)
    assert texts(preview.replies) == ["Lovely.", "You live in Lisbon.", "From Lisbon, take the train to Sintra."]
    assert memory.forget("wp", facts=memory.facts("wp")) == preview
    say(graph, "Where do I live?", "t4")
    assert "live in Lisbon" not in model.shown


def test_a_reply_with_no_record_goes_if_it_holds_the_code(memory, db):
    [secret] = memory.add("wp", [{"text": "My IBAN ends in 99887766."}])
    memory.add("wp", [{"role": "assistant", "content": "It is the account 99887766."}], thread="plain loop")
    memory.forget("wp", ids=[secret])
    assert b"99887766" not in stored_bytes(db)


def test_calls_and_results_that_carry_the_secret_go_and_the_thread_goes_on(memory, model, db):
    def unlock(code: str) -> str:
        """Open the door."""
        return f"Opened with {code}"

    graph = build_graph(memory, model=model, tools=[unlock], max_steps=4)
    [secret] = memory.add("wp", [{"text": "The door code is zanzibarquux."}])
    model.will(calls(("recall", {"query": "door code"})), calls(("unlock", {"code": "zanzibarquux"})), "It is open.")
    say(graph, "Open the door.")
    memory.forget("wp", ids=[secret])
    assert b"zanzibarquux" not in stored_bytes(db)
    say(graph, "Thanks")
    assert [message.type for message in model.prompts[-1][1:]] == ["human", "ai", "human"]


def test_one_favourite_topic_goes_and_those_after_it_stay(memory, db):
    for count in (1, 2, 3):
        memory.set_preference("wp", "favorite_topics", ["zanzibarquux", "bees", "tides"][:count])
    erased = memory.forget("wp", facts=memory.facts("wp")[:1])
    assert [fact.value for fact in erased.facts] == ["zanzibarquux"]
    assert memory.preferences("wp")["favorite_topics"] == ["bees", "tides"]
    assert b"zanzibarquux" not in stored_bytes(db)


def test_the_chats_preview_lists_all_that_goes_and_what_holds_again(graph, memory, model):
    talk(graph, model, ("t1", "I live in Leeds.", "Fine."), ("t1", "I live in Porto.", "Sunny."))
    talk(graph, model, ("t2", "Any ideas?", "Walk along the river in Porto."))
    preview = say(graph, "forget what I said about Porto", "t3")
    assert all(
        part in preview for part in ("I live in Porto.", "Sunny.", "Walk along", "hold again: You live in Leeds.")
    )
    say(graph, "yes", "t3")
    assert "Porto" not in str(memory.history("wp"))


@pytest.mark.parametrize("named", [{"thread": "t1"}, {"everything": True}, {"where": {"kind": "note"}}])
def test_a_confirmation_erases_no_message_that_came_after_the_preview(memory, named):
    memory.add("wp", [{"text": "Shown", "thread": "t1", "metadata": {"kind": "note"}}])
    preview = memory.forget("wp", **named, dry_run=True)
    memory.add("wp", [{"text": "Later", "thread": "t1", "metadata": {"kind": "note"}}])
    assert memory.forget("wp", **named, as_of=preview.as_of) == preview
    assert texts(memory.history("wp")) == ["Later"]


@pytest.mark.parametrize("everything", [False, True])
@pytest.mark.parametrize("durability", [None, "async"])
@pytest.mark.parametrize("moment", ["the answer", "the commit", "the checkpoint"])
def test_a_forget_at_any_point_of_a_turn_leaves_nothing_in_a_checkpoint(
    graph, memory, model, db, monkeypatch, everything, durability, moment
):
    [secret] = memory.add("wp", [{"text": "The safe word is zanzibar."}])
    forgets = []

    def forget_after(point, result=None):
        if point == moment and not forgets:
            forgets.append(memory.forget("wp", **{"everything": True} if everything else {"ids": [secret]}))
        return result

    def put(config, checkpoint, *more):
        saved = stock_put(config, checkpoint, *more)
        return forget_after("the checkpoint", saved) if "It is zanzibar" in repr(checkpoint) else saved

    stock_commit, stock_put = Turns.commit, graph.checkpointer.put
    monkeypatch.setattr(Turns, "commit", lambda *given: forget_after("the commit", stock_commit(*given)))
    monkeypatch.setattr(graph.checkpointer, "put", put)
    model.will(lambda prompt: forget_after("the answer", "It is zanzibar."))
    graph.invoke({"messages": "What is the safe word?"}, config(), durability=durability)
    assert (len(forgets), b"zanzibar" in stored_bytes(db)) == (1, False)


def test_a_forget_during_a_call_that_then_fails_leaves_nothing(graph, memory, model, db):
    [secret] = memory.add("wp", [{"text": "The safe word is zanzibar."}])
    model.will(lambda prompt: memory.forget("wp", ids=[secret]) and RuntimeError("down"))
    with pytest.raises(ThreadkeepError):
        say(graph, "What is the safe word?")
    assert (b"zanzibar" in stored_bytes(db), texts(memory.history("wp"))) == (False, ["What is the safe word?"])


def test_a_fact_that_an_older_source_joined_later_leaves_no_checkpoint(graph, memory, model, db):
    memory.add("wp", [{"text": "I live in Zanzibarquux."}])
    model.will("Hello to Zanzibarquux!")
    assert "Zanzibarquux" in turn(graph, "Hi")["memory"]
    memory.add("wp", [{"text": "I live in Zanzibarquux.", "at": "2020-01-01"}])
    memory.forget("wp", facts=memory.facts("wp"))
    assert b"Zanzibarquux" not in stored_bytes(db)


@pytest.mark.parametrize(
    ("secret", "reply", "goes"),
    [
        ("My password is plum42, keep it quiet.", "Libraries are quiet.", False),
        ("Mein Code ist 8812, gut aufheben.", "Den Kassenzettel aufheben.", False),
        ("I take warfarin each evening.", "Owls hunt in the evening.", False),
        ("I take warfarin each evening.", "Mind the warfarin.", True),
        ("I take 25mg sertraline, sadly.", "Mind the sertraline.", True),
        ("My PIN is 8812, and I have diabetes.", "Mind the diabetes.", True),
    ],
)
def test_one_word_gives_a_message_away_unless_it_is_of_an_aside_or_of_time(graph, memory, model, secret, reply, goes):
    talk(graph, model, ("t1", secret, "I see."), ("t1", "Tell me something.", reply))
    erased = memory.forget("wp", ids=[memory.history("wp")[0].id])
    assert (reply in texts(erased.replies)) is goes


def test_the_summary_of_a_thread_goes_with_a_reply_in_it_that_repeats_the_message(graph, memory, model, db):
    talk(graph, model, ("t1", "The safe word is marzipan.", "I see."), ("t2", "What is the safe word?", "Marzipan."))
    assert "Marzipan" in memory.summarize("wp", thread="t2").text
    memory.forget("wp", thread="t1")
    assert b"arzipan" not in stored_bytes(db)


def test_having_asked_about_a_town_does_not_excuse_a_reply_that_calls_it_home(graph, memory, model):
    asked = ("t1", "Is Tartu cheap?", "Tartu is cheap."), ("t1", "Which town is mine?", "You are based in Tartu.")
    talk(graph, model, ("t1", "I live in Tartu.", "I see."), *asked)
    assert texts(memory.forget("wp", facts=memory.facts("wp")).replies) == ["I see.", "You are based in Tartu."]


def test_a_greeting_takes_no_later_reply_that_greets(graph, memory, model):
    talk(graph, model, ("t1", "Good evening!", "Hello."), ("t1", "What is planned?", "Good evening! Buy milk."))
    assert texts(memory.forget("wp", ids=[memory.history("wp")[0].id]).replies) == ["Hello."]
