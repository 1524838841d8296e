from page_controls import button
from page_server import USER
from playwright.sync_api import expect


def test_a_speaker_or_a_date_alone_lists_those_messages(page, visit, memory):
    memory.add(
        USER, [{"text": "Old.", "at": "2024-05-01T12:00", "speaker": "Ana"}, {"text": "New.", "at": "2025-05-01"}]
    )
    visit("search")
    expect(page.get_by_text("It finds by words only.")).to_be_visible()
    page.get_by_label("Said by").select_option("Ana")
    expect(page.locator(".quote-text")).to_have_text(["Old."])
    page.get_by_label("Said by").select_option("Anyone")
    page.get_by_label("From").fill("2025-01-01")
    expect(page.locator(".quote-text")).to_have_text(["New."])
    expect(page.get_by_text("related")).to_have_count(0)


def test_a_compound_and_a_typing_slip_are_highlighted(page, visit, memory):
    memory.add(USER, [{"text": "Es regnet. " * 90 + "Der Ersatzschlüssel ist da."}, {"text": "A good restaurant."}])
    for query, marked in ("Schlüssel", "Ersatzschlüssel"), ("restuarant", "restaurant"):
        visit(f"search?query={query}")
        expect(page.locator("mark")).to_have_text([marked])


def test_a_compound_is_highlighted_in_a_message_of_another_language(page, visit, memory):
    memory.add(USER, [{"text": "My landlord says that the Ersatzschlüssel is with the neighbours."}])
    visit("search?query=Schlüssel")
    expect(page.locator("mark")).to_have_text(["Ersatzschlüssel"])
    expect(page.locator(".hit")).not_to_contain_text("related")


def test_back_from_a_hit_returns_to_its_place_in_the_results(page, visit, memory):
    memory.add(USER, [{"text": f"Kayak {number}.", "thread": f"t{number}"} for number in range(60)])
    visit("search?query=kayak")
    button(page, "Show more").click()
    hit = page.locator(".hit a").nth(40)
    hit.click()
    expect(page.locator(".found")).to_be_visible()
    page.go_back()
    expect(hit).to_be_in_viewport()
    expect(hit).to_be_focused()


def test_adding_a_topic_keeps_one_that_came_from_elsewhere(page, visit, memory):
    visit("preferences")
    page.get_by_label("Topic").fill("bread")
    memory.add(USER, [{"text": "I'm interested in astronomy."}])
    button(page, "Add").click()
    expect(page.locator(".chip")).to_have_text(["astronomy", "bread"])


def test_a_failed_save_shows_the_stored_value_and_only_the_latest_error(page, visit):
    visit("preferences")
    expect(page.get_by_label("Medium")).to_be_checked()
    page.route("**/api/preferences", lambda route: route.abort())
    for length in ("Short", "Long"):
        page.get_by_label(length).click()
        expect(page.get_by_label("Medium")).to_be_checked()
    expect(page.get_by_role("alert")).to_have_count(1)
    view = page.locator("main").bounding_box()
    assert page.get_by_role("alert").bounding_box()["y"] >= view["y"] + view["height"]


def test_the_forget_dialog_opens_once_lists_everything_and_spares_what_came_later(page, visit, memory):
    memory.add(USER, [{"text": f"Note {number}.", "thread": "t"} for number in range(93)])
    visit("thread?id=t")
    button(page, "Forget this thread").dblclick()
    dialog = page.get_by_role("dialog")
    button(dialog, "Show 43 more").click()
    expect(dialog.locator(".quote")).to_have_count(93)
    memory.add(USER, [{"text": "Just in.", "thread": "t"}])
    button(dialog, "Forget").click()
    expect(page.locator(".message .plain")).to_have_text(["Just in."])
    expect(page.locator("dialog")).to_have_count(0)


def test_a_correction_reads_as_a_sentence_and_forgetting_it_names_the_fact_that_returns(page, visit, memory):
    memory.add(USER, [{"text": "I work at Acme."}])
    memory.correct(USER, memory.facts(USER)[0].id, "Globex")
    visit("facts")
    page.get_by_text("You work at Globex.").click()
    expect(page.get_by_label("Sources").locator(".quote-text")).to_have_text("You work at Globex.")
    button(page, "Forget this fact").click()
    expect(page.locator("h3:has-text('will hold again') + .card")).to_have_text("You work at Acme.")


def test_one_favourite_topic_can_be_forgotten(page, visit, memory):
    memory.set_preference(USER, "favorite_topics", ["bread", "astronomy"])
    visit("facts")
    page.get_by_text("bread").click()
    button(page, "Forget this fact").click()
    button(page, "Forget").click()
    expect(page.locator(".fact")).to_have_count(1)
    assert memory.preferences(USER)["favorite_topics"] == ["astronomy"]


def test_the_graph_stays_whole_beside_an_open_fact(page, visit, memory):
    for key in "abcd":
        memory.set_preference(USER, f"a rather long name {key}", f"a rather long value {key}")
    visit("facts?as=graph")
    page.locator(".node[role=button]").first.click()
    expect(page.get_by_label("Sources")).to_be_visible()
    for node in page.locator(".node").all():
        expect(node).to_be_in_viewport(ratio=0.99)
