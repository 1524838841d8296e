from datetime import UTC, datetime, timedelta, timezone

import pytest
from talk import texts

from threadkeep import Memory, ThreadkeepError


def test_a_message_comes_back_as_it_was_written(memory):
    text, at = " Grüße, 汤圆 ²\r\n\0 ", datetime(2026, 3, 1, 10, 0, 0, 5, timezone(timedelta(hours=8)))
    assert memory.add("wp", [{"text": text, "speaker": "Ana", "thread": "t2", "at": at, "id": "m1"}]) == ["m1"]
    [found] = memory.history("wp")
    assert (found.id, found.text, found.role, found.speaker, found.thread) == ("m1", text, "user", "Ana", "t2")
    assert found.at.isoformat() == at.isoformat()


def test_an_id_is_unique_within_a_user_only(memory):
    memory.add("a", [{"text": "first", "id": "m1"}, {"text": "second", "id": "m1"}])
    memory.add("a", [{"text": "third", "id": "m1"}])
    memory.add("b", [{"text": "other", "id": "m1"}])
    assert (texts(memory.history("a")), texts(memory.history("b"))) == (["first"], ["other"])


def test_history_goes_by_date_and_threads_by_their_last_message(memory):
    memory.add(
        "wp", [{"text": "late", "thread": "a", "at": "2026-05-01"}, {"text": "mid", "thread": "b", "at": "2026-03-01"}]
    )
    memory.add("wp", [{"text": "early", "thread": "a", "at": datetime(2026, 1, 1, tzinfo=UTC)}])
    assert texts(memory.history("wp")) == ["early", "mid", "late"]
    assert texts(memory.history("wp", thread="a", last=1)) == ["late"]
    assert [(t.id, t.title, t.messages) for t in memory.threads("wp")] == [("a", "early", 2), ("b", "mid", 1)]


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ({"body": "x"}, 'Message 2 must be a dict with "text"'),
        ({"text": ""}, "Message 2's text is empty"),
        ({"text": 5}, "must be text"),
        ({"text": "x", "at": "03/01/2026"}, "Message 2's at must be a date"),
        ({"text": "x", "role": "robot"}, "role must be"),
        ({"text": "x", "id": "i" * 600}, "the limit is 512"),
        ({"text": "x" * 2_000_001}, "the limit is 2,000,000"),
    ],
)
def test_one_bad_message_is_named_and_none_is_stored(sqlite_db, bad, cause):
    with Memory(sqlite_db) as memory:
        with pytest.raises(ThreadkeepError, match=cause):
            memory.add("wp", [{"text": "fine"}, bad])
        assert memory.history("wp") == []


def test_user_ids_match_exactly(memory):
    users = ["john_doe", "john-doe", "John_Doe", "foo", "foobar", "%", "_", "foo ", "' OR 1=1 --"]
    for user in users:
        memory.add(user, [{"text": f"My secret is <{user}>. I live in Porto.", "thread": "t"}])
    for user in users:
        own = [f"My secret is <{user}>. I live in Porto."]
        assert texts(memory.search(user, "secret")) == texts(memory.history(user, "t")) == own
        assert [fact.sources for fact in memory.facts(user) if fact.value == "Porto"] == [(memory.history(user)[0].id,)]
