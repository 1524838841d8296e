import pytest

from threadkeep.language.catalog import languages
from threadkeep.language.facts.relations import (
    KNOWN_RELATIONS,
    describe,
    is_single,
    opposite,
    spell_length,
    summary_length,
    value_key,
)
from threadkeep.records import USER


def test_only_some_relations_have_one_value():
    assert all(map(is_single, ["name", "lives_in", "favorite_color", "pref:units", "mother"]))
    assert not any(map(is_single, ["works_at", "likes", "favorite_topic", "brother", "cat"]))


def test_liking_and_disliking_exclude_each_other():
    assert [opposite(relation) for relation in ("likes", "dislikes", "name")] == ["dislikes", "likes", None]


@pytest.mark.parametrize(
    "values", ["hiking|to hike|going hiking|Hikes", "São Paulo|sao paulo", "die Katzen|Katze", "杭州市|杭州"]
)
def test_paraphrases_share_a_key(values):
    assert len({value_key(value) for value in values.split("|")}) == 1


def test_different_values_keep_different_keys():
    assert len({value_key(value) for value in ["C", "C++", "C#", "Go", "A"]}) == 5
    assert value_key("Daniel", "name") != value_key("Daniele", "name")


def test_a_fact_is_told_in_the_users_language():
    assert describe(USER, "name", "xy", "zh") == "你叫xy。"
    assert describe(USER, "sister", "Eva", "de") == "Deine Schwester heißt Eva."
    assert describe("Omar", "lives_in", "Faro", "en") == "Omar lives in Faro."


@pytest.mark.parametrize("language", languages())
def test_every_relation_can_be_told(language):
    for relation in [*KNOWN_RELATIONS, "pref:units", "favorite_tree", "speaks", "named"]:
        assert "{v}" in describe(USER, relation, "{v}", language)
        assert "Omar" in describe("Omar", relation, "v", language)


def test_a_length_is_read_and_spelled_in_any_language():
    assert [summary_length(word) for word in ("Kurz", "medio", "长", "huge")] == ["short", "medium", "long", None]
    assert [spell_length("long", like) for like in ("kurz", "médio", "?")] == ["lang", "longo", "long"]
    assert spell_length("medium", like="medio") == "medio"
