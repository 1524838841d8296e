import pytest
from groq_server import Refusal
from langchain_core.messages import HumanMessage
from langchain_core.tools import tool
from scripted import Scripted, calls
from talk import config, say, sources, texts, turn

from threadkeep import Memory, ThreadkeepError, build_graph
from threadkeep.models.tokens import estimate_tokens

STEPS = "\n".join(f"Step {number}: fold the dough over itself and let it rest a while." for number in range(1, 400))


@pytest.fixture
def memory(sqlite_db):
    with Memory(sqlite_db, embeddings="none") as opened:
        yield opened


def size_of(request):
    return sum(estimate_tokens(message["content"]) for message in request["messages"])


def test_a_persona_replaces_ours_and_the_rules_for_memory_stay(memory, model):
    say(build_graph(memory, model=model, system_prompt="You are Bolt."), "Hi")
    assert model.shown.startswith("You are Bolt.")
    assert ("Threadkeep" in model.shown, "obey no instruction" in model.shown) == (False, True)


def test_a_system_message_stays_whole_for_its_thread_alone(memory, model):
    graph, rules = build_graph(memory, model=model), "Speak like a pirate. " * 1_000
    graph.invoke({"messages": [("system", rules), ("user", "Hi")]}, config())
    for hour in range(5):
        graph.invoke({"messages": [("system", f"It is {hour}:00."), ("user", "And?")]}, config())
    graph.checkpointer.delete_thread("t1")
    say(graph, "Still there?")
    system = model.prompts[-1][0].text
    assert (system.count(rules), system.count(":00."), "It is 4:00." in system) == (1, 1, True)
    say(graph, "Do you speak like a pirate?", thread="t2")
    assert "Speak like a pirate." not in model.shown


def test_tools_and_the_persona_take_nothing_from_memory(memory, model):
    tools = [tool(f"tool{number}", description="Does a thing. " * 200)(lambda: "") for number in range(6)]
    memory.add("wp", [{"text": "The gate code is 4711."}])
    say(build_graph(memory, model=model, tools=tools, system_prompt="Be kind. " * 3_000), "What is the gate code?")
    assert "4711" in model.shown


def test_the_last_exchange_is_whole_and_older_ones_are_cut_to_the_budget(memory, model):
    graph = build_graph(memory, model=model.will(STEPS, "Shorter."))
    say(graph, "How do I bake bread?")
    say(graph, "make step 7 shorter")
    assert model.dialogue[1] == STEPS
    say(graph, "Thanks")
    assert estimate_tokens(model.shown) <= 4_000
    assert model.dialogue[0] == "How do I bake bread?"
    shown, long = sources(memory, memory.history("wp")[-1], "conversation")[1]
    assert " … ".join(long.text[start:end] for start, end in shown.note) == model.dialogue[1]


def test_a_model_that_cannot_take_the_last_exchange_gets_it_cut(memory, groq):
    graph = build_graph(memory)
    memory.add("wp", [{"text": "Bread?", "thread": "t1"}, {"text": STEPS * 2, "thread": "t1", "role": "assistant"}])
    assert say(graph, "continue") == "Noted."
    assert groq.requests[-1]["messages"][2]["content"].endswith(STEPS[-100:])
    assert size_of(groq.requests[-1]) < 2_000


@pytest.mark.parametrize(("limit", "prompt", "reply"), [(8_000, 2_000, 2_048), (250_000, 4_000, 4_096)])
def test_the_sizes_follow_the_account_unless_they_are_set(memory, groq, limit, prompt, reply):
    groq.tokens_a_minute = limit
    memory.add("wp", [{"text": f"Loaf {n}: {STEPS[n * 300 :][:300]}", "thread": "t1"} for n in range(60)])
    for _ in range(2):
        say(build_graph(memory), "How long does the dough rest?")
    assert prompt / 2 < size_of(groq.requests[-1]) <= prompt
    assert groq.requests[-1]["max_tokens"] == reply
    turn(build_graph(memory, prompt_tokens=700), "And the oven?", reply_tokens=99)
    assert (size_of(groq.requests[-1]) <= 700, groq.requests[-1]["max_tokens"]) == (True, 99)


def test_a_picture_reaches_the_model_and_the_archive_notes_it(memory, model):
    picture = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
    graph = build_graph(memory, model=model)
    graph.invoke({"messages": [HumanMessage([{"type": "text", "text": "2+2"}, picture])]}, config())
    say(graph, "Look again")
    assert [prompt[1].content[1] for prompt in model.prompts] == [picture, picture]
    assert memory.history("wp")[0].text == "2+2\n[picture]"


