"""Errors that have a terminal's command in them, as the page words them."""

import sqlite3
from contextlib import closing
from io import BytesIO

from page_controls import button, said, say
from page_server import USER
from playwright.sync_api import expect
from pypdf import PdfWriter

from threadkeep.errors import StorageError
from threadkeep.storage.sqlite.database import SqliteDatabase


def damage(database, statement):
    with closing(sqlite3.connect(database)) as connection, connection:
        assert connection.execute(statement).rowcount


def test_a_damaged_checkpoint_is_got_around_in_a_new_chat(page, visit, sqlite_db):
    visit()
    say(page, "6*7")
    expect(said(page)).to_have_count(2)
    damage(sqlite_db, "UPDATE checkpoints SET checkpoint = x'c1'")
    say(page, "6*8")
    expect(page.get_by_role("alert")).to_contain_text("damaged checkpoint. Go on in a new chat")
    expect(page.get_by_role("alert")).not_to_contain_text("doctor")
    page.get_by_role("link", name="New chat").click()
    expect(said(page)).to_have_count(0)
    say(page, "6*9")
    expect(said(page).last).to_have_text("Result: 54")


def test_a_damaged_database_asks_for_a_backup_alone(page, visit, memory, sqlite_db):
    memory.add(USER, [{"text": "Hello.", "thread": "t"}])
    damage(sqlite_db, "UPDATE messages SET details = '{'")
    visit("thread?id=t")
    expect(page.get_by_role("alert")).to_contain_text("Restore a backup.")


def test_bytes_that_could_not_be_wiped_wait_for_the_next_forgetting(page, visit, memory, monkeypatch):
    def fail(database):
        raise StorageError("The disk is full.")

    memory.add(USER, [{"text": "Hello.", "thread": "t"}])
    monkeypatch.setattr(SqliteDatabase, "wipe", fail)
    visit("thread?id=t")
    button(page, "Forget this thread").click()
    page.get_by_role("dialog").get_by_role("button", name="Forget").click()
    expect(page.get_by_role("alert")).to_contain_text("stay until you next forget something: The disk is full.")


def test_a_scan_is_refused_with_no_programs_name(page, visit):
    (writer := PdfWriter()).add_blank_page(100, 100)
    writer.write(scan := BytesIO())
    visit("files")
    chosen = {"name": "scan.pdf", "mimeType": "application/pdf", "buffer": scan.getvalue()}
    page.locator("input[type=file]").set_input_files(chosen)
    expect(page.locator(".upload.failed")).to_contain_text("scanned. Save a copy with text recognition (OCR).")
