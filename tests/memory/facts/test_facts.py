import pytest
from talk import say

from threadkeep import ThreadkeepError, build_graph


def tell(memory, *said, **fields):
    return memory.add("wp", [{"text": text, **fields} for text in said])


def held(memory, **options):
    return [(fact.relation, fact.value) for fact in memory.facts("wp", **options)]


def test_a_corrected_name_ends_the_old_one(memory):
    [first] = tell(memory, "My name is Dan.", at="2026-01-01")
    [second] = tell(memory, "Sorry, my name is Dana.", at="2026-02-01")
    old, new = memory.facts("wp", history=True)
    assert (old.value, old.until, old.sources) == ("Dan", new.since, (first,))
    assert (memory.facts("wp"), new.subject, new.sources) == ([new], "user", (second,))


def test_hating_what_was_loved_holds(memory):
    tell(memory, "I love olives.", "I hate olives.")
    assert held(memory) == [("dislikes", "olives")]


def test_a_second_job_or_hobby_retires_nothing_until_it_is_ended(memory):
    tell(memory, "I work at Acme.", "I also work at Globex.", "I like chess.", "I like rowing.")
    assert [value for _, value in held(memory)] == ["Acme", "Globex", "chess", "rowing"]
    tell(memory, "I no longer work at Acme.")
    assert [value for _, value in held(memory)] == ["Globex", "chess", "rowing"]


def test_replies_questions_hypotheticals_and_tool_input_make_no_facts(memory, groq):
    graph = build_graph(memory)
    groq.say("My name is Threadkeep and I live in Lima.")
    for line in [
        "Do I live in Oslo?",
        "If I lived in Rome I would cycle.",
        "echo My name is Bob",
        "summarise this: I live in Bonn.",
    ]:
        say(graph, line)
    tell(memory, "I love tea.", role="assistant")
    assert held(memory, history=True) == []


def test_a_paraphrase_adds_a_source_and_a_chinese_fact_stays_chinese(memory):
    ids = tell(memory, "I like hiking.", "I really love to hike.", "我住在成都")
    assert [(fact.value, fact.sources) for fact in memory.facts("wp")] == [
        ("hiking", tuple(ids[:2])),
        ("成都", (ids[2],)),
    ]


def test_an_older_message_that_comes_later_overrides_nothing(memory):
    tell(memory, "I live in Porto.", at="2026-01-01")
    tell(memory, "I live in Leeds.", at="2019-01-01")
    assert held(memory) == [("lives_in", "Porto")]
    assert held(memory, history=True) == [("lives_in", "Leeds"), ("lives_in", "Porto")]


def test_another_speakers_i_is_that_speaker(memory):
    tell(memory, "I live in Faro.", speaker="Ana")
    tell(memory, "I live in Oslo.", speaker="wp")
    assert [(fact.subject, fact.value) for fact in memory.facts("wp")] == [("Ana", "Faro"), ("user", "Oslo")]


def test_about_follows_one_entitys_links(memory):
    tell(memory, "My brother's name is Rui.", "I like tea.")
    tell(memory, "Rui works at Acme.")
    assert held(memory, about="rui") == [("brother", "Rui"), ("works_at", "Acme")]


def test_a_fact_can_be_corrected_and_the_correction_forgotten(memory):
    tell(memory, "I like jaz.", "I like rowing.")
    memory.correct("wp", memory.facts("wp")[0].id, "jazz")
    assert held(memory) == [("likes", "rowing"), ("likes", "jazz")]
    memory.forget("wp", facts=[memory.facts("wp")[1]])
    assert held(memory) == [("likes", "jaz"), ("likes", "rowing")]
    with pytest.raises(ThreadkeepError, match="No fact"):
        memory.correct("wp", "unknown", "x")


def test_preferences_are_set_by_saying_so_and_from_python(memory):
    assert memory.preferences("wp") == {"summary_length": "medium", "favorite_topics": [], "last_seen": None}
    say(build_graph(memory), "Ich bevorzuge kurze Zusammenfassungen")
    memory.set_preference("wp", "favorite_topics", ["Tides", "tides", "Bees"])
    tell(memory, "I'm interested in bees.")
    memory.set_preference("wp", "digest", {"weekly": True})
    found = memory.preferences("wp")
    assert found.pop("last_seen") >= memory.history("wp")[0].at
    assert found == {"summary_length": "short", "favorite_topics": ["Tides", "Bees"], "digest": {"weekly": True}}


def test_a_preference_can_be_replaced_and_unset_but_not_set_to_nonsense(memory):
    for key, value in [
        ("favorite_topics", "a1, b2"),
        ("favorite_topics", ["b2"]),
        ("units", "metric"),
        ("units", None),
    ]:
        memory.set_preference("wp", key, value)
    with pytest.raises(ThreadkeepError, match="short, medium or long"):
        memory.set_preference("wp", "summary_length", "huge")
    assert memory.preferences("wp") == {"summary_length": "medium", "favorite_topics": ["b2"], "last_seen": None}
    assert memory.history("wp") == []
