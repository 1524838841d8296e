import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from page_controls import box, button, said, say
from page_server import USER, serving
from playwright.sync_api import expect

from threadkeep.formats.documents.reading import read_text


def test_a_reply_streams_as_markdown_and_survives_a_reload_halfway(groq, page, visit):
    groq.say(["**Bold** start", " and the end."], midway=(go_on := threading.Event()))
    visit()
    say(page, "Tell me a story.")
    expect(page.locator(".prose strong")).to_have_text("Bold")
    page.reload()
    expect(page.locator(".prose")).to_have_text("Bold start")
    go_on.set()
    expect(said(page)).to_have_text(["Tell me a story.", "Bold start and the end."])
    expect(page.locator("nav [aria-current]")).to_have_text("Tell me a story.")


def test_why_leads_to_a_recalled_message_in_its_thread(groq, page, visit, memory):
    filler = [{"text": f"Filler {number}.", "thread": "old"} for number in range(150)]
    memory.add(USER, [*filler, {"text": "The kayak is in the shed.", "thread": "old"}, *filler])
    visit()
    say(page, "Where is the kayak?")
    button(page, "Why").click()
    expect(page.get_by_label("Route").locator("li")).to_have_text(["memory", "model", "reply"])
    page.get_by_label("Recalled").get_by_text("The kayak is in the shed.").click()
    expect(page.locator(".found")).to_contain_text("The kayak is in the shed.")
    expect(page.locator(".found")).to_be_in_viewport()


def test_a_failed_or_stopped_question_is_kept_and_can_be_asked_again(groq, page, visit):
    groq.fail(401, "invalid_api_key")
    groq.say("Never begun.", delay=60)
    groq.say("Once upon a time.")
    visit()
    say(page, "Tell me a story.")
    expect(page.get_by_role("alert")).to_contain_text("GROQ_API_KEY")
    button(page, "Ask again").click()
    groq.wait_for_requests(2)
    button(page, "Stop").click()
    button(page, "Ask again").click()
    expect(said(page)).to_have_text(["Tell me a story.", "Once upon a time."])


def test_without_the_server_the_question_returns_to_the_box(page, memory):
    with serving(memory) as address:
        page.goto(address)
        expect(page.get_by_text("No model is set")).to_be_visible()
    say(page, "1+1")
    expect(page.get_by_role("alert")).to_contain_text("not answering")
    expect(box(page)).to_have_value("1+1")
    page.get_by_role("link", name="Profile").click()
    page.get_by_role("link", name="Facts").click()
    expect(button(page, "Try again")).to_be_visible()


def test_enter_sends_but_not_during_composition_or_with_shift(page, visit):
    visit()
    box(page).focus()
    input_method = page.context.new_cdp_session(page)
    input_method.send("Input.imeSetComposition", {"text": "jisuan", "selectionStart": 6, "selectionEnd": 6})
    input_method.send("Input.dispatchKeyEvent", {"type": "rawKeyDown", "key": "Enter", "windowsVirtualKeyCode": 13})
    input_method.send("Input.insertText", {"text": "计算"})
    box(page).dispatch_event("keydown", {"key": "Enter", "keyCode": 229})  # as Safari does
    page.keyboard.type("9+8")
    page.keyboard.press("Shift+Enter")
    expect(box(page)).to_have_value("计算9+8\n")
    page.keyboard.press("Enter")
    expect(said(page)).to_have_text(["计算9+8", "计算结果：17"])


def test_a_thread_of_ten_thousand_messages_scrolls_both_ways_with_few_on_the_page(page, visit, memory):
    memory.add(USER, [{"id": n, "text": str(n), "thread": "long", "role": "assistant"} for n in range(10_000)])
    visit("thread?id=long")
    expect(said(page).last).to_have_text("9999")
    expect(said(page).last).to_be_in_viewport()
    for end, to_top in [(said(page).first, True)] * 5 + [(said(page).last, False)]:
        edge = end.inner_text()
        page.get_by_label("Messages").evaluate("(list, up) => { list.scrollTop = up ? 0 : 1e9 }", to_top)
        expect(end).not_to_have_text(edge)
        expect(page.locator(f'[data-id="{edge}"]')).to_be_in_viewport()  # the reader's place is kept
    numbers = [int(text) for text in said(page).all_inner_texts()]
    assert numbers == list(range(numbers[0], numbers[0] + 240)) and numbers[-1] < 9_999
    say(page, "6*7")
    expect(said(page).last).to_have_text("Result: 42")
    expect(said(page).last).to_be_in_viewport()


