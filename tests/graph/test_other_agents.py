"""The middleware beside today's agents and other middleware."""

import pytest
from deepagents import create_deep_agent
from langchain.agents import create_agent
from langchain.agents.middleware import ModelRetryMiddleware, SummarizationMiddleware
from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from scripted import Scripted, calls
from talk import config, say, texts

from threadkeep import Memory, ThreadkeepError, ThreadkeepMiddleware, build_graph

FILE = "".join(f"line {number}: some words of a file\n" for number in range(550))
savers = pytest.mark.parametrize("saver", [InMemorySaver, lambda: None], ids=["saver", "no saver"])


@pytest.fixture
def memory(sqlite_db):
    with Memory(sqlite_db, embeddings="none") as opened:
        yield opened


@tool
def read(path: str, note: str = "") -> str:
    """Read a file."""
    return f"{path}\n{FILE}"


@pytest.fixture(params=["graph", "middleware"])
def bot(request, memory, model):
    if request.param == "graph":
        return build_graph(memory, model=model, tools=[read], max_steps=9)
    return create_agent(model, [read], middleware=[ThreadkeepMiddleware(memory)], checkpointer=InMemorySaver())


@savers
def test_a_deep_agent_stores_each_turn_once(memory, model, saver):
    agent = create_deep_agent(model, [read], middleware=[ThreadkeepMiddleware(memory)], checkpointer=saver())
    for number in range(6):
        model.will(calls(("write_file", {"file_path": f"/{number}", "content": "x"})), f"Reply {number}")
        assert say(agent, f"Question {number}") == f"Reply {number}"
    said = memory.history("wp")
    assert [message.role for message in said] == ["user", "tool", "tool", "assistant"] * 6
    assert texts(said[::4]) == [f"Question {number}" for number in range(6)]
    assert "Question 0" in model.dialogue


@savers
@pytest.mark.parametrize("forks", [True, False])
def test_a_subagents_task_is_not_the_users_words(memory, model, saver, forks):
    ours = ThreadkeepMiddleware(memory)
    helper = {"name": "helper", "description": "Helps."} | (
        {"mode": "fork"} if forks else {"system_prompt": "Help.", "middleware": [ours]}
    )
    agent = create_deep_agent(model, middleware=[ours], subagents=[helper], checkpointer=saver())
    memory.add("wp", [{"text": "I am allergic to sesame."}])
    model.will(
        calls(("task", {"description": "I live in Taskville.", "subagent_type": "helper"})), "Done it.", "All done."
    )
    say(agent, "Get help.")
    assert "sesame" in model.prompts[1][0].text
    assert [message.role for message in memory.history("wp", "t1")] == ["user", "tool", "tool", "assistant"]
    assert [fact.value for fact in memory.facts("wp")] == ["sesame"]


@pytest.mark.parametrize("order", [1, -1])
def test_the_newest_result_is_whole_after_a_summary_within_the_turn(memory, model, order):
    summarising = SummarizationMiddleware(Scripted(), trigger=("messages", 5), keep=("messages", 2))
    agent = create_agent(model, [read], middleware=[summarising, ThreadkeepMiddleware(memory)][::order])
    model.will(*(calls(("read", {"path": name})) for name in "abc"))
    say(agent, "Read three files.")
    assert (model.dialogue[-1], "Read three files." in model.dialogue) == (f"c\n{FILE}", False)
    assert len(memory.history("wp")) == 8


def test_last_turns_results_share_the_budget_and_can_be_opened_again(bot, memory, model):
    model.will(*(calls(("read", {"path": name})) for name in "abc"))
    say(bot, "Read three files.")
    result = memory.history("wp")[2]
    model.will(calls(("recall", {"id": result.id})))
    say(bot, "Look at the first again.")
    shortened = next(message.text for message in model.prompts[-2] if message.type == "tool")
    assert (2_000 < len(shortened) < len(FILE), result.id in shortened, "recall" in model.offered[-2]) == (True,) * 3
    assert all(f"line {number}: " in model.dialogue[-1] for number in range(550))


