import threading

import pytest
from page_controls import box, button, said, say
from page_server import USER, serving
from playwright.sync_api import expect

LONG = "\n\n".join(f"Paragraph {number}." for number in range(80))


def numbered(memory, count):
    memory.add(USER, [{"id": n, "text": str(n), "thread": "long", "role": "assistant"} for n in range(count)])


def stored(memory):
    return [message.text for message in memory.history(USER)]


def test_sending_from_far_up_a_thread_shows_the_question_and_its_error(groq, page, visit, memory):
    numbered(memory, 500)
    groq.fail(401, "invalid_api_key")
    visit("thread?id=long&at=100")
    expect(page.locator(".found")).to_be_in_viewport()
    say(page, "Tell me a story.")
    expect(page.locator(".failure")).to_be_in_viewport()
    expect(said(page).last).to_have_text("Tell me a story.")


def test_two_failed_questions_are_each_asked_again_whole_and_stored_once(groq, page, visit, memory):
    long = "Tell me " + "more and " * 2_500 + "more."
    visit()
    for count, question in enumerate([long, "Tell me a joke."], 1):
        groq.fail(401, "invalid_api_key")
        say(page, question)
        expect(button(page, "Ask again")).to_have_count(count)
    page.reload()
    for answer in ("First.", "Second."):
        groq.say(answer)
        button(page, "Ask again").first.click()
        expect(said(page).last).to_have_text(answer)
    expect(said(page)).to_have_count(4)
    expect(button(page, "Ask again")).to_have_count(0)
    assert stored(memory) == [long, "First.", "Tell me a joke.", "Second."]


def test_a_double_click_on_send_does_not_stop_the_turn(groq, page, visit):
    groq.say("Once upon a time.", delay=0.5)
    visit()
    box(page).fill("Tell me a story.")
    button(page, "Send").dblclick(delay=60)
    expect(said(page)).to_have_text(["Tell me a story.", "Once upon a time."])


def test_a_streaming_reply_leaves_the_readers_place_and_selection_alone(groq, page, visit):
    groq.say([LONG, " Later", " words."], midway=(go_on := threading.Event()), pause=0.3)
    visit()
    say(page, "Tell me a story.")
    expect(page.get_by_text("Paragraph 79.")).to_be_in_viewport()
    reading = page.locator("main").get_by_text("Paragraph 30.", exact=True)
    reading.click(click_count=3)
    place = reading.bounding_box()["y"]
    go_on.set()
    expect(said(page)).to_have_count(2)
    assert abs(reading.bounding_box()["y"] - place) < 2
    assert page.evaluate("String(getSelection())").strip() == "Paragraph 30."


def test_stop_keeps_what_had_arrived_and_the_new_thread_is_listed_at_once(groq, page, visit, memory):
    groq.say("Never finished.", pause=60)
    visit()
    say(page, "Tell me a story.")
    expect(page.locator("nav [aria-current]")).to_have_text("Tell me a story.")
    expect(page.locator(".prose")).to_have_text("Never")
    button(page, "Stop").click()
    expect(page.get_by_text("cut short")).to_be_visible()
    expect(button(page, "Ask again")).to_have_count(0)
    assert stored(memory) == ["Tell me a story.", "Never"]


def test_stop_keeps_what_had_arrived_of_a_reply_that_followed_a_search(groq, page, visit, memory):
    groq.call("recall", {"query": "story"})
    groq.say("Never finished.", pause=60)
    visit()
    say(page, "Tell me that story again.")
    expect(page.locator(".prose")).to_have_text("Never")
    button(page, "Stop").click()
    expect(page.get_by_text("cut short")).to_be_visible()
    assert stored(memory)[-1] == "Never"


def test_what_is_typed_survives_a_reload_until_it_is_sent(page, visit):
    visit()
    box(page).fill("6*7")
    page.reload()
    expect(box(page)).to_have_value("6*7")
    box(page).press("Enter")
    expect(said(page)).to_have_count(2)
    visit()
    expect(said(page)).to_have_count(0)
    expect(box(page)).to_have_value("")


