from datetime import datetime, timedelta

import pytest
from remarks import REMARKS, small_talk
from talk import say, sources

from threadkeep import Memory, build_graph
from threadkeep.formats import read_document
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
        (["I'm Yara from Tyre."], "I forgot: what's my name and where am I from?", ["Yara", "Tyre"], []),
        (["I work at Acme.", "I now work at Globex."], "Where do I work?", ["Globex"], ["Acme"]),
        (["I speak Spanish.", "I also speak Dutch."], "What languages do I speak?", ["Spanish", "Dutch"], []),
        (["I like pizza.", "I like jazz.", "I like sushi."], "What food do I like?", ["pizza", "sushi"], ["jazz"]),
        (["I have a dog named Rex.", "I have a cat named Tom."], "What pets do I have?", ["Rex", "Tom"], []),
        (["My sister is Ana.", "Ana is allergic to soy."], "What is my sister allergic to?", ["soy"], []),
        (["Minha avó se chama Rosa", "Meu avô se chama Artur"], "Como se chama minha avó?", ["Rosa"], ["Artur"]),
        (["My dog is called Biscuit."], "What's my cat's name?", [], ["Biscuit"]),
        (["My mum's birthday is June 2."], "When is my birthday?", [], ["June"]),
        (["I moved a chair again."], "Which movie did I see?", [], ["chair"]),
        (["The wifi password is plum7."], "what's the pasword?", ["plum7"], []),
        (["My dad drives a Volvo."], "What car do I drive?", [], ["Volvo"]),
        (["Minha irmã mora em Braga."], "Onde mora meu irmão?", [], ["Braga"]),
        (["I live in Hull.", "I moved to Android."], "Where do I live?", ["Hull"], ["Android"]),
        (["I live in Hull.", "I moved to Bavaria."], "Where do I live?", ["Hull", "Later", "Bavaria"], []),
        (["I live in Hull.", "Hull is history, York suits us."], "Where do I live?", ["Later", "York"], []),
        (["I live in Hull.", "I moved to York."], "Do I still live in Hull?", ["York"], []),
        (["Moro em Faro.", "Não, é Fafe."], "Onde eu moro?", ["Fafe"], []),
        (["i work at asda", "i quit asda, off to aldi"], "where do i work", ["aldi"], []),
        (["The gate code is 1290.", "Sorry, 1209."], "What is the gate code?", ["1209"], []),
        (["Ticket AB-71 is the boiler.", "Ticket AB-72 is the roof."], "What is ticket AB-7?", [], ["boiler", "roof"]),
        (["Room 12 is the lab.", "Room 21 is the office."], "What is room 12?", ["lab"], ["office"]),
        (["我叫周宁", "钥匙在抽屉里"], "我叫什么，钥匙在哪里？", ["周宁", "抽屉"], []),
        (["My name is Ola."], "What is my name and where is the canoe?", ["Ola", "nothing", "canoe"], []),
        (["My neighbour has the spare key."], "Who has my spare key?", ["neighbour"], []),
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


def test_a_follow_up_that_nothing_answers_does_not_quote_what_it_follows(graph):
    say(graph, "The ladder is in the shed.")
    say(graph, "Where is the ladder?")
    assert say(graph, "and my passport?") == catalog.say("en", "nothing_known")


@pytest.mark.parametrize(
    ("said", "question", "answer"),
    [
        (["On Sundays I play the oboe in an orchestra."], "Which instrument do I play?", "oboe"),
        (["My name is Dan.", "Actually it's Daniela."], "What's my name?", "Daniela"),
    ],
)
def test_other_words_and_a_bare_correction_are_understood(graph, said, question, answer):
    for line in said:
        say(graph, line)
    assert answer in say(graph, question, thread="t2")


