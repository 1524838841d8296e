"""A server that stops, a reload, and changes that are made elsewhere."""

import json
import subprocess
import sys
import tempfile
import threading

from page_controls import box, button, said, say
from page_server import USER, serving
from playwright.sync_api import expect

from threadkeep.apps.web import files
from threadkeep.apps.web.scratch import scratch_folder

EXPORT = json.dumps([{"uuid": "a", "chat_messages": [{"sender": "human", "text": f"Note {n}"} for n in range(3)]}])


def choose(page, name, text):
    page.locator("input[type=file]").set_input_files({"name": name, "mimeType": "text/plain", "buffer": text.encode()})


def test_a_question_is_kept_once_when_the_server_stops_during_its_reply(groq, page, memory):
    groq.say("Never.", gate=groq.closing)
    with serving(memory) as address:
        page.goto(address)
        say(page, "Tell me a story.")
        groq.wait_for_requests(1)
    expect(page.get_by_role("alert")).to_contain_text("shut down")
    with serving(memory, port=int(address.rpartition(":")[2].strip("/"))):
        expect(said(page)).to_have_text(["Tell me a story."])
        expect(page.get_by_role("alert")).to_have_count(0)
        expect(box(page)).to_have_value("")


def test_an_edit_stays_in_its_editor_through_a_failure_and_another_reply(groq, page, visit):
    visit()
    say(page, "Tell me a story.")
    expect(said(page)).to_have_count(2)
    button(page, "Edit").click()
    editor = page.get_by_label("Edited question")
    editor.fill("Tell me a joke.")
    page.route("**/api/chat", lambda route: route.abort(), times=1)
    editor.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("not answering")
    expect(page.get_by_role("alert")).to_have_count(0)  # since it does answer
    say(page, "Another.")
    expect(said(page)).to_have_count(4)
    expect(editor).to_have_value("Tell me a joke.")
    editor.press("Enter")
    expect(said(page)).to_have_text(["Tell me a joke.", "Noted."])


def test_a_reload_during_an_import_still_gives_its_count(page, visit, monkeypatch):
    reloaded, real = threading.Event(), files.import_with_report
    monkeypatch.setattr(files, "import_with_report", lambda *a, **k: (real(*a, **k), reloaded.wait(60))[0])
    visit("files")
    choose(page, "c.json", EXPORT)
    expect(page.locator(".upload")).to_contain_text("3 messages so far")
    page.reload()
    reloaded.set()
    expect(page.locator(".upload")).to_contain_text("3 new messages imported")


def test_an_import_that_broke_off_says_how_far_it_came_and_is_retried(page, visit, memory):
    held = []
    page.route("**/api/imports?*", lambda route: held.append(route), times=1)
    visit("files")
    with page.expect_request("**/api/imports?*"):
        choose(page, "c.json", EXPORT)
    memory.add(USER, [{"text": "The first part.", "thread": "t"}])
    expect(page.locator(".upload")).to_contain_text("1 message so far")
    held[0].abort()
    expect(page.locator(".upload.failed")).to_contain_text("At least 1 message had been imported")
    button(page, "Retry").click()
    expect(page.locator(".upload")).to_contain_text("3 new messages imported")


def test_a_killed_servers_upload_is_removed_at_the_next_start(memory, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    dies = "import os; from threadkeep.apps.web.scratch import *\nfor folder in scratch_folder(): os._exit(0)"
    subprocess.run([sys.executable, "-c", dies], check=True)
    for in_use in scratch_folder():
        assert len(list(tmp_path.glob("threadkeep-scratch-*"))) == 2
        with serving(memory):
            assert [path.name for path in tmp_path.glob("threadkeep-scratch-*")] == [in_use.name]


def test_other_tabs_follow_a_thread_and_the_facts(page, visit, memory):
    memory.add(USER, [{"text": "I live in Bern.", "thread": "t"}])
    visit("thread?id=t")
    thread, facts = page.context.new_page(), page.context.new_page()
    thread.goto(page.url)
    facts.goto(page.url.replace("thread?id=t", "facts"))
    expect(said(thread)).to_have_count(1)
    expect(facts.locator(".fact")).to_contain_text("Bern")
    say(page, "I live in Ghent.")
    expect(said(thread)).to_have_count(3)
    expect(facts.locator(".fact")).to_contain_text("Ghent")


def test_an_open_document_shows_what_replaced_it(page, visit):
    visit("files")
    choose(page, "lease.txt", "The rent is 900.")
    page.get_by_role("link", name="lease.txt").click()
    expect(said(page)).to_have_text(["The rent is 900."])
    page.evaluate("import('/static/uploads.js').then((m) => m.keepFiles([new File(['Now 950.'], 'lease.txt')]))")
    button(page, "Replace").click()
    expect(said(page)).to_have_text(["Now 950."])
