import io
import json
import subprocess
import sys

import pexpect
import pytest
from talk import say, stored_bytes

from threadkeep import Memory, build_graph
from threadkeep.apps.cli import main

PROGRAM = [sys.executable, "-m", "threadkeep.apps.cli"]


@pytest.fixture
def run(monkeypatch, capsys):
    """The command line in this process, which spares each test the import of LangGraph."""

    def run(*arguments, typed="", code=0):
        monkeypatch.setattr(sys, "argv", ["threadkeep", *map(str, arguments)])
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(typed.encode())))
        with pytest.raises(SystemExit) as exit:
            main()
        printed = capsys.readouterr()
        assert exit.value.code == code, printed.err
        return json.loads(printed.out) if "--json" in arguments else printed

    monkeypatch.setenv("THREADKEEP_USER", "ana")
    return run


def test_help_does_not_import_langgraph():
    done = subprocess.run([sys.executable, "-X", "importtime", *PROGRAM[1:], "--help"], capture_output=True, text=True)
    assert "summarize" in done.stdout
    assert "typer" in done.stderr
    assert "langgraph" not in done.stderr


def test_ask_goes_on_with_the_last_thread_unless_told_otherwise(run, db):
    first = run("ask", "计算9+8", "--json", "--db", db)
    assert first == {"reply": "计算结果：17", "tool": "calculator", "result": "17", "thread": first["thread"]}
    assert run("ask", "这个结果乘3", "--db", db).out == "计算结果：51\n"
    assert run("ask", "-5+3", "--new", "--db", db).out == "Result: -2\n"
    assert [thread["messages"] for thread in run("threads", "--json", "--db", db)] == [2, 4]
    said = run("history", "--thread", first["thread"], "--json", "--db", db)
    assert [message["text"] for message in said] == ["计算9+8", "计算结果：17", "这个结果乘3", "计算结果：51"]


def test_piped_lines_give_only_replies_and_one_word_on_the_key(run):
    printed = run(typed="\ufeff2+2\r\n\r\nMy name is Ana.\n/new\n/memory\nsair\necho never\n")
    assert printed.out.splitlines()[:2] == ["Result: 4", "Noted. Your name is Ana."]
    assert "name\tAna" in printed.out
    assert "never" not in printed.out
    assert (printed.err.count("console.groq.com"), "[calculator]" in printed.err) == (1, True)


def test_a_returning_user_is_greeted_with_their_last_exchange(run):
    run("ask", "Was ist 6 mal 7?")
    greeting = run("--user", "ana").err
    assert all(part in greeting for part in ("Willkommen", "Was ist 6 mal 7?", "42"))


def test_a_failed_line_is_reported_and_the_next_goes_on(run, groq):
    groq.fail(401, "invalid_api_key")
    printed = run("chat", typed="Hello\n1+1\n", code=1)
    assert (printed.out, "GROQ_API_KEY" in printed.err) == ("Result: 2\n", True)


def test_a_thread_of_another_user_is_refused_but_one_with_no_user_is_open(run):
    graph = build_graph()
    say(graph, "1+1", thread="bobs", user="bob")
    say(graph, "2+2", thread="plain", user=None)
    assert "belongs to another user" in run("ask", "times 2", "--thread", "bobs", code=1).err
    assert run("ask", "times 2", "--thread", "plain").out == "Result: 8\n"
    assert "times 2" in run("history", "--thread", "plain").out


def test_stored_text_cannot_steer_the_terminal(run):
    Memory().add("ana", [{"text": "walrus \x1b]0;owned\x07 [bold]x[/bold]"}])
    printed = run("search", "walrus").out
    assert "\x1b" not in printed
    assert "[bold]x[/bold]" in printed


def test_search_facts_and_prefs_show_and_change_what_is_kept(run):
    run(typed="I live in Leeds.\nI moved to Porto.\nMy brother Rui lives in Braga.\n")
    assert run("search", '"Braga"', "--speaker", "user", "--json")[0]["text"] == "My brother Rui lives in Braga."
    assert [fact["value"] for fact in run("facts", "--about", "Rui", "--json")] == ["Rui", "Braga"]
    assert [fact["value"] for fact in run("facts", "--history", "--json") if fact["until"]] == ["Leeds"]
    for arguments in (
        ["summary_length", "kurz"],
        ["digest=false"],
        ["python", "3.10"],
        ["gone", "1"],
        ["gone", "--unset"],
    ):
        run("prefs", *arguments)
    held = run("prefs", "--json")
    assert held == held | {"summary_length": "short", "digest": False, "python": "3.10"}
    assert "gone" not in held


