"""A gate on ranking: for each stage, a model-labelled case that comes out right with it and wrong without it."""

from datetime import UTC, datetime, timedelta, timezone

import pytest
from remarks import small_talk
from talk import say, texts

from threadkeep import Memory, build_graph
from threadkeep.memory.search import stages
from threadkeep.memory.search.filters import Filters, checked_bound
from threadkeep.records import Document, Passage


def chat(thread, *lines, at="2025-03-01"):
    """Lines of "speaker: text". A plus before one marks the answer, and a minus its rival."""
    ids = {"+": {"id": "answer"}, "-": {"id": "rival"}}
    return [
        {"thread": thread, "at": at, "speaker": speaker.lstrip("+-"), "text": text, **ids.get(speaker[0], {})}
        for speaker, _, text in (line.partition(": ") for line in lines)
    ]


def apart(answer, rival):
    return chat("a", f"+{answer}") + chat("b", f"-{rival}", at="2025-08-01")


PAUSE = ["Ana: Oh."] * 9
CASES = {
    stages.words: (  # its vector is of its beginning only
        "Where is the spare key?",
        apart(
            f"Ana: {'It rained. ' * 100}The spare key is in the shed.", "Ana: I lost a tyre, or the lock of my door."
        ),
    ),
    stages.meaning: (
        "Which instrument does she play?",
        apart("Ana: she plays cello", "Ana: she plays squash, I say"),
    ),
    stages.neighbours: (
        "Which sunscreen did Rui pick?",
        chat("a", "Ana: Hello.", "-Rui: The beach was hot.", *PAUSE, "Ana: Which sunscreen?", "+Rui: Green."),
    ),
    stages.speaker: ("What did Rui plant?", apart("Rui: I planted leeks.", "Ana: I planted leeks.")),
    stages.dates: ("Where did Ana climb in March 2025?", apart("Ana: I climbed a crag.", "Ana: I climbed a crag.")),
    stages.substance: (
        "Who has an allotment?",
        apart("Ana: I have had my own allotment since the day I came here.", "Ana: an allotment, then"),
    ),
    stages.first_hand: (
        "What is my budget for the kitchen?",
        chat("a", "+user: I can spend 9,000 on the kitchen.", "-assistant: What is your budget for the kitchen?"),
    ),
    stages.openings: (
        "Can you summarise my thesis work?",
        chat("a", *["user: Oh."] * 4, "+user: My thesis is on moss.")
        + chat("a", *["user: Oh."] * 40, "-user: My thesis is on moss.", *["user: Oh."] * 4),
    ),
    stages.wishes: (
        "Can you suggest a hotel in Rome?",
        apart("user: On a holiday I prefer quiet places to stay.", "user: The hotel sent a bill.")
        + chat("c", "user: I need a hotel in Rome in May."),
    ),
}


@pytest.mark.parametrize("stage", CASES, ids=lambda stage: stage.__name__)
def test_each_stage_puts_an_answer_above_a_rival_that_wins_without_it(sqlite_db, stage):
    question, messages = CASES[stage]
    with Memory(sqlite_db) as memory:
        memory.add("wp", [{"text": text, "thread": text, "at": "2024-01-01"} for text in small_talk()[:40]] + messages)

        def winner():
            return next(hit.id for hit in memory.search("wp", question, k=99) if hit.id in ("answer", "rival"))

        assert winner() == "answer"
        memory._recaller.pipeline = [other for other in stages.ALL if other is not stage]
        assert winner() == "rival"


MANUAL = (
    Passage("# Contents\n* [Cleaning the filter](#a)\n* [Descaling](#b)\n* [The filter light](#c)", "Contents"),
    Passage("## Descaling\nClean the filter first. Then run vinegar through the machine.", "Descaling"),
    Passage("## Cleaning the filter\nTwist it out and rinse it under the tap.", "Cleaning the filter"),
    Passage("## The filter light", "The filter light"),
    Passage("## Warranty\nThe warranty lasts two years.", "Warranty"),
)


def test_a_heading_and_a_documents_name_count_and_a_list_of_contents_does_not(sqlite_db):
    with Memory(sqlite_db) as memory:
        memory.learn("wp", Document("kettle.md", "/kettle.md", MANUAL))
        other = Passage("How long is the warranty? The kettle manual will not say, but ours is long: five years.")
        memory.learn("wp", Document("oven.md", "/oven.md", (other,)))
        graph = build_graph(memory)
        assert memory.search("wp", "How do I clean the filter?")[0].place == "Cleaning the filter"
        assert "(#a)" not in say(graph, "How do I clean the filter?")
        assert memory.search("wp", "How long is the warranty in the kettle manual?")[0].document == "kettle.md"
        assert ".md" not in say(graph, "How do I clean a suede jacket?")


@pytest.mark.parametrize("times", [12, 700])
def test_a_question_that_is_asked_again_and_again_does_not_crowd_out_its_answer(sqlite_db, times):
    questions = ["What is my bike lock code?", "what's the code of my bike lock", "Do you know my bike lock code?"]
    with Memory(sqlite_db) as memory:
        memory.add("wp", chat("told", "+user: The bike lock code is 4471.", "assistant: Noted."))
        reply = "assistant: I do not know your bike lock code."
        memory.add("wp", [m for n in range(times) for m in chat(str(n), f"user: {questions[n % 3]}", reply)])
        assert memory.search("wp", questions[0])[0].id == "answer"
        text = memory.context("wp", questions[0]).text
    assert "4471" in text and text.count("I do not know") <= 1


@pytest.mark.parametrize("telling", ["I cooked {}.", "Tonight I cooked {}.", "I made {} for dinner today."])
def test_yesterday_is_not_today(sqlite_db, telling):
    dinners = {"risotto": 2, "goulash": 1, "paella": 0}
    with Memory(sqlite_db) as memory:
        now = datetime.now()
        memory.add("wp", [{"text": telling.format(dish), "at": now - timedelta(ago)} for dish, ago in dinners.items()])
        assert "goulash" in memory.search("wp", "What did I cook yesterday?")[0].text
        reply = say(build_graph(memory), "What did I cook yesterday?")
    assert [dish for dish in dinners if dish in reply] == ["goulash"]


def test_a_bare_date_is_the_writers_day_and_a_time_is_a_moment(sqlite_db):
    with Memory(sqlite_db) as memory:
        memory.add("wp", [{"text": "tea", "at": datetime(2026, 3, 1, 21, 30, tzinfo=timezone(timedelta(hours=-8)))}])

        def finds(**bounds):
            filters = Filters(**{name: checked_bound(value, name) for name, value in bounds.items()})
            return bool(memory._recaller.find(memory._archive.user("wp"), "tea", 1, filters).hits)

        assert finds(since="2026-03-01", until="2026-03-01") and not finds(since="2026-03-02")
        assert finds(since=datetime(2026, 3, 2, tzinfo=UTC))


@pytest.mark.parametrize("query", ["NOT NULL constraint on port", "NOT NULL", "port NOT NULL", "why NOT NULL failed"])
def test_not_is_a_word_where_it_reads_as_one(sqlite_db, query):
    with Memory(sqlite_db, embeddings="none") as memory:
        memory.add("wp", [{"text": "NOT NULL constraint failed: servers.port"}, {"text": "The port is windy."}])
        assert texts(memory.search("wp", query, k=1)) == ["NOT NULL constraint failed: servers.port"]
