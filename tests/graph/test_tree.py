"""Edits, regenerated replies, forks and resent histories, through our graph and through the middleware."""

import asyncio
import json
import os
import signal
import threading

import pytest
from langchain.agents import create_agent
from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage, SystemMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from processes import PATIENCE, Child
from scripted import Scripted, calls
from talk import config, say, stored_bytes, texts

from threadkeep import Memory, ThreadkeepError, ThreadkeepMiddleware, build_graph
from threadkeep.formats import import_file

SECRET = "The safe word is zanzibar."


@pytest.fixture(params=["graph", "middleware"])
def build(request, memory, model):
    def built(tools=(), saver=True):
        if request.param == "graph":
            return build_graph(memory, model=model, tools=tools, max_steps=5)
        middleware = [ThreadkeepMiddleware(memory)]
        return create_agent(model, tools, middleware=middleware, checkpointer=InMemorySaver() if saver else None)

    return built


def send(bot, *messages, settings=None, **options):
    return bot.invoke({"messages": list(messages)}, settings or config(), **options)["messages"]


def history(memory, thread=None):
    return texts(memory.history("wp", thread))


def checkpoint_of(bot):
    return config(checkpoint_id=bot.get_state(config()).config["configurable"]["checkpoint_id"])


@pytest.mark.parametrize("again", ["First?", "Edited?"])
def test_a_checkpoint_brings_back_its_own_question_and_reply(build, memory, model, again):
    bot = build()
    model.will("First reply.", "Second reply.")
    send(bot, HumanMessage("First?", id="q"))
    noted = checkpoint_of(bot)
    send(bot, HumanMessage(again, id="q"))
    assert history(memory) == [again, "Second reply."]
    assert (
        texts(send(bot, "Next", settings=noted)) == history(memory) == ["First?", "First reply.", "Next", "Very well."]
    )
    assert (memory.history("wp")[0].id, model.dialogue) == ("q", history(memory)[:-1])


def test_a_checkpoint_undoes_update_state_but_not_a_correction_in_the_memory(memory, model):
    graph = build_graph(memory, model=model)
    send(graph, HumanMessage("Pier 4.", id="pier"))
    send(graph, HumanMessage("Gate 1.", id="gate"))
    noted = checkpoint_of(graph)
    graph.update_state(config(), {"messages": [HumanMessage("Pier 9.", id="pier")]})
    memory.update("wp", "gate", text="Gate 2.")
    assert texts(send(graph, "Next", settings=noted))[::2] == history(memory)[::2] == ["Pier 4.", "Gate 2.", "Next"]


@pytest.mark.parametrize("as_returned", [False, True])
def test_an_earlier_question_that_is_sent_again_is_answered_anew(build, memory, model, as_returned):
    bot = build()
    returned = send(bot, HumanMessage("First?", id="q"))[0]
    send(bot, "Second?")
    model.will("Anew.")
    assert texts(send(bot, returned if as_returned else HumanMessage("First?", id="q"))) == ["First?", "Anew."]
    assert history(memory) == ["First?", "Anew."]


def test_an_edit_after_a_failed_call_answers_the_edit(build, memory, model):
    bot = build()
    send(bot, HumanMessage("First?", id="q"))
    model.will(RuntimeError("down"))
    with pytest.raises(RuntimeError):
        send(bot, "Fails?")
    send(bot, HumanMessage("Edited?", id="q"))
    assert (model.dialogue, history(memory)) == (["Edited?"], ["Edited?", "Very well."])


@pytest.mark.parametrize("saver", [True, False])
@pytest.mark.parametrize("shown", [lambda text: text.replace("*", ""), lambda text: text[:6]], ids=["plain", "cut"])
def test_a_client_may_change_the_replies_that_it_sends_again(build, memory, model, saver, shown):
    bot, sent = build(saver=saver), []
    for number in range(3):
        model.will(f"**Bold** reply {number}")
        sent += [("user", f"Question {number}")]
        sent += [("assistant", shown(send(bot, *sent)[-1].text))]
    assert history(memory) == [text for n in range(3) for text in (f"Question {n}", f"**Bold** reply {n}")]


def test_a_resent_history_with_another_first_system_message_replaces_it(build, memory, model):
    bot, sent = build(saver=False), []
    for persona in ("Be stern.", "Be gentle.", "Be brief."):
        sent += [("user", f"Question {len(sent)}")]
        sent += [("assistant", send(bot, ("system", persona), *sent)[-1].text)]
    assert [persona in model.shown for persona in ("Be stern.", "Be gentle.", "Be brief.")] == [False, False, True]
    assert history(memory) == ["Be brief.", *(text for _, text in sent)]


