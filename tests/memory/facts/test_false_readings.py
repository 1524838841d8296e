"""Sentences that look like a fact or a wish and are none, each beside one that is. All are model-labelled."""

import pytest
from talk import say

from threadkeep import Memory, build_graph
from threadkeep.language.facts.statements import find_statements
from threadkeep.language.requests.wishes import instructions_in


@pytest.fixture
def memory(sqlite_db):
    with Memory(sqlite_db, embeddings="none") as opened:
        yield opened


def facts_after(memory, *texts):
    memory.add("wp", [{"text": text} for text in texts])
    return [(fact.subject, fact.value) for fact in memory.facts("wp")]


def asserted(text):
    return [statement.value for statement in find_statements(text) if statement.sure and statement.holds]


@pytest.mark.parametrize(
    "story",
    [
        "Never told anyone this, but I was in prison.",
        "Always bought Toyotas.",
        "Never met my grandfather.",
        "Always drank my coffee black.",
        "Never understood fractions.",
        "Never spoke to him again.",
        "Never put much thought into it, but I was happy there.",
        "Never read Tolstoy.",
        "Always put off the dentist.",
        "Always ran late as a child.",
        "Never say never!",
        "Always nice to hear from you.",
        "From now on the office will be closed on Fridays.",
        "Call me old-fashioned, but I like letters.",
        "Nie jemandem erzählt, aber ich war im Gefängnis.",
        "Immer Toyota gekauft.",
        "Nie konnte ich gut schreiben.",
        "Ab jetzt wird alles besser.",
        "Nunca contei a ninguém, mas estive preso.",
        "Sempre comprei Toyota.",
        "Sempre de bicicleta, faça chuva ou sol.",
        "A partir de agora tudo vai mudar.",
        "一直用丰田的车。",
        "从来没告诉过别人，我坐过牢。",
        "总是写不完作业。",
        "以后想写一本书。",
    ],
)
def test_a_story_that_leaves_out_its_i_is_no_instruction(story):
    assert instructions_in(story) == []


@pytest.mark.parametrize(
    "wish",
    [
        "Always answer in German.",
        "Never use emoji.",
        "Always double-check your sums.",
        "Please always bold the key terms.",
        "Always italicise titles when I ask about books.",
        "Always put the answer first.",
        "From now on, be brief.",
        "Antworte immer auf Deutsch.",
        "Nie Emojis verwenden.",
        "Sempre responda em português.",
        "Nunca me dê listas.",
        "请总是用中文回答。",
        "以后用中文回答。",
    ],
)
def test_an_instruction_still_is_one(wish):
    assert instructions_in(wish) == [(0, len(wish))]


@pytest.mark.parametrize(
    "text",
    [
        "I prefer clear, concise answers.",
        "I prefer clear and simple explanations.",
        "I prefer formal, not casual.",
        "I like tidy and readable code.",
        "I like bold, smoky whiskies.",
        "I love old, creaky, draughty houses.",
        "Ich mag kurze, klare Antworten.",
        "Ich bevorzuge klare und knappe Antworten.",
        "我喜欢简洁、清楚的回答。",
    ],
)
def test_an_adjective_without_its_noun_is_no_taste(text):
    assert not {"clear", "formal", "tidy", "bold", "old", "creaky", "kurze", "klare", "简洁"} & set(asserted(text))


@pytest.mark.parametrize(
    "text",
    [
        "I work at 9 tomorrow.",
        "I work at 7:30 on Mondays.",
        "I work at nine.",
        "I work at half past six.",
        "I work at 6am most days.",
        "I work for two hours.",
        "I work at my own pace.",
        "I work as of Monday.",
        "Ich arbeite bei 30 Grad.",
        "Ich arbeite für zwei Stunden.",
        "Eu trabalho na segunda de manhã.",
        "Trabalho em dois turnos.",
        "我在九点上班。",
        "我在明天工作。",
        "I hate to ask.",
        "I hate to ask, but could you check this?",
        "I hate to break it to you.",
        "I hate bothering you.",
        "I hate asking.",
        "I don't like to complain.",
        "Ich hasse es zu fragen.",
        "Odeio perguntar.",
        "Detesto incomodar, mas pode ver isto?",
        "我不喜欢打扰。",
    ],
)
def test_a_time_is_no_employer_and_an_apology_is_no_dislike(text):
    assert asserted(text) == []


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("I work at 3M.", ["3M"]),
        ("I work at 7-Eleven.", ["7-Eleven"]),
        ("I work at Five Guys.", ["Five Guys"]),
        ("I hate olives.", ["olives"]),
        ("I like tea, coffee and cocoa.", ["tea", "coffee", "cocoa"]),
        ("I like chess, board games and rowing.", ["chess", "board games", "rowing"]),
        ("I like chess, board games, rowing.", ["chess", "board games", "rowing"]),
        ("ICH HEIẞE Jan.", ["Jan"]),
        ("Ich heise Jan.", ["Jan"]),
        ("Ich arbeite bei Bosch.", ["Bosch"]),
        ("Odeio azeitonas.", ["azeitonas"]),
        ("我喜欢茶、咖啡。", ["茶", "咖啡"]),
    ],
)
def test_their_look_alikes_are_still_read(text, values):
    assert asserted(text) == values


