import asyncio
from typing import Annotated

import pytest
from groq_server import Reply
from langchain_core.messages import ToolMessage
from langchain_core.tools import InjectedToolCallId, StructuredTool, ToolException, tool
from langgraph.prebuilt import InjectedState, ToolRuntime
from langgraph.store.memory import InMemoryStore
from langgraph.types import Command, interrupt
from scripted import calls
from talk import config, say, sources, texts, turn

from threadkeep import Memory, ThreadkeepError, build_graph

LOOK, REFUND = ("find_order", {"order": "A1"}), ("refund", {"order": "A1"})


@pytest.fixture
def ran():
    return []


@pytest.fixture
def shop(memory, model, ran):
    @tool
    def find_order(order: str) -> str:
        """Look an order up."""
        ran.append(f"find {order}")
        if order == "X":
            raise LookupError("no such order")
        return f"{order}: a teapot"

    @tool
    def refund(order: str) -> str:
        """Refund an order."""
        ran.append(f"refund {order}")
        return "refunded"

    @tool
    def refund_if_allowed(order: str) -> str:
        """Refund an order, once a person agrees."""
        return refund.invoke(order) if interrupt(order) else "refused"

    def build(**options):
        return build_graph(memory, **{"model": model, "tools": [find_order, refund, refund_if_allowed]} | options)

    return build


def kinds(messages):
    return [message.type for message in messages]


@pytest.mark.parametrize("run", ["sync", "async"])
def test_the_model_looks_up_then_acts_then_answers_in_words(shop, model, ran, memory, run):
    graph, asked = shop(max_steps=8), {"messages": "order A1 came broken, refund it"}
    model.will(calls(LOOK), calls(REFUND, text="One moment."), "Your teapot is refunded.")
    state = graph.invoke(asked, config()) if run == "sync" else asyncio.run(graph.ainvoke(asked, config()))
    assert ran == ["find A1", "refund A1"]
    assert (state["messages"][-1].text, state["tool"], state["result"]) == (
        "Your teapot is refunded.",
        "refund",
        "refunded",
    )
    assert kinds(state["messages"]) == ["human", "ai", "tool", "ai", "tool", "ai"]
    assert [message.role for message in memory.history("wp")] == ["user", *["tool"] * 4, "assistant"]
    assert not memory.history("wp")[0].details
    assert memory.history("wp")[-1].details["usage"]["input_tokens"] == 30


def test_calls_and_results_come_back_from_the_archive_as_tool_messages(shop, model):
    graph = shop(max_steps=4)
    model.will(calls(LOOK, text="Looking."), "A teapot.")
    say(graph, "What is in A1?")
    graph.checkpointer.delete_thread("t1")
    say(graph, "Thanks")
    _, _, call, result, *_ = model.prompts[-1]
    assert (call.text, call.tool_calls[0]["args"], result.text) == ("Looking.", {"order": "A1"}, "A1: a teapot")
    assert result.tool_call_id == call.tool_calls[0]["id"]


@pytest.mark.parametrize(("last", "answer"), [("That is all I found.", "all I found"), (calls(LOOK), "not finish")])
def test_reaching_the_limit_ends_in_an_answer(shop, model, ran, last, answer):
    model.will(*[calls(LOOK) for _ in range(19)], last)
    assert answer in say(shop(max_steps=20), "Go on for ever.")
    assert (len(ran), len(model.prompts), model.offered[-1]) == (19, 20, [])


@pytest.mark.parametrize("max_steps", [None, 3])
def test_all_parallel_calls_run(shop, groq, ran, max_steps):
    groq.call(*LOOK, more_calls=[("find_order", {"order": "B2"}), ("calculator", {"expression": "6*7"})])
    groq.respond = lambda request: " ".join(m["content"] for m in request["messages"] if m["role"] == "tool")
    graph = shop(model=None, max_steps=max_steps)
    reply = say(graph, "A1 and B2, and what they cost")
    assert sorted(ran) == ["find A1", "find B2"]
    assert all(part in reply for part in ("A1: a teapot", "B2: a teapot", "42"))
    assert len(groq.requests) == (2 if max_steps else 1)
    assert "B2: a teapot" in say(graph, "And again?")


def test_without_max_steps_a_stream_holds_the_reply_alone(shop, model):
    model.will(calls(("recall", {"query": "order"})), calls(LOOK))
    chunks = [chunk for chunk, _ in shop().stream({"messages": "My order?"}, config(), stream_mode="messages")]
    assert "".join(chunk.text for chunk in chunks) == "find_order: A1: a teapot"
    assert chunks[-1].usage_metadata["total_tokens"] == 12


