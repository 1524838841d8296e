import pytest
from groq_server import Reply
from talk import config, say, stored_bytes, texts, turn

from threadkeep import ThreadkeepError, build_graph
from threadkeep.records import Document, Passage

SECRET = "The vault password is zanzibarquux."


def is_stored(db, word="zanzibarquux"):
    return word.encode() in stored_bytes(db).lower()


def test_a_message_goes_from_every_byte_with_the_replies_and_checkpoints_that_quote_it(memory, db):
    graph = build_graph(memory)
    for line in ["echo before", SECRET, "echo after"]:
        say(graph, line)
    memory.add("wp", [{"text": f"Note {number} " + "padding " * number} for number in range(150)])
    assert "zanzibarquux" in say(graph, "What is the vault password?", thread="t2")
    assert "zanzibarquux" in turn(graph, "The vault is cold.", thread="t3")["memory"]
    say(graph, "echo mine", thread="other", user="bob")
    erased = memory.forget("wp", ids=[memory.search("wp", "zanzibarquux")[0].id])
    assert (texts(erased.messages), len(erased.replies)) == ([SECRET], 2)
    assert not is_stored(db)
    assert texts(graph.get_state(config()).values["messages"]) == ["echo before", "before", "echo after", "after"]
    assert "zanzibarquux" not in str(turn(graph, "What is the vault password?"))
    assert len(list(graph.get_state_history(config("other", "bob")))) == 1


def test_a_models_paraphrase_goes_but_its_other_replies_stay(memory, db, groq):
    graph = build_graph(memory)
    for line, thread, reply in [
        ("我的保险箱密码是青花瓷", "t1", "好的"),
        ("Hello", "t1", "Hi there."),
        ("保险箱密码是什么", "t2", "应该是“青花瓷”吧"),
        ("Sure?", "t2", "Yes: 青花瓷."),
    ]:
        groq.say(reply)
        say(graph, line, thread)
    memory.forget("wp", ids=[memory.history("wp")[0].id])
    assert texts(memory.history("wp")) == ["Hello", "Hi there.", "保险箱密码是什么", "Sure?"]
    assert not is_stored(db, "青花瓷")


def test_a_fact_goes_with_its_sources_and_the_one_it_replaced_holds_again(memory, db):
    graph = build_graph(memory)
    for line in ["I live in Leeds.", "I live in Zanzibarquux.", "Where do I live?"]:
        say(graph, line)
    turn(graph, "Nice weather today.", thread="t2")
    memory.forget("wp", facts=[memory.facts("wp")[0].id])
    assert [(fact.value, fact.until) for fact in memory.facts("wp", history=True)] == [("Leeds", None)]
    assert not is_stored(db)


def test_a_document_goes_with_its_summary_and_the_answers_from_it(memory, db):
    graph = build_graph(memory)
    memory.learn("wp", Document("vault.md", "/notes/vault.md", (Passage(f"{SECRET} Keep it safe.", "Access"),)))
    memory.summarize("wp", document="vault.md")
    assert "zanzibarquux" in say(graph, "What is the vault password?")
    assert "zanzibarquux" in say(graph, "summarise vault.md", thread="t2")
    memory.forget("wp", document="vault.md")
    assert (memory.documents("wp"), is_stored(db), is_stored(db, "/notes/")) == ([], False, False)


def test_a_document_takes_along_what_was_quoted_from_its_earlier_version(memory, db):
    graph = build_graph(memory)
    memory.learn("wp", Document("vault.md", "/vault.md", (Passage(SECRET),)))
    assert "zanzibarquux" in say(graph, "What is the vault password?")
    assert "zanzibarquux" in turn(graph, "The vault is cold.", thread="t2")["memory"]
    memory.learn("wp", Document("vault.md", "/vault.md", (Passage("Nothing to see."),)))
    memory.forget("wp", document="vault.md")
    assert not is_stored(db)