def test_a_client_without_ids_may_go_back_to_a_version_that_it_had_left(memory, model):
    graph, opening = build_graph(memory, model=model), [("user", "Hello"), ("assistant", "Hi.")]
    model.will("Hi.", "On tea.", "On coffee.")
    send(graph, opening[0])
    for question in ("Tea?", "Coffee?"):
        send(graph, *opening, question)
    send(graph, *opening, "Tea?", ("assistant", "On tea."), "More?")
    assert history(memory) == ["Hello", "Hi.", "Tea?", "On tea.", "More?", "Very well."]


def test_a_history_with_ids_that_ends_early_sets_the_later_turns_aside(build, memory):
    bot = build(saver=False)
    first = send(bot, "One")
    send(bot, *first, "Two")
    send(bot, *first, "Instead")
    assert history(memory)[::2] == ["One", "Instead"]


def test_an_imported_question_keeps_its_place_and_its_attachment(memory, model, tmp_path):
    attachment = {"file_name": "lease.txt", "extracted_content": "The notice period is eleven weeks."}
    said = [("human", "Read this.", [attachment]), ("assistant", "Done.", []), ("human", "Thanks", [])]
    listed = [
        {"uuid": str(n), "sender": who, "text": text, "attachments": files} for n, (who, text, files) in enumerate(said)
    ]
    (tmp_path / "claude.json").write_text(
        json.dumps([{"uuid": "c", "created_at": "2026-01-01", "chat_messages": listed}])
    )
    import_file(memory, "wp", tmp_path / "claude.json")
    graph = build_graph(memory, model=model)
    for message in (HumanMessage("Read this.", id="claude:c:0"), "Shorter."):
        send(graph, message, settings=config("claude:c"))
        assert "eleven weeks" in model.shown and "lease.txt" in model.shown
    assert history(memory, "claude:c")[:3] == ["Read this.", attachment["extracted_content"], "Very well."]


def test_a_kill_while_an_edited_first_question_is_answered_leaves_the_thread(db):
    def edit_and_die():
        dying = Scripted().will(lambda prompt: os.kill(os.getpid(), signal.SIGKILL))
        send(build_graph(db, model=dying, embeddings="none"), HumanMessage("Edited?", id="q"))

    send(build_graph(db, model=Scripted(), embeddings="none"), HumanMessage("First?", id="q"))
    Child(edit_and_die).process.join(PATIENCE)
    with Memory(db, embeddings="none") as memory:
        assert ([thread.id for thread in memory.threads("wp")], history(memory)) == (["t1"], ["Edited?"])


def test_a_summary_goes_when_a_message_of_its_thread_is_edited(memory):
    memory.add("wp", [{"text": "The boat is moored at pier 4.", "id": "m"}], thread="boat")
    memory.summarize("wp", thread="boat", model="none")
    memory.update("wp", "m", text="The boat is moored at pier 9.")
    assert texts(memory.search("wp", "boat pier")) == ["The boat is moored at pier 9."]


def test_a_tool_that_was_at_work_when_the_run_was_cancelled_may_have_acted(build, memory, model):
    async def run():
        paid, looked = asyncio.Event(), asyncio.Event()

        @tool
        async def pay() -> str:
            """Pay."""
            paid.set()
            return str(await asyncio.Event().wait())

        @tool
        async def look() -> str:
            """Look."""
            looked.set()
            return "Seen."

        bot = build([pay, look])
        running = asyncio.create_task(bot.ainvoke({"messages": "Pay."}, config()))
        await paid.wait()
        while "Seen." not in await asyncio.to_thread(history, memory):
            await asyncio.sleep(0.01)
        running.cancel()
        await asyncio.wait([running])
        await bot.ainvoke({"messages": "Well?"}, config())

    model.will(calls(("pay", {}), ("look", {})))
    asyncio.run(run())
    assert ("may have acted" in model.shown, "Not run" in model.shown, "Seen." in model.dialogue) == (True, False, True)