def test_forget_shows_what_will_go_and_asks_first(run, sqlite_db):
    run("ask", "I live in Zanzibarquux.", "--thread", "t", "--db", sqlite_db)
    assert "Name what to forget" in run("forget", "--yes", "--db", sqlite_db, code=1).err
    for answer in ("n\n", ""):
        assert "I live in Zanzibarquux." in run("forget", "--thread", "t", "--db", sqlite_db, typed=answer, code=1).err
    assert b"Zanzibarquux" in stored_bytes(sqlite_db)
    assert "Erased 2 messages and 1 fact." in run("forget", "--thread", "t", "--db", sqlite_db, typed="y\n").out
    assert b"Zanzibarquux" not in stored_bytes(sqlite_db)


def test_learn_takes_a_folder_and_standard_input_and_goes_on_past_a_broken_file(run, tmp_path):
    (folder := tmp_path / "notes").mkdir()
    (folder / "broken.pdf").write_bytes(b"%PDF-1.4 not really")
    (folder / "tides.md").write_text("# Costs\nTidal power stations are expensive to build.")
    printed = run("learn", folder, code=1)
    assert ("Learned tides.md" in printed.out, "broken.pdf" in printed.err) == (True, True)
    run("learn", "-", "--name", "bees", typed="Bees dance to show the way.")
    assert len(run("learn", "--json", typed="")) == 2
    assert "tides.md, Costs" in run("ask", "Are tidal power stations expensive?").out
    assert run("summarize", "bees", "--json")["text"] == "Bees dance to show the way."
    assert "extractive" in run("summarize", typed="Owls hunt at night. They fly silently.").out
    assert "no file or learned document" in run("summarize", "missing.pdf", code=1).err


def test_export_and_import_move_a_user(run, tmp_path):
    run("ask", "My name is Ana.")
    run("export", "ana.jsonl")
    assert run("import", "ana.jsonl", "--db", "new.db", "--json") == [{"file": "ana.jsonl", "new": 2}]
    assert run("history", "--db", "new.db", "--json") == run("history", "--json")
    assert "missing.json" in run("import", "missing.json", code=1).err


def test_doctor_finds_lost_vectors_and_a_bad_key_and_rebuilds(run, db, groq):
    with Memory(db) as memory:
        memory.add("ana", [{"text": "I live in Porto."}])
        with memory._archive.database.write() as session:
            session.run("DELETE FROM vectors")
            session.run("DELETE FROM statements")
    groq.fail(401, "invalid_api_key")
    assert [found["check"] for found in run("doctor", "--json", "--db", db, code=1) if not found["ok"]] == [
        "indexes",
        "model",
    ]
    run("doctor", "--rebuild", "--db", db)
    assert run("facts", "--json", "--db", db)[0]["value"] == "Porto"


def test_backup_copies_a_database_and_refuses_one_that_is_not_there(run):
    run("ask", "echo kept")
    run("backup", "copy.db")
    assert run("history", "--db", "copy.db", "--json") == run("history", "--json")
    assert "no database" in run("backup", "other.db", "--db", "typo.db", code=1).err


def test_in_a_terminal_a_reply_streams_ctrl_c_cancels_it_and_ctrl_d_leaves(groq, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("PROMPT_TOOLKIT_NO_CPR", "1")
    groq.say(["Firstword ", *["more "] * 600], pause=0.1)
    with pexpect.spawn(PROGRAM[0], [*PROGRAM[1:], "--user", "ana"], encoding="utf-8", timeout=60) as chat:
        chat.expect_exact("\x1b[?2004h")  # the prompt is ready
        chat.sendline("Tell me a story")
        chat.expect("Firstword")
        chat.sendintr()
        chat.expect("Cancelled")
        chat.expect_exact("\x1b[?2004h")
        chat.sendline("6*7")
        chat.expect("Result: 42")
        chat.expect_exact("\x1b[?2004h")
        chat.sendeof()
        chat.expect(pexpect.EOF)
    assert chat.exitstatus == 0
    assert [message.text for message in Memory().history("ana")] == ["Tell me a story", "6*7", "Result: 42"]
