from datetime import datetime, timedelta

import pytest
from langchain_core.messages import AIMessage, HumanMessage
from remarks import small_talk
from talk import say, texts

from threadkeep import Memory, build_graph


@pytest.fixture
def memory(sqlite_db):
    with Memory(sqlite_db, embeddings="none") as opened:
        yield opened


def add_apart(memory, *said):
    memory.add("wp", [{"text": text, "thread": f"note {number}"} for number, text in enumerate(said)])


@pytest.mark.parametrize(
    ("note", "question"),
    [
        ("The gate opens with 2290.", "gate number?"),
        ("The gate opens with 2290.", "gate number"),
        ("The gate opens with 2290.", "Number for the gate, please"),
        ("Das Tor öffnet mit 2290.", "Tor Nummer?"),
        ("O portão abre com 2290.", "número do portão?"),
        ("大门用2290打开。", "大门号码？"),
    ],
)
def test_a_short_question_that_was_asked_before_does_not_bury_its_answer(memory, note, question):
    graph = build_graph(memory)
    for number, text in enumerate([note, *[question] * 6]):
        say(graph, text, f"thread {number}")
    assert note in texts(memory.search("wp", question, 2))


def test_nor_do_more_repeats_than_there_are_candidates(memory):
    add_apart(memory, "The gate opens with 2290.", *["gate number"] * 700)
    assert "The gate opens with 2290." in texts(memory.search("wp", "gate number", 2))


def test_a_statement_that_is_repeated_after_a_change_is_no_mere_repeat(memory):
    days = ["Monday", "Monday", "Friday", "Monday"]
    memory.add(
        "wp", [{"id": str(n), "text": f"Choir is on {day}.", "at": f"2026-01-0{n}"} for n, day in enumerate(days, 1)]
    )
    assert {"3", "4"} <= {hit.id for hit in memory.search("wp", "When is choir?", 3)}


def test_each_repeat_counts_where_the_question_is_how_often(memory):
    add_apart(memory, *["I went swimming."] * 3, "Swimming goggles are dear.", "The swimming pool is shut.")
    assert texts(memory.search("wp", "How many times did I go swimming?", 3)) == ["I went swimming."] * 3


@pytest.mark.parametrize(
    ("note", "query"),
    [
        ("鑰匙在廚房的抽屜裡。", "钥匙在哪里？"),
        ("钥匙在厨房的抽屉里。", "鑰匙在哪裡？"),
        ("醫院的預約改到禮拜三。", '"医院的预约"'),
        ("下个月去台湾看电影节。", "臺灣 電影節"),
        ("衞生間的燈壞了。", "卫生间"),  # as Hong Kong writes it
    ],
)
def test_traditional_and_simplified_chinese_find_each_other(memory, note, query):
    add_apart(memory, note, "今天天气很好。", "我买了一本小说。", *small_talk()[:20])
    assert texts(memory.search("wp", query, 1)) == [note]
    assert note in memory.context("wp", query).text


def test_a_fact_in_traditional_characters_keeps_them_and_is_ended_in_simplified_ones(memory):
    add_apart(memory, "我喜歡網球。")
    assert [fact.value for fact in memory.facts("wp")] == ["網球"]
    memory.add("wp", [{"text": "我不再喜欢网球。"}])
    assert memory.facts("wp") == []


@pytest.mark.parametrize(
    ("note", "queries"),
    [
        ("It fails in renderInvoiceTotal.", ["invoice total", "renderInvoiceTotal", "render_invoice_total"]),
        ("See HTTPRetryPolicy for that.", ["retry policy", "http retry", "httpretrypolicy"]),
        ("Der Fehler steckt in berechneRechnungSumme.", ["Rechnung Summe"]),
        ("O erro está em calcularPreçoFinal.", ["preço final"]),
        ("问题出在loadUserProfile里。", ["user profile"]),
        ("It fails in send_welcome_mail.", ["sendWelcomeMail", "welcome mail"]),
    ],
)
def test_a_name_in_code_is_found_by_its_words(memory, note, queries):
    add_apart(memory, note, *small_talk()[:20])
    for query in queries:
        assert texts(memory.search("wp", query, 1)) == [note], query
        assert note in memory.context("wp", query).text, query


@pytest.mark.parametrize(
    ("telling", "question"),
    [
        ("I ran {} km.", "How far did I run last weekend?"),
        ("I ran {} km.", "How far did I run this past weekend?"),
        ("Ich bin {} km gelaufen.", "Wie weit bin ich letztes Wochenende gelaufen?"),
        ("Corri {} km.", "Quantos km corri no fim de semana passado?"),
        ("我跑了{}公里。", "我上周末跑了多少公里？"),
    ],
)
@pytest.mark.parametrize("day", [2, 4, 6], ids=["Monday", "Wednesday", "Friday"])
def test_last_weekend_is_its_two_days_and_not_the_days_after(memory, monkeypatch, telling, question, day):
    today = datetime(2026, 3, day, 12).astimezone()
    monkeypatch.setattr("threadkeep.memory.search.question.now", lambda: today)
    runs = [{"text": telling.format(40 + ago), "at": today - timedelta(ago), "thread": str(ago)} for ago in range(20)]
    memory.add("wp", runs)
    assert sorted(f"{hit.at:%m-%d}" for hit in memory.search("wp", question, 2)) == ["02-28", "03-01"]


@pytest.mark.parametrize("shape", [lambda **fields: {"role": "user", **fields}, HumanMessage])
def test_a_messages_name_is_its_speaker(memory, shape):
    said = {"Noor": "I live in Delft.", "Ivo": "I live in Split.", "wp": "I live in Leeds."}
    memory.add("wp", [shape(name=name, content=text) for name, text in said.items()])
    assert [(fact.subject, fact.value) for fact in memory.facts("wp")] == [
        ("Noor", "Delft"),
        ("Ivo", "Split"),
        ("user", "Leeds"),
    ]
    assert memory.search("wp", "Where does Ivo live?")[0].text == said["Ivo"]
    assert texts(memory.search("wp", "live", speaker="Noor")) == [said["Noor"]]


def test_a_tools_name_is_no_speaker_and_a_given_speaker_comes_first(memory):
    result = {"role": "tool", "name": "weather", "tool_call_id": "1", "content": "Rain."}
    memory.add("wp", [result, AIMessage("Hello.", name="planner"), {"text": "Hi.", "name": "a", "speaker": "Noor"}])
    assert [(m.role, m.speaker) for m in memory.history("wp", "threadkeep:notes")] == [
        ("tool", None),
        ("assistant", "planner"),
        ("user", "Noor"),
    ]