def test_a_thread_goes_and_a_thread_of_the_same_name_of_another_user_stays(memory, db):
    graph = build_graph(memory)
    say(graph, SECRET)
    say(graph, "echo kept", thread="t2")
    memory.summarize("wp", thread="t1")
    memory.add("bob", [{"text": "bob's own", "thread": "t1"}])
    memory.forget("wp", thread="t1")
    assert (texts(memory.history("wp")), texts(memory.history("bob"))) == (["echo kept", "kept"], ["bob's own"])
    assert graph.get_state(config(user=None)).values == {}
    assert not is_stored(db)


def test_a_user_goes_whole_even_their_id(memory, db):
    graph = build_graph(memory)
    say(graph, "My name is Ana.", user="zanzibarquux")
    say(graph, "My name is Bo.", thread="t2", user="bo")
    memory.set_preference("zanzibarquux", "pin", "zanzibarquux")
    memory.search("zanzibarquux", "name")
    memory.forget("zanzibarquux", everything=True)
    assert not is_stored(db)
    assert "Ana" not in say(graph, "What's my name?", user="zanzibarquux")
    assert "Bo" in say(graph, "What's my name?", thread="t2", user="bo")


def test_a_call_that_names_nothing_or_only_previews_erases_nothing(memory):
    memory.add("wp", [{"text": SECRET, "id": "m"}])
    for vague in ({}, {"thread": ""}, {"ids": "m"}, {"everything": "no"}, {"ids": [], "everything": True}):
        with pytest.raises(ThreadkeepError):
            memory.forget("wp", **vague)
    assert memory.forget("wp", ids=[]).messages == memory.forget("bob", ids=["m"]).messages == ()
    assert texts(memory.forget("wp", ids=["m"], dry_run=True).messages) == texts(memory.history("wp")) == [SECRET]


@pytest.mark.parametrize(
    ("secret", "request_", "yes"),
    [
        (SECRET, "Forget that", "yes"),
        ("Das Passwort ist zanzibarquux.", "Vergiss das", "ja"),
        ("A senha é zanzibarquux.", "Esqueça isso", "sim"),
        ("密码是zanzibarquux", "忘掉这个", "是"),
        (SECRET, "forget what I said about zanzibarquux", "yes"),
        ("I live in Zanzibarquux.", "forget where I live", "yes"),
    ],
)
def test_forget_that_works_after_a_confirmation_even_across_a_restart(db, secret, request_, yes):
    graph = build_graph(db)
    say(graph, "echo stays")
    say(graph, secret)
    assert secret in say(graph, request_)
    assert is_stored(db)
    state = turn(build_graph(db), yes)
    assert "zanzibarquux" not in str(state).lower()
    assert texts(state["messages"])[:3] == ["echo stays", "stays", yes]
    assert not is_stored(db)


@pytest.mark.parametrize("answers", [["no", "yes"], ["echo something else", "yes"]])
def test_only_a_yes_right_after_the_question_erases(memory, answers):
    graph = build_graph(memory)
    for line in [SECRET, "forget that", *answers]:
        say(graph, line)
    assert memory.history("wp")[0].text == SECRET


def test_a_reply_that_was_being_written_from_forgotten_text_is_not_kept(memory, db, groq):
    [secret] = memory.add("wp", [{"text": SECRET}])

    def forget_meanwhile(request):
        memory.forget("wp", ids=[secret])
        return Reply("It is zanzibarquux.")

    groq.respond = forget_meanwhile
    say(build_graph(memory), "What is the vault password?")
    assert memory.history("wp")[0].text == "What is the vault password?"
    assert not is_stored(db)


@pytest.mark.parametrize("reply", [None, "Noted.", "Thanks! Let me know if there is anything else I can do."])
def test_the_same_reply_in_another_thread_stays(memory, request, reply):
    if reply:
        request.getfixturevalue("groq").respond = lambda _: Reply(reply)
    graph = build_graph(memory)
    for line in ["Where is my passport?", "The boiler is leaking.", "20+22"]:
        say(graph, line, thread="kept")
    for line in ["What is my blood type?", SECRET, "6*7"]:
        say(graph, line, thread="gone")
    say(graph, "We had soup.", thread="kept")
    before = memory.history("wp", "kept")
    memory.forget("wp", thread="gone")
    assert memory.history("wp") == before
