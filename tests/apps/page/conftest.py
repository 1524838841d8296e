import shutil

import pytest
from page_server import serving
from playwright.sync_api import expect, sync_playwright

from threadkeep import Memory

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def memory(sqlite_db):
    with Memory(sqlite_db, embeddings="none") as opened:
        yield opened


@pytest.fixture
def page(browser):
    """Any test fails on a script's error, or on anything that the content policy had to block."""
    faults = []
    with browser.new_context(locale="en-GB", permissions=["clipboard-read", "clipboard-write"]) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        yield page
    assert faults == []


@pytest.fixture
def visit(page, memory):
    with serving(memory) as address:
        yield lambda route="": page.goto(f"{address}#/{route}")
