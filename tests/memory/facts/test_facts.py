import pytest
from talk import say, stored_bytes

from threadkeep import Memory, ThreadkeepError, build_graph
from threadkeep.formats import export_file, import_file
from threadkeep.memory.given_messages import checked_messages
from threadkeep.storage import statements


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


def test_a_guess_ends_no_fact_and_goes_into_the_prompt_with_it(memory):
    *_, guess = tell(memory, "I live in Hull.", "We moved to Upper Slaughter.")
    context = memory.context("wp", "Hello")
    assert held(memory, history=True) == [("lives_in", "Hull")]
    assert ("Upper Slaughter" in context.text, [source.id for source in context.sources]) == (True, [guess])


def test_a_prompt_with_an_ended_fact_has_what_ended_it(memory):
    tell(memory, "I work at Initech.", "I resigned from Initech.", "I like jaz.")
    memory.correct("wp", memory.facts("wp")[0].id, "opera")
    text = memory.context("wp", "Do I like jaz, and do I work?").text
    assert ["I like jaz" in text, "opera" in text, "resigned" in text] == [True] * 3


def test_a_game_covers_the_rest_of_its_thread_until_it_is_over(memory):
    tell(memory, "Let's role-play.", "My name is Grog.", thread="game")
    tell(memory, "I like tea.", thread="other")
    tell(memory, "Game over.", "I live in Hull.", thread="game")
    assert held(memory, history=True) == [("likes", "tea"), ("lives_in", "Hull")]


def test_two_people_of_one_name_keep_their_own_facts(memory):
    tell(memory, "My aunt Eva lives in Graz.", "My boss Eva lives in Linz.", "Eva lives in Wels.")
    assert [value for relation, value in held(memory) if relation == "lives_in"] == ["Graz", "Linz"]
    assert '"Eva" (aunt), lives in: "Graz"' in memory.context("wp", "Hello").text


@pytest.mark.parametrize("by_message", [True, False])
def test_someone_whose_name_is_corrected_keeps_their_facts(memory, by_message):
    tell(memory, "My cousin Jon lives in Graz.")
    if by_message:
        tell(memory, "My cousin is called John, not Jon.")
    else:
        memory.correct("wp", memory.facts("wp")[0].id, "John")
    assert {(fact.subject, fact.value) for fact in memory.facts("wp")} == {("user", "John"), ("John", "Graz")}


@pytest.mark.parametrize("value", ["Crème", "creme"])
def test_a_correction_of_an_accent_or_a_capital_takes_effect(memory, value):
    tell(memory, "I like Creme.")
    memory.correct("wp", memory.facts("wp")[0].id, value)
    assert held(memory) == [("likes", value)]


def test_a_fact_keeps_its_id_and_its_correction_when_its_sources_change(memory, db):
    first, _ = tell(memory, "I like quidditch.", "I love quidditch.")
    [fact] = memory.facts("wp")
    tell(memory, "I enjoy quidditch.", at="2019-01-01")
    memory.correct("wp", fact.id, "polo")
    memory.forget("wp", ids=[first])
    assert (memory.facts("wp", history=True)[0].id, held(memory)) == (fact.id, [("likes", "polo")])
    memory.forget("wp", facts=[fact.id])
    assert (b"quidditch" in stored_bytes(db), held(memory)) == (False, [("likes", "polo")])


def test_a_correction_outlives_its_first_source_in_an_export_too(memory, tmp_path):
    first, _ = tell(memory, "I like jaz.", "I love jaz.")
    memory.correct("wp", memory.facts("wp")[0].id, "jazz")
    memory.forget("wp", ids=[first])
    export_file(memory, "wp", tmp_path / "all.jsonl")
    import_file(memory, "other", tmp_path / "all.jsonl")
    assert [fact.value for fact in memory.facts("other")] == ["jazz"]


def test_an_id_tells_nothing_of_the_value(memory):
    for user, town in [("a", "Hull"), ("b", "York")]:
        memory.add(user, [{"id": "m1", "text": f"I live in {town}."}])
    assert memory.facts("a")[0].id == memory.facts("b")[0].id


def test_another_process_reads_only_the_new_statements_and_sees_deletions(memory, db, monkeypatch):
    first, _ = tell(memory, "I like tea.", "I live in Hull.")
    with Memory(db) as other:
        assert len(held(other)) == len(held(memory)) == 2
        with monkeypatch.context() as patch:
            patch.delattr(statements, "in_order")
            tell(memory, "I live in York.")
            tell(memory, "I live in Bath.", at="2019-01-01")
            assert held(other) == [("likes", "tea"), ("lives_in", "York")]
        memory.forget("wp", ids=[first])
        tell(memory, "I like jazz.")
        assert held(other) == [("lives_in", "York"), ("likes", "jazz")]


def test_a_write_that_is_rolled_back_leaves_no_fact(memory):
    tell(memory, "I like tea.")
    with pytest.raises(ZeroDivisionError), memory._archive.database.write():
        memory._archive.add("wp", checked_messages([{"text": "I like gin."}]))
        assert len(held(memory)) == 2
        raise ZeroDivisionError
    tell(memory, "I like jazz.")
    assert held(memory) == [("likes", "tea"), ("likes", "jazz")]