def test_a_result_that_comes_after_its_run_was_cancelled_is_kept(memory, model):
    began, may_end = threading.Event(), threading.Event()

    def pay() -> str:
        """Pay."""
        began.set()
        assert may_end.wait(PATIENCE)
        return "Paid."

    async def run():
        running = asyncio.create_task(graph.ainvoke({"messages": "Pay."}, config()))
        await asyncio.to_thread(began.wait, PATIENCE)
        running.cancel()
        await asyncio.wait([running])
        await graph.ainvoke({"messages": "Well?"}, config())
        may_end.set()

    graph = build_graph(memory, model=model.will(calls(("pay", {}))), tools=[pay], max_steps=3)
    asyncio.run(run())  # which waits for the tool's thread
    assert history(memory) == ["Pay.", "pay({})", "Paid.", "Well?", "Very well."]


def test_a_tool_that_was_killed_may_have_acted(db):
    def pay() -> str:
        """Pay."""
        os.kill(os.getpid(), signal.SIGKILL)

    def graph(model):
        return build_graph(db, model=model, tools=[pay], max_steps=3, embeddings="none")

    Child(lambda: say(graph(Scripted().will(calls(("pay", {})))), "Pay.")).process.join(PATIENCE)
    say(graph(model := Scripted()), "Well?")
    assert ("may have acted" in model.shown, "Not run" in model.shown) == (True, False)


@pytest.mark.parametrize("how", ["input", "update_state"])
def test_a_reply_can_be_removed_after_forgetting_has_cleared_the_checkpoint(memory, model, how):
    graph = build_graph(memory, model=model)
    [secret] = memory.add("wp", [{"text": SECRET}])
    removal = {"messages": [RemoveMessage(send(graph, "What is the safe word?")[-1].id)]}
    memory.forget("wp", ids=[secret])
    model.will("Anew.")
    if how == "update_state":
        graph.update_state(config(), removal)
        assert texts(graph.get_state(config()).values["messages"]) == ["What is the safe word?"]
    else:
        assert (
            texts(graph.invoke(removal, config())["messages"]) == history(memory) == ["What is the safe word?", "Anew."]
        )
    with pytest.raises(ThreadkeepError, match="no message with the ID"):
        send(graph, RemoveMessage("unknown"))


@pytest.mark.parametrize("what", ["message", "thread", "everything"])
@pytest.mark.parametrize("durability", ["exit", "sync"])
@pytest.mark.parametrize("how", ["question", "system", "new thread"])
def test_forgotten_text_that_is_sent_again_is_not_stored(build, memory, db, how, what, durability):
    bot, secret = build(), SystemMessage(SECRET) if how == "system" else HumanMessage(SECRET, id="s")
    send(bot, *([secret.model_copy(), "Hello"] if how == "system" else [secret]))
    named = {"message": {"ids": [memory.history("wp")[0].id]}, "thread": {"thread": "t1"}}
    memory.forget("wp", **named.get(what, {"everything": True}))
    sent = {
        "question": [secret],
        "system": [SystemMessage(SECRET), "Next"],
        "new thread": [secret, AIMessage("Very well.", id="r"), "Next"],
    }[how]
    settings = config("t2" if how == "new thread" else "t1")
    send(bot, *sent, settings=settings, durability=durability)
    assert b"zanzibar" not in stored_bytes(db)
    send(bot, "And now?", settings=settings)
    assert (b"zanzibar" in stored_bytes(db), history(memory)[-2:]) == (False, ["And now?", "Very well."])


def test_the_id_of_a_forgotten_message_can_be_used_for_another_text(build, memory):
    bot = build()
    send(bot, HumanMessage(SECRET, id="1"))
    memory.forget("wp", thread="t1")
    send(bot, HumanMessage("Something new.", id="1"), settings=config("t2"))
    assert history(memory) == ["Something new.", "Very well."]


def test_a_question_that_was_replaced_without_ids_goes_with_its_replacement(memory, model, db):
    graph, opening = build_graph(memory, model=model), [("user", "Hello"), ("assistant", "Very well.")]
    for sent in ([opening[0]], [*opening, SECRET], [*opening, "The safe word is marzipan."]):
        send(graph, *sent)
    memory.forget("wp", ids=[memory.history("wp")[2].id])
    assert (b"zanzibar" in stored_bytes(db), history(memory)) == (False, ["Hello", "Very well."])


def test_an_edited_question_that_is_a_command_states_no_fact(memory):
    graph = build_graph(memory, model="none")
    send(graph, HumanMessage("Hello", id="q"))
    send(graph, HumanMessage("echo: Hi. I live in Leeds.", id="q"))
    assert memory.facts("wp") == []