def test_search_marks_matches_and_keeps_to_its_filters(page, visit, memory):
    memory.add(USER, [{"text": "We hiked in Sintra.", "thread": "a", "at": "2024-05-01T12:00", "speaker": "Ana"}])
    memory.add(USER, [{"text": "Hiking again.", "thread": "b", "at": "2025-05-01T12:00"}])
    visit("facts")
    expect(page.get_by_text("No facts yet")).to_be_visible()
    page.keyboard.press("/")
    expect(page.get_by_role("searchbox", name="Search")).to_be_focused()
    page.keyboard.type("hikes")
    expect(page.locator("mark")).to_have_count(2)
    page.get_by_label("Said by").select_option("Ana")
    expect(page.locator("mark")).to_have_text(["hiked"])
    page.get_by_label("From").fill("2025-01-01")
    expect(page.get_by_text("Nothing found")).to_be_visible()
    page.get_by_label("Said by").select_option("Anyone")
    expect(page.locator("mark")).to_have_text(["Hiking"])
    page.reload()
    expect(page.locator("mark")).to_have_text(["Hiking"])


def test_a_fact_is_corrected_from_the_graph_by_keyboard_and_keeps_its_history(page, visit, memory):
    memory.add(USER, [{"text": "My sister is called Ana."}, {"text": "Ana lives in Porto."}])
    visit("facts?as=graph")
    expect(page.locator(".node text")).to_have_text(["You", "Ana", "Porto"])
    button(page, "Ana lives in Porto.").press("Enter")
    expect(page.get_by_label("Sources")).to_contain_text("Ana lives in Porto.")
    page.get_by_label("Value").fill("Braga")
    page.keyboard.press("Enter")
    button(page, "Ana lives in Braga.").press("Enter")
    expect(page.get_by_label("History").locator("li > :first-child")).to_have_text(["Braga", "Porto"])
    page.keyboard.press("Escape")
    expect(button(page, "Ana lives in Braga.")).to_be_focused()
    assert [fact.value for fact in memory.facts(USER)] == ["Ana", "Braga"]


def test_forgetting_shows_what_goes_and_waits_for_a_yes(page, visit, memory):
    memory.add(USER, [{"text": text, "thread": "t"} for text in ("Hello.", "I live in Porto.", "I like tea.")])
    dialog = page.get_by_role("dialog")
    visit("thread?id=t")
    button(page, "Forget").nth(1).click()
    expect(dialog).to_contain_text("You live in Porto.")
    page.keyboard.press("Enter")  # the default is to keep
    button(page, "Forget").nth(2).click()
    button(dialog, "Forget").click()
    expect(said(page)).to_have_text(["Hello.", "I live in Porto."])
    visit("facts")
    page.get_by_text("You live in Porto.").click()
    button(page, "Forget this fact").click()
    button(dialog, "Forget").click()
    expect(page.get_by_text("No facts yet")).to_be_visible()
    visit("thread?id=t")
    button(page, "Forget this thread").click()
    button(dialog, "Forget").click()
    expect(page.get_by_role("heading", name="New chat")).to_be_visible()
    assert memory.history(USER) == []


def test_what_a_chat_forgets_leaves_the_page(page, visit):
    visit()
    say(page, "I live in Porto.")
    expect(said(page)).to_have_count(2)
    say(page, "Where do I live?")
    button(page, "Why").nth(1).click()
    expect(page.get_by_label("Quoted in the reply")).to_contain_text("Porto")
    say(page, "Forget that I live in Porto")
    expect(said(page)).to_have_count(6)
    expect(box(page)).to_be_focused()
    say(page, "yes")
    expect(page.locator("body")).not_to_contain_text("Porto")


def test_preferences_are_saved(page, visit, memory):
    memory.set_preference(USER, "units", "metric")
    visit("preferences")
    page.get_by_label("Short").check()
    expect(page.get_by_text("Saved.")).to_be_visible()
    page.get_by_label("Topic").fill("bread")
    button(page, "Add").click()
    expect(button(page, "Remove bread")).to_be_visible()
    button(page, "Unset units").click()
    expect(button(page, "Unset units")).to_be_hidden()
    assert memory.preferences(USER) == {"summary_length": "short", "favorite_topics": ["bread"], "last_seen": None}


