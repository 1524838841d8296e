"""The shapes are those of the AI SDK's `ModelMessage` and `UIMessage`."""

import pytest

from threadkeep import Memory
from threadkeep.errors import InputError

CALL = {"toolCallId": "c1", "toolName": "weather"}
ASKED = ("tool", 'weather({"city": "Oslo"})')


@pytest.fixture
def memory(sqlite_db):
    with Memory(sqlite_db, embeddings="none") as opened:
        yield opened


def stored(memory, *messages):
    memory.add("wp", messages, thread="t")
    return [(message.role, message.text) for message in memory.history("wp", "t")]


def text(words):
    return {"type": "text", "text": words}


@pytest.mark.parametrize(
    ("result", "shown", "failed"),
    [
        ({"output": {"type": "text", "value": "Rain"}}, "Rain", False),
        ({"output": {"type": "text", "value": ""}}, "", False),
        ({"output": {"type": "json", "value": {"mm": 4}}}, '{"mm": 4}', False),
        ({"output": {"type": "error-text", "value": "Down"}}, "Down", True),
        ({"output": {"type": "error-json", "value": {"code": 5}}}, '{"code": 5}', True),
        ({"output": {"type": "execution-denied", "reason": "Too dear."}}, "The call was not approved. Too dear.", True),
        (
            {"output": {"type": "content", "value": [text("Map"), {"type": "media", "mediaType": "image/png"}]}},
            "Map\n[picture]",
            False,
        ),
        ({"result": {"mm": 4}, "isError": True}, '{"mm": 4}', True),  # version 4
    ],
)
def test_a_models_call_and_each_kind_of_result(memory, result, shown, failed):
    assert stored(
        memory,
        {"role": "user", "content": [text("Weather?")]},
        {"role": "assistant", "content": [{"type": "tool-call", **CALL, "input": {"city": "Oslo"}}]},
        {"role": "tool", "content": [{"type": "tool-result", **CALL, **result}]},
        {"role": "assistant", "content": [{"type": "reasoning", "text": "Hm."}, text("Take a coat.")]},
    ) == [("user", "Weather?"), ASKED, ("tool", shown), ("assistant", "Take a coat.")]
    details = memory.history("wp", "t")[2].details
    assert (details["call_id"], details["tool"], details.get("failed", False)) == ("c1", "weather", failed)


def test_one_message_with_two_results_becomes_two(memory):
    results = [
        {"type": "tool-result", **CALL, "toolCallId": key, "output": {"type": "text", "value": key}} for key in "ab"
    ]
    assert stored(memory, {"role": "tool", "content": results}) == [("tool", "a"), ("tool", "b")]


@pytest.mark.parametrize(
    ("part", "results"),
    [
        ({"type": "tool-weather", "state": "output-available", "output": "Rain"}, ["Rain"]),
        ({"type": "dynamic-tool", "toolName": "weather", "state": "output-error", "errorText": "Down"}, ["Down"]),
        ({"type": "tool-weather", "state": "output-denied"}, ["The call was not approved."]),
        ({"type": "tool-weather", "state": "approval-requested", "approval": {"id": "a"}}, []),
        ({"type": "tool-invocation", "toolInvocation": {**CALL, "args": {"city": "Oslo"}, "result": "Rain"}}, ["Rain"]),
    ],
)
def test_a_ui_message_becomes_its_steps_and_is_stored_once(memory, part, results):
    step, call = {"type": "step-start"}, {"toolCallId": "c1", "input": {"city": "Oslo"}, **part}
    unsaid = [{"type": "source-url", "sourceId": "s", "url": "https://example.org"}, {"type": "data-x", "data": 1}]
    message = {
        "id": "m",
        "role": "assistant",
        "metadata": {"a": 1},
        "parts": [step, call, step, text("Done."), *unsaid],
    }
    expected = [ASKED, *(("tool", result) for result in results), ("assistant", "Done.")]
    assert stored(memory, message) == stored(memory, message) == expected
    assert [(each.id, each.metadata) for each in memory.history("wp", "t")[:2]] == [("m", {"a": 1}), ("m:2", {"a": 1})]


def test_files_are_named_and_a_users_words_state_facts(memory):
    files = [
        {"type": "file", "mediaType": "image/png", "url": "data:image/png;base64,AAAA"},
        {"type": "file", "mediaType": "application/pdf", "filename": "lease.pdf", "url": "data:,"},
    ]
    message = {"id": "m", "role": "user", "parts": [text("I live in Porto."), *files]}
    assert stored(memory, message) == [("user", "I live in Porto.\n[file: lease.pdf]\n[picture]")]
    assert [fact.value for fact in memory.facts("wp")] == ["Porto"]


@pytest.mark.parametrize(
    "unsaid",
    [
        {"role": "assistant", "parts": []},
        {"role": "assistant", "content": [{"type": "reasoning", "text": "Hm."}]},
        {"role": "tool", "content": [{"type": "tool-approval-response", "approvalId": "a", "approved": True}]},
    ],
)
def test_a_message_in_which_nothing_was_said_does_not_stop_its_batch(memory, unsaid):
    assert stored(memory, unsaid, {"role": "user", "content": "Hello."}) == [("user", "Hello.")]


def test_parts_of_another_kind_beside_a_content_are_ignored(memory):
    assert stored(memory, {"role": "user", "content": "Hello.", "parts": ["Hello."]}) == [("user", "Hello.")]


@pytest.mark.parametrize(
    ("parts", "named"),
    [([{"type": "tool-weather"}], "toolCallId"), ([{"type": "text"}], "text"), (["Hello."], "type")],
)
def test_a_broken_part_is_named_and_nothing_is_stored(memory, parts, named):
    with pytest.raises(InputError, match=f"Message 2.*{named}"):
        stored(memory, {"text": "Hello."}, {"role": "assistant", "parts": parts})
    assert memory.threads("wp") == []
