"""What the terminal and the page say of the files that they take in."""

import json
import subprocess
import sys

import httpx
import pytest
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, MessagesState, StateGraph
from page_server import USER, serving
from reportlab.pdfgen.canvas import Canvas

from threadkeep import Memory

CONVERSATIONS = [{"uuid": name, "chat_messages": [{"sender": "human", "text": "Hello"}]} for name in "ab"]


@pytest.fixture
def memory(monkeypatch):
    monkeypatch.setenv("THREADKEEP_EMBEDDER", "none")
    with Memory() as opened:
        yield opened


@pytest.fixture
def api(memory):
    with serving(memory, None) as address, httpx.Client(base_url=f"{address}api/", timeout=60) as client:
        yield client


@pytest.fixture
def half_scanned(tmp_path):
    canvas = Canvas(str(path := tmp_path / "scan.pdf"))
    for text in ("Cover", "", ""):
        canvas.drawString(50, 700, text)
        canvas.showPage()
    canvas.save()
    return path


def run(*arguments):
    command = [sys.executable, "-m", "threadkeep.apps.cli", *arguments, "--user", "ana"]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_learn_goes_on_past_bad_paths_and_says_what_it_replaced_and_missed(memory, tmp_path, half_scanned):
    for folder in "ab":
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "notes.txt").write_text(f"Notes of {folder}.")
    (tmp_path / "photo.png").write_bytes(b"\x89PNG")
    run("learn", "a")
    (tmp_path / "a/notes.txt").write_text("Newer notes.")
    done = run("learn", "missing.txt", "photo.png", "a", "b", half_scanned)
    assert done.stdout.splitlines() == [
        f"Learned {tmp_path / 'a/notes.txt'}: 1 passage, in place of its earlier version.",
        f"Learned {tmp_path / 'b/notes.txt'}: 1 passage.",
        "Learned scan.pdf: 1 passage.",
        "  No text on pages 2, 3. If that is a scan, run OCR on the file, such as ocrmypdf.",
    ]
    assert (done.returncode, "missing.txt" in done.stderr, "photo.png" in done.stderr) == (1, True, True)


def test_learn_says_which_files_of_a_folder_it_skipped(memory, tmp_path):
    (tmp_path / "a").mkdir()
    photos = [f"photo{number}.JPG" for number in range(5)]
    for name in ["notes.txt", "lease.doc", "README", "keys.json", "named.json", ".hidden.png", *photos]:
        (tmp_path / "a" / name).write_text("Text.")
    done = run("learn", "a", "a/named.json", "--json")
    assert done.stderr.splitlines() == [
        "Skipped, as we do not read their kind: a/lease.doc, 5 .jpg files.",
        "Skipped, as they are read only when named: a/README, a/keys.json.",
    ]
    assert (done.returncode, len(json.loads(done.stdout))) == (0, 2)


def test_a_folder_stays_in_step(memory, tmp_path):
    for name in ["a/same.md", "a/old.md", "a/wifi.md", "ab/other.md"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(f"This is about {name[2:-3]}.")
    run("learn", "a", "ab")
    memory.summarize("ana", document="old.md")
    (tmp_path / "a/old.md").rename(tmp_path / "a/new.md")
    (tmp_path / "a/wifi.md").unlink()
    (tmp_path / "ab/other.md").unlink()
    assert run("learn", "a").stdout.splitlines() == [
        f"Learned new.md: 1 passage, renamed from {tmp_path / 'a/old.md'}.",
        "Unchanged: 1 document.",
        f"Gone, but still remembered: {tmp_path / 'a/wifi.md'}",
    ]
    assert [hit.document for hit in memory.search("ana", '"old"')] == ["new.md", "new.md"]  # with its summary
    assert (len(memory.documents("ana")), run("learn", "a", "--prune").returncode) == (4, 0)
    assert (len(memory.documents("ana")), memory.search("ana", '"wifi"')) == (3, [])
    assert (run("learn", "ab", "--prune").returncode, len(memory.documents("ana"))) == (0, 2)


def test_import_says_what_it_left_out_and_how_to_get_it(memory, tmp_path):
    (tmp_path / "c.json").write_text(json.dumps(CONVERSATIONS))
    assert run("import", "c.json").stdout == "Imported c.json: 2 new messages in 2 conversations.\n"
    memory.forget("ana", thread="claude:a")
    again = run("import", "c.json")
    assert "Left out 1 conversation that you had forgotten." in again.stdout
    assert "--restore-forgotten" in again.stderr
    restored = json.loads(run("import", "c.json", "--restore-forgotten", "--json").stdout)
    assert restored == [{"file": "c.json", "new": 1, "conversations": 2}]


def test_what_was_imported_without_a_date_is_shown_as_undated(memory, tmp_path):
    (tmp_path / "list.json").write_text(json.dumps([{"role": "user", "content": "I live in Ghent."}]))
    run("import", "list.json")
    for command in ("profile", "facts", "threads"):
        shown = run(command).stdout
        assert "undated" in shown and "1970" not in shown


def test_a_file_that_is_named_twice_is_reported_with_what_it_added(memory, tmp_path):
    (tmp_path / "c.json").write_text(json.dumps(CONVERSATIONS))
    assert run("import", "c.json", "./c.json").stdout == "Imported c.json: 2 new messages in 2 conversations.\n"


def test_an_upload_says_what_it_replaced_and_missed(api, half_scanned):
    first, second = (api.post("documents?name=a.pdf", content=half_scanned.read_bytes()).json() for _ in range(2))
    assert (first, second) == ({"passages": 1, "pages_without_text": [2, 3]}, first | {"replaced": True})


@pytest.mark.parametrize("replaces", ["/nowhere/a.txt", "b.txt"])
def test_an_upload_replaces_only_a_stored_document_of_its_name(api, memory, replaces):
    api.post("documents?name=b.txt", content=b"Bees.")
    assert api.post("documents", params={"name": "a.txt", "replaces": replaces}, content=b"Ants.").status_code == 400
    assert (memory.documents(USER), memory.search(USER, "ants")) == (["b.txt"], [])


def test_an_uploaded_export_leaves_out_what_was_forgotten_unless_asked(api, memory):
    api.post("imports?name=c.json", json=CONVERSATIONS)
    memory.forget(USER, thread="claude:a")
    again = api.post("imports?name=c.json", json=CONVERSATIONS).json()
    assert again == {"new_messages": 0, "conversations": 1, "left_out": ["1 conversation that you had forgotten"]}
    assert api.post("imports?name=c.json&restore_forgotten=true", json=CONVERSATIONS).json()["new_messages"] == 1


def test_an_upload_writes_to_no_other_users_memory(api, memory, tmp_path):
    with SqliteSaver.from_conn_string("old.db") as saver:
        graph = StateGraph(MessagesState).add_node("idle", lambda state: {}).add_edge(START, "idle").compile(saver)
        for user in (USER, "stranger"):
            graph.invoke({"messages": "Hello"}, {"configurable": {"thread_id": user, "user_id": user}})
    answer = api.post("imports?name=old.db", content=(tmp_path / "old.db").read_bytes()).json()
    assert answer == {"new_messages": 1, "conversations": 1, "left_out": ["1 thread of another user"]}
    assert memory.history("stranger") == []