def test_a_dropped_document_comes_back_from_the_download_after_forgetting_everything(page, visit, memory, tmp_path):
    visit("files")
    dropped = page.evaluate_handle("""() => {
        const dropped = new DataTransfer();
        dropped.items.add(new File(["# Deposit\\nTwo months of rent."], "lease.md"));
        dropped.items.add(new File(["{"], "broken.json"));
        return dropped;
    }""")
    page.get_by_text("Drop in a document").dispatch_event("drop", {"dataTransfer": dropped})
    expect(page.locator(".upload.failed")).to_contain_text("Cannot import broken.json")
    with page.expect_download() as download:
        button(page, "Download everything").click()
    download.value.save_as(saved := tmp_path / download.value.suggested_filename)
    button(page, "Forget everything").click()
    button(page, "Forget").click()
    expect(page.get_by_text("None yet")).to_be_visible()
    page.locator("input[type=file]").set_input_files(saved)
    page.get_by_role("link", name="lease.md").click()
    expect(page.locator(".message")).to_contain_text("Two months of rent.")
    expect(box(page)).to_have_count(0)


def test_stored_text_file_names_and_model_output_neither_run_nor_load(groq, page, visit, memory):
    fetched = []

    class Recorder(BaseHTTPRequestHandler):
        def do_GET(self):
            fetched.append(self.path)
            self.send_error(404)

    with ThreadingHTTPServer(("127.0.0.1", 0), Recorder) as elsewhere:
        threading.Thread(target=elsewhere.serve_forever, args=(0.01,), daemon=True).start()
        picture = f"http://127.0.0.1:{elsewhere.server_port}/a.png"
        markup = f"<img id=planted src={picture}> kayak ![a]({picture}) <script>document.title='ran'</script>"
        memory.add(USER, [{"text": markup, "speaker": markup, "thread": markup}])
        memory.set_preference(USER, markup, markup)
        memory.learn(USER, read_text(b"The kayak.", "<img id=planted>.txt"))
        groq.say(markup)
        visit()
        say(page, f"What of this? {markup}")
        button(page, "Why").click()
        expect(page.get_by_label("Recalled")).to_contain_text("<img id=planted")
        expect(page.locator("#planted, .prose img, main script")).to_have_count(0)
        for route in ("search?query=kayak", "profile", "facts", "facts?as=graph", "files", "preferences"):
            visit(route)
            expect(page.locator("main .card").first).to_contain_text("<img id=planted")
            expect(page.locator("#planted")).to_have_count(0)
        elsewhere.shutdown()
    assert fetched == []


def test_the_browser_itself_refuses_markup_that_a_script_would_insert(page, visit):
    visit()
    insert = "() => { try { document.body.innerHTML = '<b>' } catch (error) { return error.name } }"
    assert page.evaluate(insert) == "TypeError"


def test_the_page_asks_for_the_token_until_it_is_right(page, memory):
    with serving(memory, "s3cret") as address:
        page.goto(address)
        page.locator("input[type=password]").fill("guess")
        button(page, "Unlock").click()
        expect(page.get_by_role("alert")).to_have_text("That is not the token.")
        page.locator("input[type=password]").fill("s3cret")
        button(page, "Unlock").click()
        say(page, "6*7")
        expect(said(page).last).to_have_text("Result: 42")


def test_at_a_phones_width_every_view_fits_and_is_reached_from_the_menu(page, visit, memory):
    wide = f"{'w' * 300}\n\n```\n{'code ' * 60}\n```"
    memory.add(USER, [{"text": "I live in Porto.", "thread": "t"}, {"text": wide, "role": "ai", "thread": "t"}])
    page.set_viewport_size({"width": 340, "height": 640})
    visit()
    for name in ("Profile", "Search", "Files", "I live in Porto."):
        button(page, "Menu").click()
        page.get_by_role("link", name=name).click()
        expect(page.locator("h1")).to_have_text(name)
        expect(page.locator("main .column :is(h2, .prose)").first).to_be_visible()
        assert page.locator(".scroller").evaluate("(view) => view.scrollWidth") <= 340


def test_the_theme_follows_the_system_unless_one_is_chosen(page, visit):
    light, dark = "rgb(251, 249, 245)", "rgb(27, 25, 23)"
    page.emulate_media(color_scheme="dark")
    visit("preferences")
    expect(page.locator("body")).to_have_css("background-color", dark)
    page.get_by_label("Light").check()
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", light)
