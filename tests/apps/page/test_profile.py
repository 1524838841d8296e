import json

from page_controls import button, say
from page_server import USER
from playwright.sync_api import expect


def test_an_entry_is_added_changed_ended_and_forgotten(page, visit, memory):
    memory.add(USER, [{"text": "I live in Porto.", "thread": "t"}])
    visit()
    page.get_by_role("link", name="Profile").click()
    page.get_by_label("Add to “Your tasks”").fill("Renew the <b>passport</b>")
    page.get_by_label("Add to “Your tasks”").press("Enter")
    page.get_by_role("region", name="Your tasks").locator(".entry").click()
    page.get_by_label("Text").fill("Renew the visa")
    button(page, "Change").click()
    page.locator(".entry", has_text="Renew the visa").click()
    button(page, "Mark as done").click()
    expect(page.get_by_text("Nothing is open.")).to_be_visible()

    page.locator(".entry", has_text="Porto").click()
    expect(page.get_by_role("region", name="Sources")).to_contain_text("I live in Porto.")
    button(page, "Forget this entry").click()
    button(page, "Forget").click()
    expect(page.locator(".entry")).to_have_count(0)
    page.get_by_label("Show ended").check()
    expect(page.locator(".entry.ended")).to_have_count(2)
    assert (memory.profile(USER), memory.history(USER)) == ([], [])


def test_it_shows_that_it_is_catching_up_and_why_lists_the_entries_that_a_reply_saw(groq, page, visit, memory):
    change = {"entry": 0, "kind": "about", "text": "Jo cannot eat sesame.", "essential": True, "messages": [1]}
    groq.respond = lambda request: json.dumps({"changes": [change]}) if "response_format" in request else "Gladly."
    visit()
    say(page, "A cake, given that Jo cannot eat sesame?")
    page.get_by_role("link", name="Profile catching up").click()
    button(page, "Read now").click()
    expect(page.get_by_role("region", name="About you")).to_contain_text("Jo cannot eat sesame.")
    page.get_by_role("link", name="New chat").click()
    say(page, "A mezze list, please.")
    page.get_by_role("button", name="Why").click()
    expect(page.get_by_role("region", name="Profile")).to_contain_text("Jo cannot eat sesame.")
