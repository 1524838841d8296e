import pytest
from scripted import calls
from talk import config, say

from threadkeep import build_graph, memory_tools


@pytest.fixture
def recall(memory):
    return lambda **arguments: memory_tools(memory)[0].invoke(arguments, config())


def test_it_pages_through_a_subject_in_order_of_time(memory, recall):
    days = [f"2026-{month:02}-{day:02}" for month in (1, 2, 3) for day in range(10, 20)]
    memory.add(
        "wp", [{"text": f"Kiln firing {n} went well.", "at": day, "thread": day} for n, day in enumerate(days)][::-1]
    )
    pages = [recall(query="kiln firing", page=page) for page in (1, 2)]
    assert "page 1 of 2" in pages[0]
    assert [line[2:12] for page in pages for line in page.splitlines()[1:]] == days


def test_it_names_what_it_cuts_and_opens_that_whole(memory, recall):
    text = "On glazes. " + " ".join(f"Recipe {number} has feldspar." for number in range(2_000))
    memory.add("wp", [{"text": text, "id": "glazes"}])
    assert 'id "glazes"' in recall(query="glazes")
    pages = [recall(id="glazes", page=page) for page in (1, 2, 3)]
    assert "".join(page.split('"')[1] for page in pages) == text
    assert ("only 3 pages" in recall(id="glazes", page=4), "no message" in recall(id="other")) == (True, True)


def test_it_opens_no_other_users_message(memory, recall):
    memory.add("bob", [{"text": "Bob's secret", "id": "m"}])
    assert "secret" not in recall(id="m")


def test_it_repeats_neither_the_prompt_nor_its_own_calls(memory, model):
    memory.add("wp", [{"text": "The kiln is at the farm.", "at": "2026-01-01"}])
    model.will(calls(("recall", {"query": "kiln"})), calls(("recall", {"query": "", "since": "2026-01-02"})))
    say(build_graph(memory, model=model), "Where is the kiln?")
    assert model.shown.count("at the farm") == 1
    assert [message.text[:17] for message in model.prompts[-1] if message.type == "tool"] == ["Nothing was found"] * 2