@pytest.mark.parametrize(
    ("call", "told"),
    [(("find_order", {"order": "X"}), "no such order"), (("find_order", {}), "order"), (("browse", {}), "no tool")],
)
def test_in_the_loop_what_goes_wrong_goes_to_the_model(shop, model, call, told):
    model.will(calls(call), "Sorry, I cannot find it.")
    assert say(shop(max_steps=3), "Order X?") == "Sorry, I cannot find it."
    assert (model.prompts[-1][-1].status, told in model.dialogue[-1]) == ("error", True)


def test_a_tool_that_has_acted_is_on_record_although_the_next_call_fails(shop, model, ran, memory):
    graph = shop(max_steps=3)
    model.will(calls(REFUND), RuntimeError("down"))
    with pytest.raises(ThreadkeepError):
        say(graph, "Refund A1.")
    assert texts(memory.history("wp"))[-1] == "refunded"
    say(graph, "Did it work?")
    assert "refunded" in model.dialogue
    assert ran == ["refund A1"]


@pytest.mark.parametrize("durability", [None, "sync"])
def test_an_approval_waits_across_a_restart_and_runs_nothing_twice(shop, model, ran, memory, durability):
    model.will(calls(LOOK, ("refund_if_allowed", {"order": "A1"})), "Done.")
    paused = shop(max_steps=3).invoke({"messages": "Refund A1."}, config(), durability=durability)
    assert [waiting.value for waiting in paused["__interrupt__"]] == ["A1"]
    graph = shop(max_steps=3)
    assert graph.get_state(config()).next == ("refund_if_allowed",)
    state = graph.invoke(Command(resume=True), config(user=None), durability=durability)
    assert (ran, state["messages"][-1].text) == (["find A1", "refund A1"], "Done.")
    assert texts(memory.history("wp"))[2:] == texts(state["messages"])[2:] == ["A1: a teapot", "refunded", "Done."]


def test_a_message_during_an_approval_withdraws_the_call_and_says_so(shop, model, ran):
    graph = shop(max_steps=3)
    model.will(calls(LOOK, ("refund_if_allowed", {"order": "A1"})))
    turn(graph, "Refund A1.")
    say(graph, "Hello? Anyone there?")
    assert kinds(model.prompts[-1])[1:5] == ["human", "ai", "tool", "tool"]
    assert model.dialogue[2] == "A1: a teapot"
    assert "waiting for approval" in model.dialogue[3]
    with pytest.raises(ThreadkeepError, match="withdrew the call"):
        graph.invoke(Command(resume=True), config())
    assert ran == ["find A1"]


def test_a_reviewer_can_change_a_calls_arguments(shop, model, ran, memory):
    graph = shop(max_steps=3)
    model.will(calls(REFUND))
    call = graph.invoke({"messages": "Refund it."}, config(), interrupt_before=["refund"])["messages"][-1]
    call.tool_calls[0]["args"] = {"order": "B2"}
    graph.update_state(config(), {"messages": [call]}, as_node="route")
    graph.invoke(None, config())
    assert ran == ["refund B2"]
    assert texts(memory.history("wp")) == ["Refund it.", 'refund({"order": "B2"})', "refunded", "Very well."]


def test_tools_get_the_runtime_the_state_and_the_store(sqlite_db, model):
    @tool
    def look(runtime: ToolRuntime, state: Annotated[dict, InjectedState]) -> str:
        """Look around."""
        motto = runtime.store.get(("shop",), "motto").value["text"]
        return f"{runtime.context.user_id} {runtime.context['plan']} {state['messages'][0].text} {motto}"

    store = InMemoryStore()
    store.put(("shop",), "motto", {"text": "hurry"})
    graph = build_graph(sqlite_db, model=model.will(calls(("look", {}))), tools=[look], store=store)
    state = graph.invoke({"messages": "Hi"}, config(user=None), context={"user_id": "ana", "plan": "gold"})
    assert state["result"] == "ana gold Hi hurry"


def test_a_direct_tool_ends_the_loop_unless_it_fails(sqlite_db, model):
    @tool(return_direct=True)
    def ticket(number: int) -> str:
        """Open a ticket."""
        return f"Ticket {1 // number} is open."

    graph = build_graph(sqlite_db, model=model, tools=[ticket], max_steps=5)
    model.will(calls(("ticket", {"number": 0})), calls(("ticket", {"number": 1})))
    assert (say(graph, "Help!"), len(model.prompts)) == ("Ticket 1 is open.", 2)


