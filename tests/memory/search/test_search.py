import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from remarks import small_talk
from talk import texts

from threadkeep import Memory, ThreadkeepError


@pytest.fixture
def by_words(db):
    with Memory(db, embeddings="none") as memory:
        yield memory


def add(memory, *said, **fields):
    memory.add("wp", [{"text": text, **fields} for text in said])


WORD_FORMS = [
    ("我的猫叫汤圆", ["猫", "汤圆"]),
    ("Die Häuser am See sind verkauft.", ["Haus", "Haeuser", "HÄUSER"]),
    ("Der Zahnarzttermin ist verschoben.", ["Zahnarzt", "Wann ist der Termin?"]),
    ("Die Versicherung für das Fahrrad läuft aus.", ["Fahrradversicherung"]),
    ("Wir wohnen in der Gartenstraße.", ["gartenstrasse"]),
    ("As reuniões são na terça.", ["reuniao", "terca"]),
    ("今天学了Python的decorator", ["decorators", "python 学"]),
    ("She bought two umbrellas.", ["buy", "umbrella", "umbrela"]),
    ("Our resturant opens soon 🎉", ["restaurant", "🎉"]),
]


def test_words_are_found_in_any_of_their_forms_among_a_thousand_others(by_words):
    add(by_words, *(text for text, _ in WORD_FORMS), *small_talk())
    found = {query: texts(by_words.search("wp", query, k=1)) for _, queries in WORD_FORMS for query in queries}
    assert found == {query: [text] for text, queries in WORD_FORMS for query in queries}


def test_meaning_finds_what_shares_no_word_and_nothing_finds_nothing(memory):
    add(memory, "I play the cello.", "The boiler is leaking.", "We had soup.")
    assert memory.search("wp", "musical instrument")[0].text == "I play the cello."
    assert memory.search("wp", "parliamentary elections") == memory.search("nobody", "cello") == []


def test_an_answer_is_found_through_the_question_before_it(by_words):
    add(by_words, *small_talk()[:50], thread="a")
    add(by_words, "Which sunscreen should I pack?", speaker="Ana", thread="b")
    add(by_words, "The green tube, factor fifty.", speaker="Rui", thread="b")
    assert by_words.search("wp", "What sunscreen did Rui suggest?")[0].text == "The green tube, factor fifty."


def test_a_question_that_names_a_date_finds_what_was_said_of_that_day(by_words):
    for month in range(1, 10):
        add(by_words, f"I went climbing with group {month}.", at=f"2025-0{month}-20", thread=str(month))
    add(by_words, "I went climbing two weeks ago.", at="2025-11-17", thread="late")
    assert by_words.search("wp", "Where did I climb in March 2025?")[0].thread == "3"
    assert by_words.search("wp", "Where did I climb on 3 November 2025?")[0].thread == "late"


def test_an_old_message_that_is_added_late_takes_its_place_among_its_neighbours(by_words):
    add(by_words, "Blue, I think.", at="2025-01-01T10:01", speaker="Rui")
    add(by_words, *small_talk()[:30], at="2025-01-01T11:00")
    by_words.search("wp", "blue")
    add(by_words, "What colour is the kayak?", at="2025-01-01T10:00", speaker="Ana")
    assert "Blue, I think." in texts(by_words.search("wp", "Which colour has the kayak?", k=2))


PAPERS = {
    "both": "Quantum computing has ethical implications.",
    "apart": "Computing a quantum of solace: implications, ethical or not.",
    "quantum": "Quantum computing breaks codes.",
    "ethics": "The ethical implications of cloning.",
    "chinese": "量子计算很难",
    "reversed": "计算量子的能量",
}


@pytest.mark.parametrize(
    ("query", "ids"),
    [
        ('"quantum computing" AND "ethical implications"', {"both"}),
        ('"quantum computing" OR cloning', {"both", "quantum", "ethics"}),
        ('"quantum computing" NOT ethical', {"quantum"}),
        ("“quantum computing” AND NOT code", {"both"}),
        ("(cloning OR solace) AND implications", {"apart", "ethics"}),
        ("NOT implications NOT 量子", {"quantum"}),
        ('"量子计算"', {"chinese"}),
        ("量子 AND 能量", {"reversed"}),
        ("quantum AND unicorns", set()),
    ],
)
def test_operators_are_strict(sqlite_db, query, ids):
    with Memory(sqlite_db) as memory:
        memory.add("wp", [{"id": key, "text": text} for key, text in PAPERS.items()])
        assert {hit.id for hit in memory.search("wp", query)} == ids


@pytest.mark.parametrize(
    "query",
    [
        '"cloning',
        "cloning AND",
        "OR cloning",
        "cloning)",
        "text:cloning*",
        "why did I NOT go into cloning",
        "NEAR(cloning",
    ],
)
def test_stray_operators_make_an_ordinary_query(sqlite_db, query):
    with Memory(sqlite_db, embeddings="none") as memory:
        memory.add("wp", [{"id": key, "text": text} for key, text in PAPERS.items()])
        assert memory.search("wp", query)[0].id == "ethics"


@settings(max_examples=150)
@given(
    st.lists(st.sampled_from([*"\"()*%'?\0", " AND ", " NOT ", " OR ", "量", " 1 May "]) | st.text(max_size=5)).map(
        "".join
    )
)
def test_any_query_gives_at_most_k_hits_best_first(by_words, query):
    by_words.add("wp", [{"id": key, "text": text} for key, text in PAPERS.items()])
    scores = [hit.score for hit in by_words.search("wp", query, k=3)]
    assert len(scores) <= 3
    assert scores == sorted(scores, reverse=True)


def test_a_search_that_allows_no_row_finds_nothing(memory):
    add(memory, *small_talk()[:100])
    assert memory.search("wp", "zebra OR llama") == memory.search("wp", "fountain", thread="none") == []


def test_filters_by_thread_speaker_and_date(by_words):
    for number, (thread, speaker) in enumerate([("a", "Ana"), ("a", "Rui"), ("b", "Ana")], 1):
        add(by_words, "tea", id=str(number), thread=thread, speaker=speaker, at=f"2026-03-0{number}T18:00")

    def ids(**filters):
        return sorted(hit.id for hit in by_words.search("wp", "tea", **filters))

    assert (ids(thread="a"), ids(speaker="ana"), ids(thread="none")) == (["1", "2"], ["1", "3"], [])
    assert (ids(since="2026-03-02"), ids(until="2026-03-02")) == (["2", "3"], ["1", "2"])
    with pytest.raises(ThreadkeepError, match="since must be a date"):
        ids(since="soon")


def test_another_processes_writes_and_deletions_show_in_the_next_search(by_words, db):
    add(by_words, "old walrus", id="old")
    assert texts(by_words.search("wp", "walrus")) == ["old walrus"]
    program = """import sys, threadkeep
with threadkeep.Memory(sys.argv[1], embeddings="none") as memory:
    memory.add("wp", [{"text": "new walrus"}])
    memory.forget("wp", ids=["old"])"""
    subprocess.run([sys.executable, "-c", program, db], check=True)
    assert texts(by_words.search("wp", "walrus")) == ["new walrus"]


def test_a_raised_digit_is_no_part_of_the_word_before_it(sqlite_db):
    with Memory(sqlite_db, embeddings="none") as memory:
        memory.add("wp", [{"text": "The tank¹ holds 10³ litres."}])
        assert [bool(memory.search("wp", query)) for query in ("tank", "10³", "103")] == [True, True, False]
