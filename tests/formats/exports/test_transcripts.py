import json

import pytest
import zstandard

from threadkeep import Memory
from threadkeep.apps.mcp.tools import Tools
from threadkeep.errors import FormatError
from threadkeep.formats import import_file
from threadkeep.formats.files import import_with_report

AT = "2026-05-02T10:00:00Z"


@pytest.fixture
def memory(sqlite_db):
    with Memory(sqlite_db, embeddings="none") as opened:
        yield opened


def lines(*values):
    return "".join(json.dumps(value) + "\n" for value in values)


def texts(memory):
    return [message.text for message in memory.history("ana")]


def claude(number, role, content, parent=None, **more):
    place = {"uuid": f"u{number}", "parentUuid": f"u{parent or number - 1}", "sessionId": "s", "cwd": "C:\\code\\shop"}
    return {"type": role, "timestamp": f"2026-05-02T10:00:{number:02}Z", "message": {"content": content}} | place | more


def codex(kind, **payload):
    return {"timestamp": AT, "type": kind, "payload": payload}


def item(role, text):
    return codex("response_item", type="message", role=role, content=[{"type": "input_text", "text": text}])


SESSION = [
    {"type": "summary", "summary": "Other work", "leafUuid": "x"},
    claude(1, "user", "<system-reminder>SECRET</system-reminder>Why is <task-list> slow?"),
    claude(2, "assistant", [{"type": "thinking", "thinking": "SECRET"}, {"type": "tool_use", "input": "SECRET"}]),
    claude(3, "user", [{"type": "tool_result", "content": "SECRET"}]),
    claude(4, "user", "<bash-stdout>SECRET</bash-stdout>"),
    claude(5, "user", "SECRET", isCompactSummary=True),
    claude(6, "user", "SECRET", isSidechain=True),
    claude(7, "assistant", [{"type": "text", "text": "An index is missing."}], parent=5),
]
SAID = ["Why is <task-list> slow?", "An index is missing."]


def test_a_folder_of_transcripts_is_recalled_by_project_without_the_output_of_tools(memory, tmp_path):
    (folder := tmp_path / "projects/shop").mkdir(parents=True)
    (folder / "s.jsonl").write_text(lines(*SESSION))
    (folder / "begun.jsonl").write_text('{"type": "us')
    (folder / "other.jsonl").write_text(lines({"role": "user", "content": "SECRET"}))
    assert (import_file(memory, "ana", folder.parent), texts(memory)) == (2, SAID)
    found = [[hit.text for hit in Tools(memory, "ana", name).recall("index").hits] for name in ("shop", "blog")]
    assert (SAID[1] in found[0], found[1]) == (True, [])


def test_a_growing_transcript_adds_its_new_messages_and_follows_a_rewind(memory, tmp_path):
    path, asked = tmp_path / "s.jsonl", claude(8, "user", "Drop the table.")
    path.write_bytes(lines(*SESSION, asked).encode() + b'{"type": "\xc3')
    assert [import_file(memory, "ana", path) for _ in range(2)] == [3, 0]
    queued = claude(10, "attachment", None, attachment={"type": "queued_command", "prompt": "And test it."})
    path.write_text(lines(*SESSION, asked) + '{"cut\n' + lines(claude(9, "user", "Add it.", parent=7), queued))
    report = import_with_report(memory, "ana", path)
    assert (report.new_messages, report.omissions()) == (2, ["1 line that could not be read"])
    assert texts(memory) == [*SAID, "Add it.", "And test it."]


@pytest.mark.parametrize("events", ["plain", "items", "none"])
def test_codex_gives_each_message_once_under_its_repository(memory, tmp_path, events):
    (tmp_path / "shop/.git").mkdir(parents=True)
    log = [codex("session_meta", id="c", cwd=str(tmp_path / "shop/api"))]
    log += [item("developer", "SECRET"), item("user", "<user_shell_command>SECRET</user_shell_command>")]
    asked = f"## Active selection:\nSECRET\n## My request for Codex:\n{SAID[0]}"
    for role, side, text in [("user", "user", asked), ("assistant", "agent", SAID[1]), ("user", "user", "Undo me")]:
        log += [item(role, text), codex("response_item", type="function_call_output", output="SECRET")]
        done = {"type": f"{side.title()}Message", "content": [{"type": "text", "text": text}]}
        forms = {
            "plain": {"type": f"{side}_message", "message": text},
            "items": {"type": "item_completed", "item": done},
        }
        log += [codex("event_msg", **forms[events])] if events in forms else []
    log.append(codex("event_msg", type="thread_rolled_back", num_turns=1))
    (tmp_path / "a.jsonl").write_text(lines(*log))
    (tmp_path / "b.jsonl.zst").write_bytes(zstandard.compress(lines(*log).encode()))
    assert [import_file(memory, "ana", name) for name in ("b.jsonl.zst", "a.jsonl")] == [2, 0]
    assert [(m.text, m.metadata) for m in memory.history("ana")] == [(text, {"project": "shop"}) for text in SAID]


@pytest.mark.parametrize(
    "reply",
    [
        {"content": f'<details type="tool_calls" result="SECRET">\n</details>\n{SAID[1]}'},
        {"content": "", "output": [{"type": "message", "content": [{"type": "output_text", "text": SAID[1]}]}]},
    ],
)
def test_open_webui_gives_the_current_branch(memory, tmp_path, reply):
    answer = {"role": "assistant", "parentId": "q", "timestamp": 1777716000}
    nodes = {"q": {"role": "user", "content": SAID[0]}, "a": answer | reply, "b": answer | {"content": "Other."}}
    chat = {"id": "c", "chat": {"title": "Speed", "history": {"messages": nodes, "currentId": "a"}}}
    (tmp_path / "chats.json").write_text(json.dumps([chat]))
    assert [import_file(memory, "ana", "chats.json") for _ in range(2)] == [2, 0]
    assert (texts(memory), memory.threads("ana")[0].title) == (SAID, "Speed")


def test_a_plain_list_grows_and_one_with_the_same_opening_hides_nothing(memory, tmp_path):
    def imported(*said):
        roles = ["system", "user", "assistant", "user"]
        listed = [{"role": role, "content": text} for role, text in zip(roles, ["Be brief.", *said], strict=False)]
        (tmp_path / "a.json").write_text(json.dumps(listed))
        return import_file(memory, "ana", "a.json")

    assert [imported("Hi", "Hello"), imported("Hi", "Hello", "Hi"), imported("Hi", "Hello", "Bees?")] == [2, 1, 1]
    assert texts(memory) == ["Hi", "Hello", "Hi", "Bees?"]
    (tmp_path / "a.json").write_text(lines({"role": "narrator", "content": "Once"}))
    with pytest.raises(FormatError, match="line 1: the role 'narrator'"):
        import_file(memory, "ana", "a.json")
