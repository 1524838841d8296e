"""The real clients, against a loopback server."""

import asyncio
import multiprocessing
import os
import subprocess
import sys
import threading
import traceback
from dataclasses import replace
from typing import TypedDict

import pytest
from groq_server import KEY, GroqServer, Refusal, Reply
from langchain_core.language_models import BaseChatModel, FakeListChatModel, GenericFakeChatModel
from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.runnables import RunnableLambda
from langchain_core.tools import tool
from langgraph.graph import START, StateGraph
from pydantic import BaseModel, SecretStr

from threadkeep.errors import InputError, ModelError, RateLimited, TooLarge
from threadkeep.models.chat import endpoints
from threadkeep.models.chat.model import Answer, Request, open_chat
from threadkeep.settings import DEFAULT_MODEL, Settings, load_settings

HELLO = [HumanMessage("hello")]
NO_KEY = Settings(db="unused")
LIVE_KEY = os.environ.get("GROQ_API_KEY") if os.environ.get("THREADKEEP_LIVE_TEST") == "1" else None


@tool
def calculator(expression: str) -> str:
    """Work out a sum."""
    return expression


ECHO = {
    "name": "echo",
    "description": "Repeat a text.",
    "parameters": {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]},
}
TOOLS = [calculator, ECHO]


class Pet(BaseModel):
    name: str
    alive: bool = True


class Pets(BaseModel):
    pets: list[Pet]


class Turn(TypedDict, total=False):
    answer: Answer
    reply: AIMessage


def tool_of(answer):
    return next((call["name"] for call in answer.message.tool_calls), None)


def graph_around(chat):
    async def aroute(state, config):
        return {"answer": await chat.aanswer(Request(HELLO, TOOLS), config)}

    def route(state, config):
        return {"answer": chat.answer(Request(HELLO, TOOLS), config)}

    def reply(state):
        answer = state["answer"]
        if tool_of(answer):
            return {"reply": AIMessage("[tool]")}
        return {"reply": AIMessage(answer.message.text or "[nothing]", id=answer.message.id)}

    steps = [("route", RunnableLambda(route, aroute)), ("respond", reply)]
    return StateGraph(Turn).add_sequence(steps).add_edge(START, "route").compile()


@pytest.fixture
def server():
    with GroqServer(KEY) as server:
        yield server


@pytest.fixture
def settings(server):
    return replace(NO_KEY, groq_api_key=KEY, groq_base_url=server.url)


@pytest.fixture
def groq_chat(settings):
    return open_chat(None, settings)


@pytest.fixture(params=["groq", "compatible"])
def chat(request, server, settings):
    return open_chat(None if request.param == "groq" else f"tiny-{request.node.name}@{server.url}", settings)


@pytest.fixture(params=["sync", "async"])
def turn(request):
    """Streams one turn of a graph, and returns the answer and the messages that the user saw."""

    async def collect(events):
        return [event async for event in events]

    def run(chat):
        graph, modes = graph_around(chat), ["messages", "values"]
        if request.param == "sync":
            events = list(graph.stream({}, stream_mode=modes))
        else:
            events = asyncio.run(collect(graph.astream({}, stream_mode=modes)))
        return events[-1][1]["answer"], [data[0] for mode, data in events if mode == "messages"]

    return run


def text_of(messages):
    return "".join(message.text for message in messages)


def test_a_reply_streams_once_under_the_answers_id(server, chat, turn):
    server.say("Good morning, Ana.")
    answer, shown = turn(chat)
    assert [message.text for message in shown if message.text] == ["Good", " morning,", " Ana."]
    assert {message.id for message in shown} == {answer.message.id}
    assert not any(message.additional_kwargs for message in shown)
    assert (answer.message.text, tool_of(answer), answer.cut_short) == ("Good morning, Ana.", None, False)
    assert answer.message.usage_metadata["output_tokens"] == 4 and answer.message.usage_metadata["input_tokens"] > 0
    assert [request["max_tokens"] for request in server.requests] in ([2048], [4096])


def test_the_first_word_is_shown_while_the_rest_is_unwritten(server, chat):
    rest = threading.Event()
    server.say("one two", midway=rest, pause=0.01)
    stream = graph_around(chat).stream({}, stream_mode="messages")
    assert next(stream)[0].text == "one"
    rest.set()
    assert text_of(message for message, _ in stream) == " two"


@pytest.mark.parametrize(
    ("pieces", "visible"),
    [(["<th", "ink>secret</", "think>\n\n", "Yes <", "3"], "Yes <3"), (["<think>secret"], ""), (["a <"], "a <")],
)
def test_thinking_reaches_neither_stream_nor_answer(server, groq_chat, turn, pieces, visible):
    server.say(pieces)
    answer, shown = turn(groq_chat)
    assert answer.message.text == text_of(shown).replace("[nothing]", "") == visible