def test_a_long_thread_has_a_way_to_its_beginning(page, visit, memory):
    numbered(memory, 1_000)
    visit("thread?id=long")
    button(page, "Go to the beginning").click()
    expect(page.locator('[data-id="0"]')).to_be_in_viewport()


def test_edits_and_regenerated_replies_are_versions_to_move_between(groq, page, visit, memory):
    for reply in ("Cats one.", "Gladly.", "Cats two.", "Dogs.", "Carrying on."):
        groq.say(reply)
    visit()
    say(page, "Tell me of cats.")
    expect(said(page)).to_have_count(2)
    say(page, "Thank you kindly.")
    expect(said(page)).to_have_count(4)
    button(page, "Regenerate").first.click()
    expect(said(page)).to_have_text(["Tell me of cats.", "Cats two."])
    button(page, "Edit").click()
    page.get_by_label("Edited question").fill("Tell me of dogs.")
    page.keyboard.press("Enter")
    expect(said(page)).to_have_text(["Tell me of dogs.", "Dogs."])
    expect(page.get_by_label("Versions")).to_have_text(["2 / 2"])
    button(page, "Previous version").click()
    expect(page.get_by_label("Versions")).to_have_text(["1 / 2", "2 / 2"])
    button(page, "Previous version").last.click()
    first = ["Tell me of cats.", "Cats one.", "Thank you kindly.", "Gladly."]
    expect(said(page)).to_have_text(first)
    say(page, "Go on, please.")
    expect(said(page)).to_have_count(6)
    assert [message["content"] for message in groq.requests[-1]["messages"][1:-1]] == first


def test_after_a_failed_regeneration_the_earlier_reply_can_be_had_back(groq, page, visit):
    groq.say("Once upon a time.")
    groq.fail(401, "invalid_api_key")
    visit()
    say(page, "Tell me a story.")
    button(page, "Regenerate").click()
    expect(page.get_by_role("alert")).to_be_visible()
    page.reload()
    button(page, "Go back to the earlier reply").click()
    expect(said(page)).to_have_text(["Tell me a story.", "Once upon a time."])
    expect(button(page, "Ask again")).to_have_count(0)


def test_a_reply_has_colours_maths_links_and_tasks_and_can_be_copied(page, visit, memory):
    code = "def half(a):\n    return a / 2\n"
    text = f"\\(a^2\\) at https://a.test/b\n\n```python\n{code}```\n\n- [x] done\n\n|a|\n|-|\n|b<br>c|"
    memory.add(USER, [{"text": text, "role": "assistant", "thread": "t"}])
    visit("thread?id=t")
    expect(page.locator("math msup")).to_have_text("a2")
    expect(page.locator("pre").get_by_text("def")).to_have_css("color", "rgb(168, 58, 34)")
    expect(page.get_by_role("link", name="https://a.test/b", exact=True)).to_be_visible()
    expect(page.get_by_role("checkbox")).to_be_checked()
    expect(page.locator("td br")).to_have_count(1)
    for name, copied in ("Copy the code", code), ("Copy", text):
        button(page, name).click()
        assert page.evaluate("navigator.clipboard.readText()") == copied


def test_a_derivation_is_aligned_and_its_result_boxed(page, visit, memory):
    text = r"\[\begin{aligned} a + b + c &= \cancel{2} + 10000 \\ a &= \boxed{3} \end{aligned}\]"
    memory.add(USER, [{"text": text, "role": "assistant", "thread": "t"}])
    visit("thread?id=t")
    expect(signs := page.locator("mo", has_text="=")).to_have_count(2)
    first, second = (sign.bounding_box() for sign in signs.all())
    assert (second["x"], second["y"] > first["y"]) == (pytest.approx(first["x"], abs=1), True)
    expect(page.locator("mtd > mrow", has_text="3")).to_have_css("border-top-width", "1px")
    expect(page.locator("mtd > mrow", has_text="2")).not_to_have_css("background-image", "none")


