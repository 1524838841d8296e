"""What the page shows is what is stored, and is in sight."""

import json

import pytest
from page_controls import button, said, say
from page_server import USER, serving
from playwright.sync_api import expect

LONG = "\n\n".join(f"Paragraph {number} of the long story." for number in range(900))


def test_dollars_bars_and_arabic_are_shown_as_written(page, visit, memory):
    reply = "Use =SUM($A$1:$B$9).\n\nمرحبا بك، هذا مثال.\n\n| a | b |\n|---|---|\n| `x | y` | either |"
    memory.add(USER, [{"role": "assistant", "text": reply, "thread": "t"}])
    visit("thread?id=t")
    expect(page.locator(".prose p").first).to_have_text("Use =SUM($A$1:$B$9).")
    expect(page.locator(".prose p").last).to_have_css("direction", "rtl")
    expect(page.locator("td")).to_have_text(["x | y", "either"])


def test_a_reply_that_was_set_aside_is_no_version_of_the_next_question(groq, page, visit):
    visit()
    say(page, "Tell me a story.")
    expect(said(page)).to_have_count(2)
    groq.fail(401)
    button(page, "Regenerate").click()
    expect(page.get_by_role("alert")).to_be_visible()
    say(page, "Something else.")
    expect(said(page)).to_have_count(3)
    expect(page.get_by_label("Versions")).to_have_count(0)


def test_the_arrows_stay_in_sight_and_bear_a_double_click(groq, page, visit):
    groq.respond = lambda request: LONG[:3000]
    visit()
    say(page, "Tell me a story.")
    button(page, "Regenerate").click()
    expect(page.get_by_label("Versions")).to_have_text("2 / 2")
    button(page, "Previous version").click()
    expect(page.get_by_label("Versions")).to_have_text("1 / 2")
    expect(page.get_by_label("Versions")).to_be_in_viewport()
    button(page, "Edit").click()
    page.get_by_label("Edited question").fill("Tell me another.")
    button(page, "Ask this instead").click()
    expect(page.get_by_label("Versions")).to_have_text("2 / 2")
    sent = []
    page.on("request", lambda request: request.url.endswith("/version") and sent.append(request))
    button(page, "Previous version").evaluate("(arrow) => { arrow.click(); arrow.click(); }")
    expect(page.get_by_label("Versions").first).to_have_text("1 / 2")
    assert len(sent) == 1


def test_a_topic_that_was_not_added_is_not_called_saved(page, visit, memory):
    memory.set_preference(USER, "favorite_topics", ["tides"])
    visit("preferences")
    for topic, reason in ((" ", "Type a topic"), ("the tide", "was not added")):
        page.get_by_label("Topic", exact=True).fill(topic)
        button(page, "Add").click()
        expect(page.get_by_role("alert")).to_contain_text(reason)
        assert page.get_by_text("Saved.").count() == 0


def test_two_people_of_one_name_have_a_list_and_a_branch_each(page, visit, memory):
    memory.add(USER, [{"text": "My colleague Mara lives in Bern."}, {"text": "My cousin Mara lives in Ghent."}])
    visit("facts")
    for kin, town in (("colleague", "Bern"), ("cousin", "Ghent")):
        section = page.locator("section", has=page.get_by_role("heading", name=f"Mara ({kin})"))
        expect(section.locator(".fact .grows")).to_have_text([f"Mara (your {kin}) lives in {town}."])
    visit("facts?as=graph")
    expect(page.locator(".node")).to_have_count(5)
    left_to_right = sorted(page.locator(".node").all(), key=lambda node: node.locator("rect").bounding_box()["x"])
    labels = [node.locator("text").last.text_content() for node in left_to_right]
    assert labels[1:4] == ["Mara", "You", "Mara"] and {labels[0], labels[4]} == {"Bern", "Ghent"}


def test_a_fact_that_stays_is_not_called_forgotten(page, visit, memory):
    memory.add(USER, [{"text": "I live in Bern.", "thread": "t"}])
    visit("facts")
    page.locator(".fact").click()
    button(page, "Forget this fact").click()
    expect(page.get_by_role("dialog")).to_be_visible()
    memory.add(USER, [{"text": "I live in Bern.", "thread": "u"}])
    page.get_by_role("dialog").get_by_role("button", name="Forget").click()
    expect(page.get_by_role("alert")).to_contain_text("stays")
    assert page.get_by_text("Forgotten.").count() == 0


def test_a_hit_in_a_long_message_opens_at_its_words(page, visit, memory):
    memory.add(USER, [{"text": f"{LONG} The kayak is blue. {LONG[:3000]}", "thread": "t"}])
    visit("search?query=kayaks")
    page.locator(".hit a").click()
    expect(page.locator(".message mark")).to_have_text("kayak")
    expect(page.locator(".message mark")).to_be_in_viewport()


def test_a_long_attachment_is_one_card_until_it_is_opened(page, visit):
    attached = [{"file_name": "story.txt", "extracted_content": LONG}]
    export = [{"uuid": "a", "chat_messages": [{"sender": "human", "text": "Is it good?", "attachments": attached}]}]
    visit("files")
    chosen = {"name": "c.json", "mimeType": "text/plain", "buffer": json.dumps(export).encode()}
    page.locator("input[type=file]").set_input_files(chosen)
    expect(page.locator(".upload.done")).to_be_visible()
    visit("thread?id=claude:a")
    expect(page.locator(".attachment:visible")).to_have_count(1)
    expect(said(page).get_by_text("Is it good?")).to_be_in_viewport()
    page.locator(".unfold button").click()
    expect(page.locator(".attachment").last).to_be_visible()


def test_the_graph_fits_a_phone_at_a_size_that_can_be_read(page, visit, memory):
    memory.add(USER, [{"text": "I live in Frankfurt am Main. My sister Mara lives in Ghent. I work at Acme Robotics."}])
    page.set_viewport_size({"width": 360, "height": 700})
    visit("facts?as=graph")
    expect(page.locator(".node.root rect")).to_be_visible()
    page.wait_for_function("() => document.querySelector('.node rect').getBoundingClientRect().height > 24")
    for node in page.locator(".node").all():
        expect(node).to_be_in_viewport(ratio=1)


@pytest.mark.parametrize("readers_zone", ["America/Los_Angeles", "Asia/Tokyo"])
def test_the_page_dates_an_imported_evening_as_the_agent_does(browser, memory, time_zone, readers_zone):
    time_zone("America/Los_Angeles")
    memory.add(USER, [{"text": "The kayak is blue.", "at": "2025-06-11T03:30:00Z"}])
    assert "2025-06-10" in memory.context(USER, "What colour is my kayak?").text
    with serving(memory) as address, browser.new_context(locale="en-GB", timezone_id=readers_zone) as context:
        page = context.new_page()
        page.goto(f"{address}#/search?query=kayak")
        expect(page.locator(".hit")).to_contain_text("10 Jun 2025")