@pytest.mark.parametrize("name", ["calculator", "calculator<|channel|>commentary", "functions.calculator"])
def test_a_tool_call_is_returned_and_not_streamed(server, chat, turn, name):
    server.call(name, {"expression": "6*7"})
    answer, shown = turn(chat)
    assert (tool_of(answer), answer.message.tool_calls[0]["args"]) == ("calculator", {"expression": "6*7"})
    assert [message.text for message in shown] == ["[tool]"]


def test_a_tools_result_is_still_emitted_after_text_that_preceded_the_call(server, groq_chat, turn):
    server.call("echo", {"text": "hi"}, text="Sure.")
    assert text_of(turn(groq_chat)[1]) == "Sure.[tool]"


@pytest.mark.parametrize(
    "bad",
    [
        Reply(tool="browser", arguments={"url": "x"}),
        Reply(tool="calculator", arguments='{"expression": "12*34'),
        Reply(tool="calculator", arguments="[1]"),
        Reply(tool="calculator"),
        Reply(tool="echo"),
        Reply(tool="echo", arguments={"text": ["a"]}),
        Reply(tool="calculator", arguments={"expression": "12*34"}, finish="length"),
        Refusal(400, "tool_use_failed"),
        Reply(error=Refusal(400, "tool_use_failed")),
        Reply(error=Refusal(400, "tool_use_failed"), flat_error=False),
    ],
)
def test_a_bad_tool_call_falls_back_to_one_call_without_tools(server, groq_chat, turn, bad):
    server.respond = lambda request: bad if "tools" in request else "Plainly put."
    answer, shown = turn(groq_chat)
    assert (tool_of(answer), answer.message.text, text_of(shown)) == (None, "Plainly put.", "Plainly put.")
    assert len(server.requests) == 2


def test_text_that_came_with_a_bad_call_is_the_reply(server, chat):
    server.call("browser", {}, text="I cannot browse.")
    assert chat.answer(Request(HELLO, TOOLS), {}).message.text == "I cannot browse."
    assert len(server.requests) == 1


def test_two_bad_calls_leave_the_wording_to_the_caller(server, chat, turn):
    server.respond = lambda request: Reply(tool="browser")
    answer, shown = turn(chat)
    assert (answer.message.text, tool_of(answer), text_of(shown), len(server.requests)) == ("", None, "[nothing]", 2)


def test_a_server_that_rejects_tools_is_not_offered_them_again(server, settings):
    server.respond = lambda request: Refusal(400, None, "gemma does not support tools") if "tools" in request else "Hi."
    chat = open_chat(f"gemma@{server.url}", settings)
    assert [chat.answer(Request(HELLO, TOOLS), {}).message.text for _ in range(2)] == ["Hi.", "Hi."]
    assert ["tools" in request for request in server.requests] == [True, False, False]


@pytest.mark.parametrize(
    "ending",
    [{"cut": True}, {"unfinished": True}, {"error": Refusal(500)}, {"error": Refusal(500), "flat_error": False}],
)
def test_half_a_reply_is_an_error(server, chat, turn, ending):
    server.say("The first half", **ending)
    with pytest.raises(ModelError, match="broke off its reply"):
        turn(chat)
    assert len(server.requests) == 1


def test_a_reply_that_ran_out_of_tokens_is_marked(server, chat):
    server.say("And so on and", finish="length")
    answer = chat.answer(Request(HELLO, TOOLS), {})
    assert (answer.message.text, answer.cut_short) == ("And so on and", True)


@pytest.mark.parametrize(
    ("status", "code", "kind", "advice", "requests"),
    [
        (401, "invalid_api_key", ModelError, "GROQ_API_KEY", 1),
        (403, None, ModelError, "key is not the cause", 1),
        (400, "model_decommissioned", ModelError, "THREADKEEP_MODEL", 1),
        (413, "rate_limit_exceeded", TooLarge, "Send less", 1),
        (400, "context_length_exceeded", TooLarge, "Send less", 1),
        (429, "rate_limit_exceeded", RateLimited, "rate limit", 3),
        (498, None, ModelError, "no capacity", 3),
        (503, None, ModelError, "no capacity", 3),
        (500, None, ModelError, "Try again", 3),
    ],
)
def test_errors_say_what_to_do_and_hide_the_key(server, groq_chat, turn, status, code, kind, advice, requests):
    server.fail(status, code, f"Refused for {KEY}", times=3)
    with pytest.raises(kind, match=advice) as raised:
        turn(groq_chat)
    assert len(server.requests) == requests
    assert raised.value.__context__ is None and raised.value.__cause__ is None
    assert KEY not in "".join(traceback.format_exception(raised.value))


