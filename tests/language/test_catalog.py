from string import Formatter

import pytest

from threadkeep.language.catalog import languages, say
from threadkeep.language.phrases import phrases

TABLES = [
    ("replies",),
    ("calculator", "reasons"),
    ("facts", "about_user"),
    ("facts", "about_other"),
    ("facts", "labels"),
]


def placeholders(language: str, path: tuple[str, ...]) -> dict[str, set[str]]:
    table = languages()[language]
    for key in path:
        table = table[key]
    return {key: {name for _, name, _, _ in Formatter().parse(text) if name} for key, text in table.items()}


@pytest.mark.parametrize("path", TABLES, ids=".".join)
@pytest.mark.parametrize("language", languages())
def test_every_language_has_the_same_phrases_with_the_same_placeholders(language, path):
    assert placeholders(language, path) == placeholders("en", path)


@pytest.mark.parametrize("language", languages())
def test_every_pattern_compiles_and_none_matches_a_stray_character(language):
    for section in ("dates", "requests", "questions", "wishes", "scope", "statements"):
        for name in languages()[language][section].keys() - {"x", "who"}:
            assert phrases(language, section, name).whole("\0") is None, name


def test_the_chinese_tool_replies_keep_their_form():
    assert say("zh", "calculated", result=17) == "计算结果：17"
    assert say("zh", "echoed", text="{hi}") == "Echo Tool 收到：{hi}"
