import json

import pytest
from talk import say, texts

from threadkeep import Memory, build_graph
from threadkeep.formats import import_file

EVENING = "2025-06-11T03:30:00Z"  # 20:30 on June 10 in Los Angeles


@pytest.fixture
def imported(db, tmp_path, time_zone):
    time_zone("America/Los_Angeles")
    said = {"2025-06-10T03:30:00Z": "The boiler leaks.", EVENING: "I live in Porto.", "2025-06-11T20:00:00Z": "Tea."}
    chats = [
        {"uuid": at, "chat_messages": [{"sender": "human", "text": text, "created_at": at}]}
        for at, text in said.items()
    ]
    (tmp_path / "conversations.json").write_text(json.dumps(chats))
    with Memory(db, embeddings="none") as memory:
        import_file(memory, "wp", tmp_path / "conversations.json")
        yield memory


@pytest.mark.parametrize(
    "question",
    [
        "What did I say on June 10, 2025?",
        "What did I say on June 10?",
        "Was habe ich am 10. Juni gesagt?",
        "O que eu disse em 10 de junho?",
        "我6月10日说了什么？",
    ],
)
def test_an_imported_evening_belongs_to_its_local_day(imported, question):
    assert texts(imported.search("wp", question, 1)) == ["I live in Porto."]
    reply = say(build_graph(imported), question)
    assert "Porto" in reply and "2025-06-10" in reply and "boiler" not in reply and "Tea" not in reply, reply


def test_filters_facts_and_the_prompt_give_it_the_same_day(imported):
    [hit] = imported.search("wp", "Porto", since="2025-06-10", until="2025-06-10")
    assert hit.at.isoformat() == imported.facts("wp")[0].since.isoformat() == "2025-06-10T20:30:00-07:00"
    assert "2025-06-10" in imported.context("wp", "What did I say about Porto?").text


def test_east_of_greenwich_a_late_hour_is_the_next_day_and_a_given_zone_is_kept(sqlite_db, time_zone):
    time_zone("Asia/Tokyo")
    with Memory(sqlite_db, embeddings="none") as memory:
        memory.add("wp", [{"text": "tea", "at": at} for at in ("2025-06-10T20:00:00Z", "2025-06-10T20:00:00-07:00")])
        assert [hit.at.hour for hit in memory.search("wp", "tea", since="2025-06-11")] == [5]
        assert [hit.at.hour for hit in memory.search("wp", "tea", until="2025-06-10")] == [20]


def test_summer_time_is_that_of_the_message_and_yesterday_counts_from_the_local_day(sqlite_db, time_zone):
    time_zone("America/Los_Angeles")
    said = {"2025-01-11T07:30:00Z": "I swam.", "2025-06-11T07:30:00Z": "I swam.", EVENING: "I rowed yesterday."}
    with Memory(sqlite_db, embeddings="none") as memory:
        memory.add("wp", [{"text": text, "at": at, "thread": at} for at, text in said.items()])
        memory.add("wp", [{"text": "I rowed yesterday.", "at": "2025-06-10T03:30:00Z"}])
        assert sorted(f"{hit.at:%m-%d %H}" for hit in memory.search("wp", "swam")) == ["01-10 23", "06-11 00"]
        assert memory.search("wp", "Did I row on June 9, 2025?")[0].thread == EVENING