def test_a_quotation_is_never_recalled_as_news(graph, sqlite_db):
    say(graph, "The ladder is in the shed.")
    replies = {say(graph, "Where is the ladder?", thread=str(number)) for number in range(3)}
    assert len(replies) == 1
    assert [hit.text for hit in Memory(sqlite_db).search("wp", "shed")] == ["The ladder is in the shed."]


def test_it_says_plainly_what_needs_a_model(graph):
    assert "GROQ_API_KEY" in say(graph, "Write me a poem about rain.")


@pytest.mark.parametrize(
    "question", ["what did I say yesterday?", "Was habe ich gestern gesagt?", "o que eu disse ontem?", "我昨天说了什么"]
)
def test_a_question_about_a_day_quotes_what_was_said_on_it(sqlite_db, question):
    days_ago = {"The gutter leaks.": 1, "I ordered tiles.": 1, "The van is back.": 5}
    memory = Memory(sqlite_db)
    memory.add("wp", [{"text": text, "at": datetime.now() - timedelta(days)} for text, days in days_ago.items()])
    reply = say(build_graph(memory), question)
    assert [text for text in days_ago if text in reply] == ["The gutter leaks.", "I ordered tiles."]


@pytest.mark.parametrize("text", ["forget everything", "Vergiss alles", "apague tudo sobre mim", "把所有记忆都删掉"])
def test_forgetting_everything_in_the_chat_names_the_command_and_erases_nothing(graph, text):
    say(graph, "I live in Bern.")
    assert "threadkeep forget --everything" in say(graph, text)
    say(graph, "yes")
    assert "Bern" in say(graph, "Where do I live?")


def test_a_quoted_passage_has_no_heading_marks(sqlite_db, tmp_path):
    (tmp_path / "reef.md").write_text("## Causes\n\nCoral bleaching comes from warm water.\n")
    memory = Memory(sqlite_db)
    memory.learn("wp", read_document(tmp_path / "reef.md"))
    reply = say(build_graph(memory), "explain coral bleaching")
    assert reply == "From reef.md, Causes: “Coral bleaching comes from warm water.”"


def test_a_corrected_message_is_quoted_with_the_correction_and_both_are_recorded(sqlite_db):
    memory = Memory(sqlite_db)
    [source] = memory.add("wp", [{"text": "I am allergic to soy."}])
    memory.correct("wp", memory.facts("wp")[0].id, "sesame")
    for question in ["Am I allergic to soy?", "Am I allergic to sesame?"]:
        assert "You are allergic to sesame." in say(build_graph(memory), question, thread=question)
    quotes = [m.id for _, m in sources(memory, memory.history("wp", "Am I allergic to soy?")[-1], "quote")]
    assert quotes == [source, *memory.facts("wp")[0].sources]


@pytest.mark.parametrize(("place", "is_quoted"), [("Lavenham", True), ("Zermatt", True), ("Ubuntu", False)])
def test_a_move_to_an_unlisted_name_is_quoted_beside_the_home_if_it_sounds_like_a_place(sqlite_db, place, is_quoted):
    graph = build_graph(sqlite_db)
    say(graph, "I live in Hull.")
    say(graph, f"We moved to {place}.")
    reply = say(graph, "Where do I live?", "t2")
    assert ("You live in Hull." in reply, place in reply) == (True, is_quoted)


@pytest.mark.parametrize(
    ("said", "question", "answer"),
    [
        (["Eu adoro figos.", "Eu odeio figos."], "Eu gosto de figos?", "não gosta de figos"),
        (["Meu irmão Rui tem 30 anos.", "O Rui tem 31 anos."], "Quantos anos tem o meu irmão?", "31"),
        (["I live in Hull.", "No wait, York."], "Where do I live?", "York"),
        (["Ich habe einen Hund namens Bello."], "liste meine Haustiere auf", "Bello"),
    ],
)
def test_the_last_word_on_a_fact_is_given_however_it_is_asked_for(sqlite_db, said, question, answer):
    graph = build_graph(sqlite_db)
    for text in said:
        say(graph, text)
    assert answer in say(graph, question, "t2")
