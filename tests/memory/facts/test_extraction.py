import json

import pytest
from talk import say

from threadkeep import Memory, ThreadkeepError, build_graph
from threadkeep.memory.facts import extraction
from threadkeep.memory.facts.model_reading import is_supported
from threadkeep.models.chat.model import open_chat
from threadkeep.records import Statement
from threadkeep.settings import load_settings


def claims(*facts):
    return json.dumps(
        {"facts": [dict(zip(("message", "subject", "relation", "value"), fact, strict=True)) for fact in facts]}
    )


def extract(memory):
    return memory._extractor.extract_batch("wp", open_chat(None, load_settings()))


@pytest.mark.parametrize(
    ("text", "subject", "value", "supported"),
    [
        ("Most weekends I restore old radios.", "user", "old radios", True),
        ("Most weekends I restore old radios.", "user", "televisions", False),
        ("Most weekends I restore old radios.", "Rui", "old radios", False),
        ("Rui restores old radios.", "user", "old radios", False),
        ("Should I restore old radios?", "user", "old radios", False),
        ("If I had time I would restore old radios.", "user", "old radios", False),
        ("I never restore old radios.", "user", "old radios", False),
        ("周末我常修旧收音机", "user", "旧收音机", True),
        ("周末我常修旧收音机", "user", "old radios", False),
    ],
)
def test_a_claim_counts_only_if_its_source_asserts_it(text, subject, value, supported):
    assert is_supported(Statement(subject, "restores", value), text) is supported


def test_work_that_failed_resumes_after_a_restart_and_is_then_done(db, groq):
    with Memory(db) as memory:
        [source] = memory.add("wp", [{"text": "Most weekends I restore old radios."}])
        memory.add("wp", [{"text": "I collect stamps.", "role": "assistant"}, {"text": "Do I collect coins?"}])
        groq.fail(401, "invalid_api_key")
        with pytest.raises(ThreadkeepError):
            extract(memory)
    with Memory(db) as memory:
        groq.say(
            claims((1, "user", "restores", "old radios"), (1, "user", "likes", "opera"), (9, "user", "has", "radios"))
        )
        assert (extract(memory), extract(memory)) == (True, False)
        assert [(fact.relation, fact.value, fact.sources) for fact in memory.facts("wp")] == [
            ("restores", "old radios", (source,))
        ]
        assert "collect" not in groq.requests[-1]["messages"][-1]["content"]
        memory.forget("wp", ids=[source])
        assert memory.facts("wp", history=True) == []


def test_one_batch_follows_the_chat_and_no_turn_waits_for_it(sqlite_db, groq, monkeypatch):
    with Memory(sqlite_db) as memory:
        graph = build_graph(memory)
        for number in range(3):
            say(graph, f"Last month I restored radio {number}.")
        monkeypatch.setattr(extraction, "QUIET_SECONDS", 0)
        say(graph, "Last month I restored radio 3.")
        groq.wait_for_requests(5)
    assert ["response_format" in request for request in groq.requests] == [False] * 4 + [True]
    assert groq.requests[-1]["messages"][-1]["content"].count("restored") == 4


def test_an_unreadable_answer_is_tried_again_and_at_last_given_up_aloud(memory, groq, caplog):
    memory.add("wp", [{"text": "Most weekends I restore old radios."}])
    groq.say("not JSON")
    groq.say(claims((1, "user", "restores", "old radios")))
    assert [extract(memory) for _ in range(3)] == [True, True, False]
    assert [fact.value for fact in memory.facts("wp")] == ["old radios"]
    memory.add("wp", [{"id": "hard", "text": "Most days I mend clocks."}])
    for _ in range(3):
        groq.say("not JSON")
    assert [extract(memory) for _ in range(4)] == [True, True, True, False]
    assert "'hard'" in caplog.text


@pytest.mark.parametrize(
    ("text", "answer", "facts"),
    [
        ("I live in Excel.", json.dumps({"facts": [], "wrong": [1]}), []),
        ("I live in Excel.", claims((1, "user", "uses", "Excel")), [("uses", "Excel")]),
        ("I live in Hull.", claims((1, "user", "lives_in", "Hull")), [("lives_in", "Hull")]),
        (
            "I moved to Upper Slaughter.",
            claims((1, "user", "lives_in", "Upper Slaughter")),
            [("lives_in", "Upper Slaughter")],
        ),
    ],
)
def test_a_models_reading_overrules_the_rules(memory, groq, text, answer, facts):
    memory.add("wp", [{"text": text}])
    groq.say(answer)
    extract(memory)
    assert [(fact.relation, fact.value) for fact in memory.facts("wp", history=True)] == facts


def test_closing_reads_a_single_message_and_each_user_has_their_own_batches(memory, groq, monkeypatch):
    monkeypatch.setattr(extraction, "BATCHES_A_DAY", 1)
    chat = open_chat(None, load_settings())
    extractor = extraction.Extractor(memory._archive, chat)
    for user, thing in [("a", "radios"), ("a", "clocks"), ("b", "boats")]:
        memory.add(user, [{"text": f"Most weekends I restore {thing}."}])
        extractor.later(user, chat)
        if thing != "clocks":
            groq.say(claims((1, "user", "restores", thing)))
        extractor.close()
    assert [[fact.value for fact in memory.facts(user)] for user in "ab"] == [["radios"], ["boats"]]
    assert len(groq.requests) == 2
