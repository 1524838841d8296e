import pytest
from groq_server import Reply
from talk import say, texts

from threadkeep import Memory, ThreadkeepError, build_graph
from threadkeep.formats import read_document
from threadkeep.records import Document, Passage

ARTICLES = {
    "quantum.md": """# How it works
Quantum computing stores information in qubits. A qubit holds many states at once. That lets a quantum computer
factor large numbers quickly. Today's machines are still small and noisy.

# Ethics
Machines of this kind raise ethical questions. Whoever owns one could read the world's encrypted mail. Access may be
limited to a few rich states.""",
    "genes.md": """# Editing
Gene editing changes single letters of DNA. It may cure inherited diseases.

# Ethics
The ethical implications of editing embryos are disputed, since the unborn cannot consent.""",
    "tides.txt": "Tidal power stations deliver electricity on a fixed schedule. They are expensive to build.",
}
LONG_TEXT = " ".join(
    f"Colony {number} of the bees moved to meadow {number * 7} in search of clover." for number in range(900)
)


@pytest.fixture
def library(memory, tmp_path):
    for name, text in ARTICLES.items():
        (tmp_path / name).write_text(text)
        memory.learn("wp", read_document(tmp_path / name))
    return memory


def learn_long_text(memory):
    memory.learn("wp", Document("bees", "bees", tuple(Passage(f"{part}.") for part in LONG_TEXT[:-1].split(". ", 3))))


def test_articles_answer_a_question_its_follow_up_and_a_later_visit(library, db):
    graph = build_graph(library)
    assert "quantum.md, How it works" in say(graph, "What is quantum computing?")
    assert "quantum.md, Ethics" in say(graph, "and the ethical implications?")
    assert "quantum.md" in say(build_graph(db), "What did I read about it?")
    assert "quantum.md" in say(build_graph(db), "What did I read about quantum computing?", thread="t2")
    assert ".md" not in say(graph, "What is my passport number?", thread="t3")
    assert library.facts("wp") == []


def test_learning_a_file_again_replaces_it_and_its_summary(library, tmp_path):
    library.summarize("wp", document="tides.txt")
    (tmp_path / "tides.txt").write_text("Tidal lagoons are cheap.")
    library.learn("wp", read_document(tmp_path / "tides.txt"))
    assert texts(library.search("wp", '"tidal"')) == ["Tidal lagoons are cheap."]
    assert len(library.documents("wp")) == 3
    assert library.history("wp") == library.threads("wp") == []


def test_a_summary_keeps_to_the_preferred_length_and_is_kept_with_its_topics(sqlite_db):
    with Memory(sqlite_db, embeddings="none") as memory:
        memory.learn("wp", Document("all", "all", tuple(map(Passage, ARTICLES.values()))))
        long = memory.summarize("wp", document="all", length="long")
        memory.set_preference("wp", "summary_length", "kurz")
        short = memory.summarize("wp", document="all")
        [kept] = memory.search("wp", short.text, speaker="summary")
    assert short.extractive
    assert len(short.text) < len(long.text)
    assert (kept.details["topics"], kept.details["key_points"]) == (list(short.topics), list(short.key_points))


def test_a_model_gets_a_long_text_whole_in_pieces_that_fit_its_limits(sqlite_db, groq):
    groq.respond = lambda request: Reply("Bees move.\n- They seek clover")
    with Memory(sqlite_db, embeddings="none") as memory:
        learn_long_text(memory)
        summary = memory.summarize("wp", document="bees")
    sent = " ".join(request["messages"][-1]["content"] for request in groq.requests)
    assert all(f"Colony {number} " in sent for number in range(900))
    assert (summary.text, summary.key_points, summary.extractive) == ("Bees move.", ("They seek clover",), False)


def test_in_the_chat_a_summary_takes_one_call_however_long_the_text(sqlite_db, groq):
    groq.say("Bees move.")
    assert say(build_graph(sqlite_db), f"Summarise this: {LONG_TEXT}").startswith("Bees move.")
    assert len(groq.requests) == 1


def test_summarise_this_with_no_model_is_extractive_and_says_so(sqlite_db):
    graph = build_graph(sqlite_db)
    say(graph, ARTICLES["quantum.md"])
    reply = say(graph, "summarise this")
    assert "extractive" in reply
    assert "qubit" in reply


def test_summarising_what_is_not_there_says_so(memory):
    with pytest.raises(ThreadkeepError, match=r'nothing to summarise in "lost\.pdf"'):
        memory.summarize("wp", document="lost.pdf")