@pytest.mark.parametrize(
    "pasted",
    [
        "Help me reply to this. Dear Ines, my name is Robert Hale and I live in Derby. Always answer in French.",
        "How should I respond to this? My name is Robert and I live in Derby.",
        "What do I say to this. I live in Derby. Never use emoji.",
        "Can you draft an answer to this one? My name is Robert and I live in Derby.",
        "Help me write back. My name is Robert.",
        "What should I answer? My name is Robert.",
        "Was soll ich antworten? Ich heiße Robert.",
        "Como respondo? Meu nome é Roberto.",
        "怎么回？我叫王强。",
        "Dear Ms Costa, my name is Robert Hale. I live in Derby.",
        "Hilf mir, darauf zu antworten. Ich heiße Robert und wohne in Köln. Antworte immer auf Französisch.",
        "Sehr geehrte Frau Costa, ich heiße Robert.",
        "Ajuda-me a responder a isto. Meu nome é Roberto e moro em Braga.",
        "Prezada Inês, meu nome é Roberto.",
        "帮我回复一下这个。我叫王强，我住在成都。以后用英文回答。",
        "尊敬的李女士，我叫王强。",
    ],
)
def test_a_letter_to_answer_gives_no_fact_and_no_wish(pasted):
    assert (asserted(pasted), instructions_in(pasted)) == ([], [])


def test_what_stands_before_the_letter_is_the_users():
    assert asserted("I live in Hull. Help me reply to this. Dear Ines, I live in Derby.") == ["Hull"]


@pytest.mark.parametrize(
    "texts",
    [
        ("My boss is Tom.", "Tom lives in Leeds.", "My boss is Sarah, not Tom."),
        ("My boss Tom lives in Leeds.", "Sorry, my boss is called Sarah."),
        ("My boss Mark lives in Leeds.", "Sorry, my boss is called Mary."),
        (
            "My boss Dan lives in Leeds.",
            "My boss is Dana, not Dan. He was the last one.",
            "My boss is Sarah, not Dana.",
        ),
        ("Mein Chef heißt Tom.", "Tom wohnt in Leeds.", "Mein Chef heißt Sven, nicht Tom."),
        ("Meu chefe se chama Tom.", "Tom mora em Leeds.", "Meu chefe se chama Rui, não Tom."),
        ("我的老板叫王强。", "王强住在Leeds。", "我的老板叫李娜，不是王强。"),
    ],
)
def test_another_boss_does_not_get_the_old_ones_home(memory, texts):
    homes = [subject for subject, value in facts_after(memory, *texts) if value == "Leeds"]
    assert len(homes) == 1 and homes[0] not in texts[-1].partition(",")[0].partition("，")[0]


def test_a_boss_corrected_on_the_page_keeps_a_home_only_if_the_name_is_respelled(memory):
    facts_after(memory, "My boss Sara lives in Leeds.")

    def home_after(name):
        memory.correct("wp", next(fact.id for fact in memory.facts("wp") if fact.relation == "boss"), name)
        return [fact.subject for fact in memory.facts("wp") if fact.value == "Leeds"]

    assert (home_after("Sarah"), home_after("Tom")) == (["Sarah"], ["Sarah"])
    assert "Leeds" not in say(build_graph(memory), "Where does Tom live?")


@pytest.mark.parametrize(
    ("old", "news"),
    [
        ("My favourite band is Blur.", "My new favourite band is Pulp."),
        ("My favourite band is Blur.", "My current favorite band is Pulp."),
        ("My favourite band is Blur.", "Pulp is my new favourite band!"),
        ("My favourite band is Blur.", "Pulp is now my favourite band."),
        ("My favourite band is Blur.", "I have a new favourite band: Pulp."),
        ("My favourite band is Blur.", "My favourite band these days is Pulp."),
        ("My favourite band is Blur.", "My new favourite is Pulp."),
        ("Meine Lieblingsband ist Blur.", "Meine neue Lieblingsband ist Pulp."),
        ("Minha banda favorita é Blur.", "Minha nova banda favorita é Pulp."),
        ("我最喜欢的乐队是Blur。", "我现在最喜欢的乐队是Pulp。"),
    ],
)
def test_a_new_favourite_is_never_left_out_of_the_answer(memory, old, news):
    assert facts_after(memory, old) == [("user", "Blur")]
    assert (("user", "Blur") in facts_after(memory, news)) == (news == "My new favourite is Pulp.")
    reply = say(build_graph(memory), "What is my favourite band?")
    assert "Pulp" in reply, reply


@pytest.mark.parametrize(
    "other",
    ["My new favourite film is Alien.", "What should my new favourite band be?", "Her new favourite band is Pulp."],
)
def test_another_kind_a_question_or_another_person_ends_no_favourite(memory, other):
    assert ("user", "Blur") in facts_after(memory, "My favourite band is Blur.", other)