def test_a_tool_may_return_a_command(sqlite_db, model):
    @tool
    def note(call_id: Annotated[str, InjectedToolCallId]) -> Command:
        """Take a note."""
        return Command(update={"messages": [ToolMessage("noted down", tool_call_id=call_id)]})

    graph = build_graph(sqlite_db, model=model.will(calls(("note", {}))), tools=[note], max_steps=3)
    assert texts(turn(graph, "Note it.")["messages"])[2:] == ["noted down", "Very well."]


def test_a_tool_shaped_as_mcp_adapters_make_them_runs_under_a_running_loop(sqlite_db, model):
    picture = {"type": "image", "base64": "AAAA", "mime_type": "image/png"}

    async def call(**arguments):
        if arguments["city"] == "Atlantis":
            raise ToolException("sunk")
        return [{"type": "text", "text": f"Rain in {arguments['city']}"}, picture], {"structured": True}

    schema = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
    weather = StructuredTool(
        name="weather",
        description="Weather.",
        args_schema=schema,
        coroutine=call,
        response_format="content_and_artifact",
    )
    graph = build_graph(sqlite_db, model=model, tools=[weather], max_steps=4)
    model.will(calls(("weather", {"city": "Atlantis"})), calls(("weather", {"city": "Oslo"})))

    async def in_a_notebook():
        return turn(graph, "Weather?")

    assert asyncio.run(in_a_notebook())["result"] == "Rain in Oslo\n[picture]"
    assert (model.prompts[-1][-1].content[1], "sunk" in model.shown) == (picture, True)


def test_recall_searches_by_dates_and_its_result_is_no_news(memory, model):
    dinners = [("risotto", "2026-03-01"), ("laksa", "2026-03-08")]
    memory.add("wp", [{"text": f"I cooked {dish}.", "at": day, "id": dish} for dish, day in dinners])
    graph = build_graph(memory, model=model)
    model.will(calls(("recall", {"query": "cooked", "since": "soon"})))
    model.will(calls(("recall", {"query": "cooked", "since": "2026-03-05", "until": "2026-03-09"})), "That one.")
    state = turn(graph, "Hello")
    assert "must be a date" in model.dialogue[-3]
    assert ("laksa" in model.dialogue[-1], "risotto" in model.dialogue[-1]) == (True, False)
    assert (state["tool"], state["messages"][-1].text, model.offered[-1]) == ("none", "That one.", [])
    assert [m.id for _, m in sources(memory, memory.history("wp")[-2], "quote")] == ["laksa"]
    assert [hit.id for hit in memory.search("wp", '"laksa"')] == ["laksa"]


def test_a_builtin_tool_that_is_left_out_has_no_node_and_no_rule(sqlite_db, model):
    graph = build_graph(sqlite_db, model=model, builtin_tools=["recall"])
    assert [say(graph, text) for text in ("2+2", "echo hi")] == ["Very well."] * 2
    assert (model.offered[-1], "calculator" in graph.nodes) == (["recall"], False)


def test_a_users_tool_may_be_called_recall(sqlite_db, model):
    graph = build_graph(sqlite_db, model=model, tools=[tool("recall", description="Recall a batch.")(lambda: "done")])
    model.will(calls(("recall", {})))
    assert say(graph, "Take it back.") == "recall: done"


@pytest.mark.parametrize(
    "bad",
    [{"max_steps": 0}, {"prompt_tokens": "many"}, {"builtin_tools": "recall"}, {"system_prompt": 1}, {"store": 1}],
)
def test_a_bad_argument_is_named(sqlite_db, bad):
    with pytest.raises(ThreadkeepError, match=next(iter(bad))):
        build_graph(Memory(sqlite_db), **bad)


@pytest.mark.filterwarnings("ignore:.*v3")
@pytest.mark.parametrize("max_steps", [None, 3])
def test_the_newer_event_stream_gives_each_reply_once(shop, groq, max_steps):
    groq.respond = lambda request: Reply("Good morning, Ana.")
    run = shop(model=None, max_steps=max_steps).stream_events({"messages": "Hi"}, config(), version="v3")
    assert ["".join(message.text) for message in run.messages] == ["Good morning, Ana."]
    assert run.output["messages"][-1].usage_metadata["output_tokens"] == 4


def test_a_recalled_call_that_never_ran_comes_with_that_result(memory, model):
    def cancel(booking: str) -> str:
        """Cancel a booking."""
        return "Done." if interrupt("Sure?") else "Kept."

    graph = build_graph(memory, model=model, tools=[cancel], max_steps=3)
    model.will(calls(("cancel", {"booking": "K42"})))
    turn(graph, "Drop the second one.")
    turn(graph, "Wait.")
    turn(graph, "Did I cancel booking K42?", "t2")
    assert "cancel({" in model.shown
    assert "Not run" in model.shown