def test_a_huge_argument_is_shortened_in_the_next_prompt(bot, model):
    model.will(calls(("read", {"path": "a", "note": "word " * 200_000})))
    say(bot, "Read it.")
    say(bot, "Thanks.")
    [call] = next(message.tool_calls for message in model.prompts[-1] if message.type == "ai")
    assert (call["args"]["path"], len(call["args"]["note"]) < 20_000) == ("a", True)


@pytest.mark.parametrize("order", [1, -1])
def test_a_middlewares_error_text_is_not_recalled_as_a_reply(memory, model, order):
    retrying = ModelRetryMiddleware(max_retries=1, initial_delay=0, jitter=False)
    agent = create_agent(model, [], middleware=[retrying, ThreadkeepMiddleware(memory)][::order])
    model.will(ConnectionError("upstream"), ConnectionError("upstream"))
    assert "Model call failed" in say(agent, "How long should I proof sourdough?")
    assert (len(memory.history("wp", speaker="user")), memory.search("wp", '"Model call failed"')) == (1, [])


@pytest.mark.parametrize(
    ("bad", "why"),
    [(lambda: HumanMessage("x" * 2_000_001), "limit"), (lambda: HumanMessage("Hi", id="\ud800"), "Unicode")],
)
def test_what_cannot_be_stored_is_refused_and_the_thread_goes_on(memory, model, bad, why):
    agent = create_agent(
        model, [], middleware=[ThreadkeepMiddleware(memory)], checkpointer=InMemorySaver() if why == "limit" else None
    )
    with pytest.raises(ThreadkeepError, match=why):
        agent.invoke({"messages": [bad()]}, config())
    say(agent, "Hello")
    assert texts(memory.history("wp")) == ["Hello", "Very well."]


def test_thinking_goes_back_within_its_turn_under_one_prompt_and_never_later(bot, memory, model):
    memory.add("wp", [{"text": "The files are about tides."}])
    thought = {"type": "thinking", "thinking": "Let me read.", "signature": "signed"}
    model.will(AIMessage([thought], tool_calls=calls(("read", {"path": "tides"})).tool_calls))
    model.will(AIMessage([thought, {"type": "text", "text": "Read."}]))
    say(bot, "Read the files about tides.")
    first, second = model.prompts
    assert ([m.content for m in second[: len(first)]], thought in second[len(first)].content) == (
        [m.content for m in first],
        True,
    )
    say(bot, "Thanks.")
    assert "signed" not in str([message.content for message in model.prompts[-1]])


def test_most_of_a_prompt_begins_the_next_one(bot, model):
    shares, earlier = [], ""
    for number in range(60):
        model.will(f"Reply {number}. " + "Here is a sentence of some length. " * 12)
        say(bot, f"Tell me about the tide, part {number}.")
        stable = "\n".join([model.prompts[-1][0].text, *model.dialogue[:-1]])
        same = next((at for at, (a, b) in enumerate(zip(earlier, stable, strict=False)) if a != b), len(earlier))
        shares, earlier = [*shares, same / (len(earlier) or 1)], stable
    assert "part 0." not in earlier
    assert sum(shares[20:]) / 40 > 0.85


def test_a_long_turn_stays_as_it_was_sent_until_something_is_forgotten(memory, model):
    [note] = memory.add("wp", [{"text": "The files are about zanzibar."}])
    middleware = ThreadkeepMiddleware(memory, window=100, prompt_tokens=100_000)
    agent = create_agent(model.will(calls(("read", {"path": "a"}))), [read], middleware=[middleware])
    for text in ("What are my files about?", "Thanks."):
        say(agent, text)
    assert texts(model.prompts[-1][: len(model.prompts[-2])]) == texts(model.prompts[-2])
    assert "zanzibar" in model.shown
    memory.forget("wp", ids=[note])
    say(agent, "And now?")
    assert "zanzibar" not in model.shown