def test_a_retired_model_names_the_setting_and_the_default(settings):
    with pytest.raises(ModelError, match=f'"llama-3.1-8b-instant". Set THREADKEEP_MODEL.*{DEFAULT_MODEL}'):
        open_chat("llama-3.1-8b-instant", settings).check()


def test_a_short_wait_is_retried(server, chat):
    server.fail(429, "rate_limit_exceeded", headers={"retry-after": "0.01"})
    assert chat.answer(Request(HELLO, TOOLS), {}).message.text == "Noted."


def test_a_long_wait_is_reported_with_its_length(server, chat, turn):
    server.fail(429, "rate_limit_exceeded", headers={"retry-after": "45"})
    with pytest.raises(RateLimited, match="45 seconds") as raised:
        turn(chat)
    assert (raised.value.seconds, len(server.requests)) == (45, 1)


def test_a_server_that_has_stopped_cannot_be_reached():
    with GroqServer() as stopped:
        chat = open_chat(stopped.url.replace("//", "//me:hunter2@"), NO_KEY)
    with pytest.raises(ModelError, match=r"server at 127\.0\.0\.1:\d+ cannot be reached"):
        chat.check()


def test_a_server_that_falls_silent_times_out(server, settings, monkeypatch):
    monkeypatch.setattr(endpoints, "GROQ_TIMEOUT", 0.3)
    server.say("one two", pause=60)
    with pytest.raises(ModelError, match="did not answer in time"):
        open_chat(None, settings).answer(Request(HELLO, TOOLS), {})


