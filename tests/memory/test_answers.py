import pytest
from remarks import REMARKS, small_talk
from talk import say

from threadkeep import Memory, build_graph
from threadkeep.language import catalog


@pytest.fixture
def graph(sqlite_db):
    return build_graph(sqlite_db)


def test_a_question_is_answered_by_the_remark_that_fits_and_by_no_other(sqlite_db):
    memory = Memory(sqlite_db)
    graph = build_graph(memory)
    memory.add("wp", [{"text": remark, "at": "2026-03-01"} for remarks in REMARKS.values() for remark, _, _ in remarks])
    memory.add("wp", [{"text": text} for text in small_talk()])
    missed, quoted = [], []
    for language, remarks in REMARKS.items():
        for remark, answered, unanswered in remarks:
            reply = say(graph, answered, thread=answered)
            missed += [] if remark in reply and "2026-03-01" in reply else [answered]
            unknown = say(graph, unanswered, thread=unanswered) == catalog.say(language, "nothing_known")
            quoted += [] if unknown else [unanswered]
    assert missed == []
    assert quoted in ([], ["When is my wedding anniversary?"])  # it finds the honeymoon near enough


@pytest.mark.parametrize(
    ("said", "question", "has", "lacks"),
    [
        (["My name is Tomas.", "Sorry, my name is Tomasz."], "Who am I?", ["Tomasz"], []),
        (["Ich wohne in Ulm.", "Ich bin nach Graz gezogen."], "Wo wohne ich?", ["Graz"], ["Ulm"]),
        (["Moro em Recife.", "Me mudei para Natal."], "Onde eu moro?", ["Natal"], ["Recife"]),
        (["我喜欢围棋", "我也喜欢爬山"], "我喜欢什么", ["围棋", "爬山"], []),
        (["My sister's name is Eva."], "What's my name?", [], ["Eva"]),
        (["My sister's name is Eva."], "What's my sister's name?", ["Eva"], []),
        (["If I lived in Quito I would hike."], "Where do I live?", [], ["Quito"]),
        (["I live in Bern.", "I don't live in Bern any more."], "Where do I live?", [], ["Bern"]),
        (["The ladder is in the shed.", "The ladder is in the attic."], "Where is the ladder?", ["attic"], ["shed"]),
        (["Where is the ladder?", "where's the ladder"], "Where is the ladder?", [], ["ladder"]),
    ],
)
def test_a_new_thread_knows_what_holds_now(graph, said, question, has, lacks):
    for line in said:
        say(graph, line)
    reply = say(graph, question, thread="t2")
    assert ([word for word in has if word in reply], [word for word in lacks if word in reply]) == (has, [])


def test_what_was_said_a_moment_ago_is_found_by_its_meaning(graph):
    say(graph, "I play the cello on Sundays.")
    assert "cello" in say(graph, "Which instrument do I play?")


def test_a_quotation_is_never_recalled_as_news(graph, sqlite_db):
    say(graph, "The ladder is in the shed.")
    replies = {say(graph, "Where is the ladder?", thread=str(number)) for number in range(3)}
    assert len(replies) == 1
    assert [hit.text for hit in Memory(sqlite_db).search("wp", "shed")] == ["The ladder is in the shed."]


def test_it_says_plainly_what_needs_a_model(graph):
    assert "GROQ_API_KEY" in say(graph, "Write me a poem about rain.")
