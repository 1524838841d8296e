import pytest
from talk import say

from threadkeep import Memory, build_graph

TWO_MARAS = {
    "en": ("My colleague Mara lives in Bern.", "My cousin Mara lives in Ghent.", "Where does Mara live?"),
    "de": ("Meine Kollegin Mara wohnt in Bern.", "Meine Cousine Mara wohnt in Ghent.", "Wo wohnt Mara?"),
    "pt": ("Minha colega Mara mora em Bern.", "Minha prima Mara mora em Ghent.", "Onde a Mara mora?"),
    "zh": ("我的同事Mara住在Bern。", "我的表姐叫Mara，她住在Ghent。", "Mara住在哪里？"),
}


@pytest.fixture
def memory(sqlite_db):
    with Memory(sqlite_db, embeddings="none") as opened:
        yield opened


def tell(memory, *texts):
    memory.add("wp", [{"text": text} for text in texts])


@pytest.mark.parametrize("language", TWO_MARAS)
def test_two_people_of_one_name_keep_their_own_homes(memory, language):
    *told, question = TWO_MARAS[language]
    tell(memory, *told)
    homes = [(fact.subject, fact.kin, fact.value) for fact in memory.facts("wp") if fact.relation == "lives_in"]
    assert homes == [("Mara", "colleague", "Bern"), ("Mara", "cousin", "Ghent")]
    prompt = memory.context("wp", question).text
    assert '"Mara" (colleague), lives in: "Bern"' in prompt and '"Mara" (cousin), lives in: "Ghent"' in prompt
    first, second = say(build_graph(memory), question).split("Bern")
    assert "Mara (" in first and "Mara (" in second and "Ghent" in second


def test_a_question_that_says_which_one_gets_only_her_home(memory):
    tell(memory, *TWO_MARAS["en"][:2])
    graph = build_graph(memory)
    for question in ("Where does my cousin live?", "Where does my cousin Mara live?"):
        reply = say(graph, question)
        assert "Ghent" in reply and "Bern" not in reply, reply


def test_one_person_of_a_name_needs_no_label(memory):
    tell(memory, TWO_MARAS["en"][0])
    assert say(build_graph(memory), "Where does Mara live?") == "Mara lives in Bern."
    tell(memory, TWO_MARAS["en"][1])
    assert [fact.kin for fact in memory.facts("wp") if fact.subject == "Mara"] == ["colleague", "cousin"]


def test_a_correction_of_one_leaves_the_other(memory):
    tell(memory, *TWO_MARAS["en"][:2])
    memory.correct("wp", next(fact.id for fact in memory.facts("wp") if fact.value == "Ghent"), "Bruges")
    homes = [(fact.kin, fact.value) for fact in memory.facts("wp") if fact.relation == "lives_in"]
    assert homes == [("colleague", "Bern"), ("cousin", "Bruges")]


@pytest.mark.parametrize(
    "topics",
    [
        ["The Who", "WHO"],
        ["The Police", "police"],
        ["IT", "The It"],
        ["Die Ärzte", "Ärzte"],
        ["Os Mutantes", "mutantes"],
    ],
)
def test_a_title_and_the_word_in_it_are_two_topics(memory, topics):
    memory.set_preference("wp", "favorite_topics", topics[:1])
    memory.set_preference("wp", "favorite_topics", topics)
    assert memory.preferences("wp")["favorite_topics"] == topics


@pytest.mark.parametrize("topics", [["the WHO", "WHO"], ["the tides", "Tides"]])
def test_an_ordinary_article_makes_no_second_topic(memory, topics):
    memory.set_preference("wp", "favorite_topics", topics)
    assert memory.preferences("wp")["favorite_topics"] == topics[:1]