def test_other_servers_get_no_key_but_their_own(server, settings, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-of-another-program")
    open_chat(server.url, settings).check()
    open_chat(server.url, replace(settings, api_key="mine")).check()
    assert [headers["authorization"] for headers in server.headers] == ["Bearer unused", "Bearer mine"]


def test_only_gpt_oss_is_asked_for_low_reasoning(server, settings):
    open_chat(None, settings).check()
    open_chat("qwen/qwen3-32b", settings).check()
    assert [request["reasoning_effort"] for request in server.requests] == ["low", None]


def test_fifty_conversations_wait_together_in_one_event_loop_after_another(server, chat):
    everyone = threading.Barrier(50)
    server.respond = lambda request: Reply("Here.", gate=everyone)

    async def crowd():
        return await asyncio.gather(*(chat.aanswer(Request(HELLO, []), {}) for _ in range(50)))

    assert [answer.message.text for _ in range(2) for answer in asyncio.run(crowd())] == ["Here."] * 100
    assert not everyone.broken


def test_a_cancelled_call_leaves_the_chat_usable(server, chat):
    server.say("Too late.", delay=60)

    async def cancel_then_ask():
        waiting = asyncio.create_task(chat.aanswer(Request(HELLO, TOOLS), {}))
        await asyncio.to_thread(server.wait_for_requests, 1)
        waiting.cancel()
        with pytest.raises(asyncio.CancelledError):
            await waiting
        return await chat.aanswer(Request(HELLO, TOOLS), {})

    assert asyncio.run(cancel_then_ask()).message.text == "Noted."


def test_summaries_and_extraction_stay_out_of_the_stream(server, chat):
    server.say("<think>hm</think> In short.")
    server.say('{"pets": [{"name": "Mia"}]}')
    results = []

    def work(state):
        results.extend([chat.complete("Summarise.", "text", 200), chat.extract("List pets.", "text", Pets)])

    graph = StateGraph(Turn).add_node(work).add_edge(START, "work").compile()
    assert list(graph.stream({}, stream_mode="messages")) == []
    assert results == ["In short.", Pets(pets=[Pet(name="Mia")])]
    assert server.requests[0]["max_tokens"] == 200


def test_a_strict_schema_requires_every_field_of_nested_objects(server, chat):
    chat.extract("List pets.", "text", Pets)
    pet = server.requests[0]["response_format"]["json_schema"]["schema"]["properties"]["pets"]["items"]
    assert (pet["required"], pet["additionalProperties"]) == (["name", "alive"], False)


@pytest.mark.parametrize(
    "output",
    [
        Reply("No pets."),
        Reply('{"pets": 3}'),
        Reply('{"pets": [', finish="length"),
        Refusal(400, "json_validate_failed"),
    ],
)
def test_output_that_does_not_fit_the_schema_gives_none(server, chat, output):
    server.respond = lambda request: output
    assert chat.extract("List pets.", "text", Pets) is None


def test_an_empty_summary_is_an_error(server, groq_chat):
    server.say("", finish="length")
    with pytest.raises(ModelError, match="wrote nothing"):
        groq_chat.complete("Summarise.", "text")


class Unstreamed(BaseChatModel):
    api_key: SecretStr = SecretStr("hunter2")
    broken: bool = False

    @property
    def _llm_type(self):
        return "unstreamed"

    def _generate(self, messages, stop=None, run_manager=None):
        if self.broken:
            raise RuntimeError("hunter2 has expired")
        return ChatResult(generations=[ChatGeneration(message=AIMessage([{"type": "text", "text": "Hi there."}]))])


class Bindable(GenericFakeChatModel):
    def bind_tools(self, tools, **options):
        return self


@pytest.mark.parametrize(
    "make",
    [
        Unstreamed,
        lambda: FakeListChatModel(responses=["Hi there."]),
        lambda: GenericFakeChatModel(messages=iter(["<think>x</think>Hi there."])),
    ],
)
def test_any_langchain_model_answers(turn, make):
    answer, shown = turn(open_chat(make(), NO_KEY))
    assert (answer.message.text, text_of(shown), answer.message.usage_metadata or {}) == ("Hi there.", "Hi there.", {})
    assert open_chat(make(), NO_KEY).answer(Request(HELLO, TOOLS), {}).message.text == "Hi there."


@pytest.mark.parametrize("kind", [GenericFakeChatModel, Bindable])
def test_any_langchain_model_extracts_from_text_or_a_tool_call(kind):
    call = AIMessage("", tool_calls=[{"name": "Pets", "args": {"pets": []}, "id": "1"}])
    chat = open_chat(kind(messages=iter(['```json\n{"pets": []}\n```', call, "None."])), NO_KEY)
    assert [chat.extract("List pets.", "text", Pets) for _ in range(3)] == [Pets(pets=[]), Pets(pets=[]), None]


def test_a_foreign_exception_becomes_ours_without_the_key(turn):
    with pytest.raises(ModelError, match=r"\[key\] has expired"):
        turn(open_chat(Unstreamed(broken=True), NO_KEY))


def test_what_is_no_model_is_refused():
    with pytest.raises(InputError, match="LangChain chat model"):
        open_chat(42, NO_KEY)


def test_a_chat_is_built_once(settings):
    assert open_chat(None, settings) is open_chat(DEFAULT_MODEL, replace(settings))


def test_a_new_process_imports_no_sdk_early_and_never_blocks_its_event_loop(server):
    script = f"""
import asyncio, sys
from blockbuster import blockbuster_ctx
from langchain_core.messages import HumanMessage
from threadkeep.models.chat.model import Request, open_chat
from threadkeep.settings import Settings

async def main():
    settings = Settings(db="", groq_api_key={KEY!r}, groq_base_url={server.url!r})
    chats = [open_chat(name, settings) for name in (None, {server.url!r})]
    assert not {{"groq", "openai", "langgraph"}} & set(sys.modules)
    for chat in chats:
        print((await chat.aanswer(Request([HumanMessage("hi")], [{ECHO!r}]), {{}})).message.text)

with blockbuster_ctx():
    asyncio.run(main())
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.stdout.split(), done.stderr) == (["Noted.", "Noted."], "")


@pytest.mark.skipif(not LIVE_KEY, reason="set THREADKEEP_LIVE_TEST=1 and GROQ_API_KEY to call Groq itself")
def test_groq_itself_replies_calls_a_tool_and_extracts():
    chat = open_chat(None, replace(NO_KEY, groq_api_key=LIVE_KEY))
    chat.check()
    assert (
        "Lisbon"
        in chat.answer(Request([HumanMessage("In English: what is Portugal's capital?")], TOOLS), {}).message.text
    )
    assert chat.answer(Request([HumanMessage("Use the calculator for 1234*987.")], TOOLS), {}).message.tool_calls
    assert chat.extract("List the user's pets.", "My cat is called Mia.", Pets).pets[0].name == "Mia"


@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
def test_a_forked_worker_does_not_use_its_parents_connections(groq):
    chat = open_chat(None, load_settings())
    groq.respond = lambda request: Reply(request["messages"][-1]["content"])
    chat.complete("Repeat.", "before the fork")

    def repeat(name):
        texts = [f"{name} {number}" for number in range(20)]
        assert [chat.complete("Repeat.", text) for text in texts] == texts

    workers = [multiprocessing.get_context("fork").Process(target=repeat, args=(name,)) for name in "abc"]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join(60)
    assert [worker.exitcode for worker in workers] == [0, 0, 0]
