"""A later reply loses the sentences that give a forgotten message away, and keeps the rest."""

import pytest
from talk import say, stored_bytes, texts

from threadkeep import build_graph
from threadkeep.formats import export_file, import_file
from threadkeep.storage import messages

CODE = "```python\ndef total(rows):\n    return sum(rows)\n```"


@pytest.fixture
def graph(memory, model):
    return build_graph(memory, model=model)


@pytest.mark.parametrize(
    ("secret", "question", "telling", "rest"),
    [
        (
            "I have cancer and start treatment on Monday.",
            "Can I run?",
            "With cancer, ask your doctor.",
            "Walks are fine.",
        ),
        ("I am gay and nobody at home knows.", "Which film?", "Try a gay classic.", "Popcorn helps."),
        ("I have lupus, which flares in summer.", "A hat?", "Lupus calls for shade.", "Straw is light."),
        ("I am allergic to sesame.", "Am I allergic to sesame?", "Yes, you are allergic to sesame.", "Labels help."),
        ("I am allergic to sesame.", "Am I allergic to sesame?", "Yes.", "Labels help."),
        ("I am interviewing at another company.", "Sum a list.", "Any company would like this.", CODE),
        (
            "Ich habe Krebs und beginne bald eine Therapie.",
            "Darf ich laufen?",
            "Bei Krebs fragt man den Arzt.",
            "Gehen ist gut.",
        ),
        ("Tenho lúpus e ninguém sabe.", "Que chapéu?", "O lúpus pede sombra.", "Palha é leve."),
        ("我得了癌症，下周开始治疗。", "可以跑步吗？", "癌症患者要先问医生。", "散步很好。"),
    ],
)
def test_a_witness_loses_only_what_gives_it_away(graph, memory, model, db, secret, question, telling, rest):
    model.will("I see.", f"{telling}\n\n{rest}")
    say(graph, secret)
    say(graph, question)
    named, reply = [memory.history("wp")[0].id], memory.history("wp")[-1]
    assert texts(memory.forget("wp", ids=named, dry_run=True).replies) == ["I see.", telling]
    memory.forget("wp", ids=named)
    assert [(m.id, m.text) for m in memory.history("wp")[1:]] == [(reply.id, rest)]
    assert telling.encode() not in stored_bytes(db)
    assert rest in texts(memory.search("wp", rest))


def test_an_old_export_does_not_bring_the_sentences_back(graph, memory, model, db):
    model.will("I see.", "Lupus calls for shade. Straw is light.")
    for text in ("I have lupus.", "A hat?"):
        say(graph, text)
    export_file(memory, "wp", "old.jsonl")
    memory.forget("wp", ids=[memory.history("wp")[0].id])
    import_file(memory, "wp", "old.jsonl")
    assert (texts(memory.history("wp")), b"upus" in stored_bytes(db)) == (["A hat?", "Straw is light."], False)


def test_a_reply_that_had_it_from_a_shortened_one_follows_a_second_forgetting(graph, memory, model, db):
    secrets = memory.add("wp", [("user", "I have lupus."), ("user", "I breed axolotls.")], thread="t0")
    model.will("Lupus calls for shade. Axolotls like it too. Straw is light.", "Axolotls, as I said.")
    say(graph, "Is shade good for lupus and for what I breed?", "t1")
    memory.forget("wp", ids=secrets[:1])
    say(graph, "Say that again", "t1")
    memory.forget("wp", ids=secrets[1:])
    assert b"xolotl" not in stored_bytes(db)


def topics(memory):
    return memory.preferences("wp")["favorite_topics"]


def test_a_topic_that_was_said_goes_with_its_thread_although_another_was_added(memory, db):
    memory.add("wp", [{"text": "I'm interested in divorce law."}], thread="t1")
    memory.set_preference("wp", "favorite_topics", [*topics(memory), "tides"])
    assert topics(memory) == ["divorce law", "tides"]
    memory.forget("wp", thread="t1")
    assert (topics(memory), b"divorce" in stored_bytes(db)) == (["tides"], False)


def test_forgetting_a_topic_revives_none_that_was_removed(memory):
    for listed in (["bees"], ["tides"]):
        memory.set_preference("wp", "favorite_topics", listed)
    assert memory.forget("wp", facts=memory.facts("wp")).restored == ()
    assert topics(memory) == []


def test_forgetting_a_value_that_was_corrected_does_not_revive_the_one_before(memory, db):
    memory.add("wp", [{"text": "I like jaz."}])
    for value in ("zanzibarquux", "jazz"):
        memory.correct("wp", memory.facts("wp")[0].id, value)
    assert memory.forget("wp", facts=[memory.facts("wp", history=True)[1]]).restored == ()
    assert ([fact.value for fact in memory.facts("wp")], b"zanzibarquux" in stored_bytes(db)) == (["jazz"], False)


def test_forgetting_reads_only_what_it_concerns(memory, monkeypatch):
    filler = [(role, f"Line {number} about the weather.") for number in range(300) for role in ("user", "assistant")]
    memory.add("wp", filler, thread="long")
    [secret] = memory.add("wp", [{"text": "The safe word is zanzibar."}], thread="long")
    read, from_row = [], messages.from_row
    monkeypatch.setattr(messages, "from_row", lambda row: read.append(row) or from_row(row))
    assert len(memory.forget("wp", ids=[secret]).messages) == 1
    assert len(read) < 20


def test_what_is_older_than_a_date_is_forgotten(memory):
    dated = [{"text": f"Note of {year}.", "at": f"{year}-06-01"} for year in (2024, 2025, 2026)]
    memory.add("wp", dated)
    memory.add("bob", dated)
    assert len(memory.forget("wp", before="2026-01-01").messages) == 2
    assert texts(memory.history("wp")) == ["Note of 2026."]
    assert [(user.id, user.messages, user.last_at.year) for user in memory.users()] == [
        ("bob", 3, 2026),
        ("wp", 1, 2026),
    ]
