import json

from page_controls import button
from page_server import USER
from playwright.sync_api import expect

from threadkeep.formats import read_document


def choose(page, files):
    chosen = [{"name": name, "mimeType": "text/plain", "buffer": text.encode()} for name, text in files.items()]
    page.locator("input[type=file]").set_input_files(chosen)


def outcomes(page):
    return page.locator(".upload span")


def test_a_second_document_of_the_same_name_brings_a_question(page, visit, memory):
    visit("files")
    choose(page, {"notes.md": "First."})
    for answer in ("Skip", "Keep both", "Replace"):
        choose(page, {"notes.md": f"Apples, {answer}."})
        button(page, answer).click()
    kept = ["1 passage kept.", "Skipped.", "1 passage kept.", "1 passage kept, in place of the earlier version."]
    expect(outcomes(page)).to_have_text(kept)
    found = {hit.document: hit.text for hit in memory.search(USER, "apples")}
    assert found == {"notes.md": "Apples, Replace.", "notes (2).md": "Apples, Keep both."}


def learn(memory, path, text):
    path.parent.mkdir()
    path.write_text(text)
    memory.learn(USER, document := read_document(path))
    return document.source


def test_an_upload_can_replace_a_document_that_the_terminal_learned(page, visit, memory, tmp_path):
    visit("files")
    source = learn(memory, tmp_path / "home/notes.md", "Old apples.")
    choose(page, {"notes.md": "New apples."})
    expect(page.get_by_role("dialog")).to_contain_text(source)
    button(page, "Replace").click()
    expect(outcomes(page)).to_have_text("1 passage kept, in place of the earlier version.")
    assert [hit.text for hit in memory.search(USER, "apples")] == ["New apples."]


def test_documents_of_one_name_are_told_apart_and_one_is_chosen_to_replace(page, visit, memory, tmp_path):
    sources = [learn(memory, tmp_path / place / "notes.md", f"Apples at {place}.") for place in ("home", "work")]
    visit("files")
    expect(page.locator(".card .row a")).to_have_text(sources)
    choose(page, {"notes.md": "New apples."})
    page.get_by_label("Document to replace").select_option(sources[1])
    button(page, "Replace").click()
    expect(outcomes(page)).to_contain_text("in place of")
    assert {hit.text for hit in memory.search(USER, "apples")} == {"Apples at home.", "New apples."}
    visit("search")
    expect(page.locator("optgroup[label=Documents] option")).to_have_text(sources)


def test_waiting_files_are_shown_and_outlive_a_reload(page, visit, memory):
    visit("files")
    page.route("**/api/documents?*", lambda route: None, times=1)  # never answered
    with page.expect_request("**/api/documents?*"):
        choose(page, {f"{name}.txt": f"Text of {name}." for name in "abc"})
    expect(outcomes(page)).to_have_text(["Reading…", "Waiting…", "Waiting…"])
    page.evaluate("import('/static/waiting-files.js').then(({ held }) => held(0))")  # after the writes before it
    page.reload()
    expect(outcomes(page)).to_have_text(["1 passage kept."] * 3)
    assert memory.documents(USER) == ["a.txt", "b.txt", "c.txt"]


def test_an_imports_result_stays_and_its_attachment_is_labelled(page, visit, memory):
    attached = {"file_name": "lease.txt", "extracted_content": "Two months of rent."}
    export = json.dumps(
        [{"uuid": "a", "chat_messages": [{"sender": "human", "text": "Hi", "attachments": [attached]}]}]
    )
    page.clock.install()
    visit("files")
    choose(page, {"c.json": export})
    expect(outcomes(page)).to_have_text("2 new messages imported from 1 conversation.")
    page.clock.fast_forward(60_000)
    memory.forget(USER, thread="claude:a")
    choose(page, {"c.json": export})
    button(page, "Import the forgotten too").click()
    expect(outcomes(page)).to_have_text(["2 new messages imported from 1 conversation."] * 2)
    visit("thread?id=claude:a")
    expect(page.locator(".message header")).to_have_text("Attachment: lease.txt")
    expect(page.locator(".message time")).to_have_text(["undated"] * 2)


def test_each_error_names_its_file_and_no_command(page, visit):
    visit("files")
    choose(page, {"list.json": "[1]", "photo.png": "x", "old.db": "x"})
    expect(page.locator(".upload.failed strong")).to_have_text(["list.json", "photo.png", "old.db"])
    expect(outcomes(page).last).to_contain_text("Cannot import old.db")
    expect(page.get_by_label("Uploads")).not_to_contain_text("`threadkeep")


def test_a_double_click_saves_one_file(page, visit, memory):
    memory.add(USER, [{"text": "Hello."}])
    asked = []
    page.on("request", lambda request: "/api/export" in request.url and asked.append(request))
    visit("files")
    with page.expect_download():
        button(page, "Download everything").dblclick(delay=100)
    assert len(asked) == 1
