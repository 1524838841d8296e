"""What a context leaves out, and which part of a message it keeps."""

from datetime import UTC, datetime, timedelta

import pytest
from scripted import Scripted

from threadkeep import Memory, build_graph
from threadkeep.memory.context.excerpts import excerpt
from threadkeep.records import Message

ADVICE = """\
Great question! Keeping a sourdough starter alive on holiday is something that many bakers worry about, and there are \
several good ways to keep a starter alive. Here is what I would do:

1. **Chill it:**
   - Feed it once, wait an hour, and put the jar at the back of the fridge.
2. **Stiffen it:**
   - Use half the water, which slows the yeast for about three weeks.
3. **Dry some:**
   - Spread a spoonful thin on baking paper, and keep the flakes in a tin.

With these steps your sourdough starter will stay alive all holiday. Let me know if you want to hear more!"""


@pytest.fixture
def memory(sqlite_db):
    with Memory(sqlite_db) as opened:
        yield opened


def said(text, role="user"):
    return Message(id="m", thread="t", role=role, speaker=None, text=text, at=datetime(2026, 1, 1, tzinfo=UTC))


@pytest.mark.parametrize("question", ["How do I keep my sourdough starter alive?", "What was that about my dough?"])
def test_a_cut_reply_keeps_its_advice_and_loses_its_greeting(question):
    shown = excerpt(said(ADVICE, "assistant"), question, 120).shown
    assert "back of the fridge" in shown and "half the water" in shown
    assert "Great question" not in shown and "Let me know" not in shown


def test_a_cut_message_opens_with_its_subject_and_not_with_thanks():
    text = "Thanks, that helps! My landlord has raised the rent. " + "There is more to say on all this. " * 30
    assert excerpt(said(text), "xylophone", 20).shown.lstrip("…").startswith("My landlord has raised the rent.")


@pytest.mark.parametrize(
    ("told", "thanks", "question"),
    [
        ("My locker code is 4417.", "Thanks, that helps!", "What is my locker code?"),
        ("Mein Spindcode ist 4417.", "Danke, das hilft mir sehr.", "Wie lautet mein Spindcode?"),
        ("O código do meu cacifo é 4417.", "Obrigada, isso ajudou muito!", "Qual é o código do meu cacifo?"),
        ("我的储物柜密码是4417。", "谢谢，很有帮助！", "我的储物柜密码是多少？"),
    ],
)
def test_thanks_beside_a_hit_are_not_quoted(memory, told, thanks, question):
    memory.add("ana", [{"text": told}, {"text": thanks}, {"text": "You're welcome!", "role": "assistant"}])
    assert [source.text for source in memory.context("ana", question).sources] == [told]


def test_a_word_that_many_messages_share_by_chance_brings_only_a_few(memory):
    parts = "router", "template", "migration", "decorator", "fixture", "serializer", "cache", "webhook", "regex", "cron"
    chats = [
        f"The {part} throws error {n}0{m}, but the retry does work." for n, part in enumerate(parts) for m in (1, 2, 3)
    ]
    memory.add("ana", [{"text": text, "thread": text} for text in chats])
    assert len(memory.search("ana", "Where do I work?", 30)) == 30
    assert len(memory.context("ana", "Where do I work?").sources) <= 5
    assert len(memory.context("ana", "Which errors did I get on a retry?").sources) > 20


def test_entries_of_one_day_say_which_came_later(memory):
    noon = datetime(2026, 3, 2, 12, tzinfo=UTC)
    memory.add("ana", [{"text": "The ferry leaves at 11.", "thread": "b", "at": noon + timedelta(minutes=5)}])
    memory.add("ana", [{"text": "The ferry leaves at 9.", "thread": "a", "at": noon}])
    assert memory.context("ana", "When does my ferry leave?").text.splitlines()[1:] == [
        '- 2026-03-02, user: "The ferry leaves at 9."',
        '- 2026-03-02, then user: "The ferry leaves at 11."',
    ]


def test_only_the_first_prompt_of_a_thread_tells_of_the_last_conversation(memory):
    asked = "Let us plan the Lisbon trip.", "Which museums open on Mondays?", "Book the tram tour.", "Thanks!"
    memory.add("ana", [{"text": text, "thread": "trip", "at": "2026-02-01"} for text in asked])
    memory.add("ana", [{"text": "The gutter leaks.", "thread": "imported later", "at": "2025-01-01"}])
    memory.add("ben", [{"text": "Draft my resignation.", "thread": "other"}])
    model = Scripted().will("Gladly.", "Gladly.")
    graph, config = build_graph(memory, model=model), {"configurable": {"thread_id": "new", "user_id": "ana"}}
    for text in ("Okay, pick it up again", "Explain photosynthesis."):
        graph.invoke({"messages": [("user", text)]}, config)
    first, second = (" ".join(message.text for message in prompt) for prompt in model.prompts)
    assert "Lisbon" in first and "tram tour" in first
    assert not any(word in first for word in ("museums", "gutter", "resignation"))
    assert "Lisbon" not in second


def test_a_cut_message_keeps_a_name_in_camel_case_that_has_the_questions_word():
    text = "There is more to say on all this. " * 30 + "Call flushOrderQueue first. " + "And so it goes on. " * 30
    assert "flushOrderQueue" in excerpt(said(text, "assistant"), "the queue", 30).shown
