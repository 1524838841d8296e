import json
from datetime import datetime

import pytest

from threadkeep.errors import FormatError
from threadkeep.formats.exports.agent_memory import write_agent_memory
from threadkeep.formats.exports.importing import read_export
from threadkeep.records import Message
from threadkeep.transfer import LastSeen, Preference


def line(text, minute=None, role="user", **more):
    dated = {} if minute is None else {"timestamp": f"2025-07-01T08:{minute:02}:00.250000"}
    return {"role": role, "message": text, **dated, **more}


def memory(*history, **preferences):
    usual = {"summary_length": "médio", "favorite_topics": ["Vulcões"], "last_seen": "2025-07-01T09:00:00"}
    return {"user_preferences": usual | preferences, "conversation_history": list(history)}


@pytest.fixture
def read(tmp_path):
    def read(content, kind=object):
        (tmp_path / "in").write_text(json.dumps(content))
        return [entry for entry in read_export(tmp_path / "in").entries() if isinstance(entry, kind)]

    return read


def test_messages_and_preferences_come_in_local_time(read):
    question, reply, *rest = read(memory(line("Olá", 1), line("Oi", 2, "agent")))
    seen = datetime(2025, 7, 1, 9).astimezone()
    assert (question.role, reply.role, reply.thread, reply.details) == ("user", "assistant", "agent-memory", {})
    assert question.at == datetime(2025, 7, 1, 8, 1, 0, 250000).astimezone()
    assert rest == [
        Preference("summary_length", "médio", seen),
        Preference("favorite_topics", ["Vulcões"], seen),
        LastSeen(seen),
    ]


@pytest.mark.parametrize(
    "content",
    [
        memory(),
        memory(line("sim"), line("sim"), line("Certo", 3, "agent"), last_seen=None, theme={"dark": True}),
        memory(line("a", role="Human", mood=None), line("b", role="assistant", timestamp="2025-07-01 08:00Z")),
        memory(line("\0", timestamp=None), line(None, timestamp=1_700_000_000), line(42)) | {"version": [2]},
    ],
)
def test_import_then_export_gives_equal_json(read, tmp_path, content):
    preferences = {each.key: each.value for each in read(content, Preference)}
    last_seen = next((each.at for each in read(content, LastSeen)), None)
    write_agent_memory(tmp_path / "out", preferences, last_seen, read(content, Message))
    assert json.loads((tmp_path / "out").read_text(encoding="ascii")) == content


def test_a_window_that_has_slid_on_brings_only_its_new_messages(read):
    history = [line("again", minute) for minute in range(12)]
    earlier, later = (read(memory(*window), Message) for window in (history[:10], history[2:]))
    assert [each.at.minute for each in later if each.id not in {old.id for old in earlier}] == [10, 11]


@pytest.mark.parametrize("minutes", [[None] * 3, [None, 5, None, None, 6, None]])
def test_undated_repeats_stay_apart_and_in_order(read, minutes):
    messages = read(memory(*(line("sim", minute) for minute in minutes)), Message)
    assert len({each.id for each in messages}) == len(minutes)
    assert [each.at for each in messages] == sorted({each.at for each in messages})
    assert [each.details.get("undated", False) for each in messages] == [minute is None for minute in minutes]


def test_the_file_has_its_usual_keys_and_the_last_ten_messages(read, tmp_path):
    history = [line(str(minute), minute) for minute in range(12)]
    write_agent_memory(tmp_path / "out", {}, None, read(memory(*history), Message))
    expected = memory(*history[2:], summary_length="medium", favorite_topics=[], last_seen=None)
    assert json.loads((tmp_path / "out").read_text()) == expected


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (memory(line("a"), {"role": "user"}), "message 2 of conversation_history, in message: field required"),
        (memory(last_seen="yesterday"), "user_preferences.last_seen: 'yesterday' is not a time"),
        (memory(last_seen="0001-01-01T00:00:00"), "out of range"),
        (memory(deep=json.loads("[" * 99 + "]" * 99)), "deep: it is nested"),
        ({"conversation_history": "none"}, "conversation_history: input should be a valid list"),
    ],
)
def test_a_broken_file_names_the_place_and_the_cause(read, content, cause):
    with pytest.raises(FormatError, match=cause):
        read(content)