def test_a_formula_that_is_wider_than_its_line_can_be_scrolled_to_its_end(page, visit, memory):
    memory.add(USER, [{"text": rf"So \({'a + ' * 80}b = 99\) holds.", "role": "assistant", "thread": "t"}])
    visit("thread?id=t")
    page.locator(".maths").hover()
    page.mouse.wheel(5_000, 0)
    expect(page.locator("mn")).to_be_in_viewport()


def test_threads_are_dated_renamed_and_filtered(page, visit, memory):
    memory.add(USER, [{"text": "Boats.", "thread": "a", "at": "2021-03-04T12:00"}, {"text": "Tea.", "thread": "b"}])
    visit("thread?id=a")
    expect(page.locator(".threads h2")).to_have_text(["Today", "March 2021"])
    button(page, "Rename this thread").click()
    page.get_by_label("Title").fill("Évora trip")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("Évora trip")
    page.get_by_label("Filter threads").fill("evora")
    expect(page.locator(".threads a > *")).to_have_text(["Évora trip", "4 Mar"])


def test_on_a_touch_screen_every_control_is_44_pixels_each_way(browser, memory):
    memory.add(
        USER, [{"text": "I live in Porto.", "thread": "t"}, {"text": "```\nx\n```", "role": "ai", "thread": "t"}]
    )
    memory.set_preference(USER, "favorite_topics", ["tea"])
    too_small = """(controls) => controls.map((each) => each.closest("label") ?? each).filter((each) => {
        const { width, height } = each.getBoundingClientRect();
        return width && Math.min(width, height) < 43.5;
    }).map((each) => each.outerHTML)"""
    phone = {"viewport": {"width": 380, "height": 700}, "has_touch": True, "is_mobile": True}
    with serving(memory) as address, browser.new_context(**phone) as context:
        for route in ("thread?id=t", "search?query=Porto", "profile", "facts", "files", "preferences"):
            (page := context.new_page()).goto(f"{address}#/{route}")
            expect(page.locator(".code, .hit, .fact, .drop-zone, .chip").first).to_be_visible()
            assert page.locator("a, button, input, select, textarea").evaluate_all(too_small) == []


def test_why_shows_each_excerpt_as_sent_each_call_and_what_was_forgotten(groq, page, visit, memory):
    diary = "Nothing happened that day. " * 200 + "The kayak is in the shed. " + "It rained again. " * 200
    memory.add(USER, [{"text": diary, "thread": "a"}, {"id": "m", "text": "Our zeppelin is mauve.", "thread": "t"}])
    groq.call("recall", {"query": "paddles"})
    groq.say("Look outside.")
    visit("thread?id=t")
    say(page, "Where is the kayak?")
    expect(button(page, "Why")).to_be_visible()
    memory.forget(USER, ids=["m"])
    button(page, "Why").click()
    excerpt = page.get_by_label("Recalled").locator(".quote-text")
    expect(excerpt).to_contain_text("The kayak is in the shed.")
    expect(excerpt.locator(".cut").first).to_be_visible()
    sent = excerpt.evaluate("(e) => [...e.childNodes].map((part) => part.data ?? '…').join('')")
    assert f'"{sent}"' in groq.requests[0]["messages"][-1]["content"].replace(" … ", "…")
    expect(page.get_by_label("Window").locator(".card > *")).to_have_text(["A message that has since been forgotten."])
    expect(page.get_by_label("Tool calls")).to_contain_text('{"query":"paddles"}')
    expect(page.get_by_label("Tool calls")).to_contain_text(groq.requests[1]["messages"][-1]["content"])


@pytest.mark.parametrize("width", [1100, 1280, 1440, 1920])
def test_why_stays_under_the_pointer_as_its_panel_opens_and_closes(groq, page, visit, width):
    page.set_viewport_size({"width": width, "height": 700})
    groq.say(["A line that wraps anew. " * 150])
    visit()
    say(page, "Tell me a story.")
    button(page, "Why").hover()
    place = pytest.approx(button(page, "Why").bounding_box(), abs=1.5)
    button(page, "Why").click()
    expect(page.get_by_label("Window")).to_be_visible()
    assert button(page, "Why").bounding_box() == place
    page.keyboard.press("Escape")
    assert button(page, "Why").bounding_box() == place