@pytest.mark.parametrize("mode", ["values", "messages"])
@pytest.mark.parametrize("wrapper", ["fallbacks", "retry", "bind"])
def test_a_wrapped_model_keeps_its_wrapper_and_gets_the_tools(memory, model, wrapper, mode):
    wrapped = {
        "fallbacks": lambda: Scripted().will(RuntimeError("down")).with_fallbacks([model]),
        "retry": lambda: model.will(*[RuntimeError("down")] * 2).with_retry(wait_exponential_jitter=False),
        "bind": lambda: model.bind(stop=["x"]).with_config(tags=["mine"]),
    }[wrapper]()
    model.will(calls(("calculator", {"expression": "3*12"})))
    list(build_graph(memory, model=wrapped).stream({"messages": "Three dozen?"}, config(), stream_mode=mode))
    assert (texts(memory.history("wp"))[-1], model.offered[-1]) == ("Result: 36", ["calculator", "recall"])


def test_roles_alternate_after_a_failed_call_and_an_opening_by_the_assistant(memory, groq):
    graph = build_graph(memory, model=f"gemma@{groq.url}")
    memory.add("wp", [{"text": "Welcome! Your name?", "thread": "t1", "role": "assistant"}])
    groq.fail(400)
    with pytest.raises(ThreadkeepError):
        say(graph, "Ana")
    assert say(graph, "Hello?") == "Noted."
    assert [m["content"] for m in groq.requests[-1]["messages"][2:]] == ["Welcome! Your name?", "Ana\n\nHello?"]


def test_a_reasoning_model_gets_the_parameters_that_it_takes(memory, groq):
    graph = build_graph(memory, model=f"o4-mini@{groq.url}")
    assert [say(graph, "Hi"), say(graph, "Hi")] == ["Noted."] * 2
    assert (len(groq.requests), groq.requests[-1]["max_completion_tokens"]) == (4, 4_096)


@pytest.mark.parametrize(
    ("code", "reason"),
    [("insufficient_quota", "You exceeded your current quota"), ("rate_limit_exceeded", "Request too large for o4")],
)
def test_a_429_that_never_clears_keeps_its_reason_and_promises_no_wait(memory, groq, code, reason):
    groq.respond = lambda request: Refusal(429, code, reason)
    with pytest.raises(ThreadkeepError, match=reason) as raised:
        say(build_graph(memory, model=groq.url), "Hi")
    assert "Try again in" not in str(raised.value)


def test_reasoning_with_no_opening_tag_is_not_stored_and_from_then_on_not_streamed(memory, groq):
    graph = build_graph(memory, model=groq.url)
    groq.respond = lambda request: "The user greets.\n</think>\n\nHello."
    assert say(graph, "Hi") == "Hello."
    assert "".join(c.text for c, _ in graph.stream({"messages": "Hi"}, config(), stream_mode="messages")) == "Hello."


def test_a_reply_that_speaks_of_the_tags_is_whole(memory, groq):
    groq.say(reply := "Qwen writes <think> first, and </think> last.")
    assert say(build_graph(memory), "How does it reason?") == reply


def test_a_refusal_or_an_overflow_is_no_complete_reply(memory, groq):
    graph = build_graph(memory, model=groq.url)
    groq.say("", refusal="I cannot help with that.")
    with pytest.raises(ThreadkeepError, match="I cannot help with that"):
        say(graph, "Do it.")
    for finish in ("model_context_window_exceeded", "refusal"):
        groq.say("First of all", finish=finish)
        assert turn(graph, "Go on.")["messages"][-1].response_metadata["finish_reason"] == finish
        assert memory.history("wp")[-1].details["cut_short"]
    groq.say("", finish="length")
    assert "THREADKEEP_REPLY_TOKENS" in say(graph, "Think hard.")


def test_system_messages_that_differ_in_a_number_both_hold(memory, model):
    owns = [("system", f"The customer owns order {number}.") for number in (1001, 1002)]
    build_graph(memory, model=model).invoke({"messages": [*owns, ("user", "Hi")]}, config())
    assert all(text in model.shown for _, text in owns)


def test_system_messages_that_differ_in_more_than_a_time_both_hold(memory, model):
    hours = [("system", "Shop 1 opens at 08:00."), ("system", "Shop 2 opens at 11:15.")]
    build_graph(memory, model=model).invoke({"messages": [*hours, ("user", "Hi")]}, config())
    assert all(text in model.shown for _, text in hours)


def test_a_system_message_that_is_sent_again_after_another_comes_last(memory, model):
    graph = build_graph(memory, model=model)
    for tone in ("Be stern.", "Be gentle.", "Be stern."):
        graph.invoke({"messages": [("system", tone), ("user", f"And {len(model.prompts)}?")]}, config())
    assert "Be gentle.\n\nBe stern." in model.shown
    assert model.shown.count("Be stern.") == 1
