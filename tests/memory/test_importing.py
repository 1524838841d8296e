"""What an import does to a memory that already holds something."""

import json

import pytest
from talk import texts

from threadkeep import Memory
from threadkeep.formats import export_file, import_file
from threadkeep.formats.files import import_with_report
from threadkeep.records import Document, Passage
from threadkeep.transfer import Reason

START = 1_700_000_000
FIRST = [("q", "Hello", 0), ("r", "Hi", 1), ("q2", "I live in Leeds.", 2), ("r2", "Leeds is green.", 3)]
EDITED = [*FIRST[:2], ("q3", "I live in York.", 10), ("r3", "York is old.", 11)]


@pytest.fixture
def memory(db):
    with Memory(db, embeddings="none") as opened:
        yield opened


def conversation(lines, name="c", **more):
    mapping, parent = {}, None
    for key, text, seconds in lines:
        author = {"role": "user" if key.startswith("q") else "assistant"}
        at = None if seconds is None else START + seconds
        mapping[key] = {
            "parent": parent,
            "message": {"author": author, "content": {"parts": [text]}, "create_time": at},
        }
        parent = key
    return {"id": name, "mapping": mapping, "current_node": parent, **more}


@pytest.fixture
def bring(memory, tmp_path):
    def bring(content, **options):
        (path := tmp_path / "export.json").write_text(json.dumps(content))
        return import_with_report(memory, "ana", path, **options)

    return bring


def said(lines):
    return [text for _, text, _ in lines]


def homes(memory):
    return [fact.value for fact in memory.facts("ana") if fact.relation == "lives_in"]


def test_a_forgotten_conversation_stays_out_even_if_it_has_grown_unless_asked(memory, bring):
    bring([conversation(FIRST[:3]), conversation(FIRST[:1], "other")])
    memory.forget("ana", thread="chatgpt:c")
    later = [conversation(FIRST), conversation(FIRST[:2], "other")]
    report = bring(later)
    assert (report.new_messages, report.conversations, report.left_out) == (1, 1, {Reason.FORGOTTEN_THREAD: 1})
    assert (memory.history("ana", "chatgpt:c"), homes(memory)) == ([], [])
    assert bring(later, restore_forgotten=True).new_messages == 4
    assert (homes(memory), bring(later).left_out) == (["Leeds"], {})


def test_a_forgotten_message_stays_out_with_the_title_that_repeats_it(memory, bring):
    lines = [("q", "My locker code is Zanzibarquux.", 0), ("q2", "It rains.", 1)]
    export = [conversation(lines, title="My locker code is Zanzibarquux")]
    bring(export)
    memory.forget("ana", ids=["chatgpt:c:q"])
    assert bring(export).omissions() == ["1 message that you had forgotten"]
    assert [thread.title for thread in memory.threads("ana")] == texts(memory.history("ana")) == ["It rains."]
    bring(export, restore_forgotten=True)
    assert texts(memory.history("ana", "chatgpt:c")) == said(lines)


def test_our_own_export_brings_back_nothing_forgotten_and_says_so(memory, tmp_path, caplog):
    memory.add("ana", [{"text": "One", "id": "1"}, {"text": "Two"}, {"text": "Three", "thread": "t"}])
    memory.learn("ana", Document("a", "/a", (Passage("Tides"),)))
    export_file(memory, "ana", path := tmp_path / "out.jsonl")
    memory.forget("ana", ids=["1"], thread="t", document="a")
    assert import_file(memory, "ana", path) == 0
    assert "left out 3 messages that you had forgotten" in caplog.text
    assert import_file(memory, "bo", path) == 4
    assert import_file(memory, "ana", path, restore_forgotten=True) == 3


def test_after_forgetting_everything_a_user_starts_afresh(memory, bring):
    bring([conversation(FIRST)])
    memory.forget("ana", thread="chatgpt:c")
    memory.forget("ana", everything=True)
    assert bring([conversation(FIRST)]).new_messages == 4


def agent_memory(*lines, **more):
    return {"conversation_history": [{"role": "user", "message": line, **more} for line in lines]}


def test_an_agents_file_adds_only_what_was_said_after_its_thread_was_forgotten(memory, bring):
    old = agent_memory("Old", timestamp="2020-01-01T10:00:00")["conversation_history"]
    bring({"conversation_history": old})
    memory.forget("ana", thread=memory.threads("ana")[0].id)
    bring({"conversation_history": [*old, {"role": "user", "message": "New", "timestamp": "2999-01-01T10:00:00"}]})
    assert texts(memory.history("ana")) == ["New"]


def test_a_file_without_ids_leaves_out_a_message_that_is_marked_by_its_time(memory, tmp_path):
    memory.add("ana", [{"text": "Secret", "id": "s", "at": "2025-01-01"}, {"text": "Plain"}])
    export_file(memory, "ana", path := tmp_path / "agent_memory.json", "agent-memory")
    memory.forget("ana", ids=["s"])
    import_file(memory, "ana", path)
    assert texts(memory.history("ana")) == ["Plain"]


@pytest.mark.parametrize(
    "undated",
    [
        agent_memory("I live in Leeds."),
        agent_memory("I live in Leeds.") | {"user_preferences": {"last_seen": "2026-01-01T10:00:00"}},
        [conversation([("q", "I live in Leeds.", None)])],
        [{"uuid": "c", "chat_messages": [{"sender": "human", "text": "I live in Leeds."}]}],
    ],
)
def test_an_undated_import_does_not_override_dated_news(memory, bring, undated):
    memory.add("ana", [{"text": "I live in York.", "at": "2001-05-01"}])
    bring(undated)
    assert homes(memory) == ["York"]
    assert [message.details.get("undated", False) for message in memory.history("ana")] == [True, False]


def test_what_a_later_undated_file_adds_is_later(memory, bring):
    bring(agent_memory("Hello", "Well", "I live in Leeds."))
    bring(agent_memory("I live in Leeds.", "I live in York."))
    assert (homes(memory), len(memory.history("ana"))) == (["York"], 4)


def test_a_reply_stamped_before_its_question_still_follows_it(memory, bring):
    lines = [("q", "Which?", 5), ("r", "This.", 4), ("q2", "Why?", 9), ("r2", "Because.", 3)]
    bring([conversation(lines[:3])])
    bring([conversation(lines)])
    assert texts(memory.history("ana", "chatgpt:c")) == said(lines)


@pytest.mark.parametrize("exports", [(FIRST, EDITED), (EDITED, FIRST)], ids=["in order", "the older one last"])
def test_an_edited_question_sets_the_old_branch_aside(memory, bring, exports):
    assert [bring([conversation(lines)]).new_messages for lines in exports * 2] == [4, 2, 0, 0]
    assert texts(memory.history("ana", "chatgpt:c")) == said(EDITED)
    assert (memory.search("ana", "Leeds"), [fact.value for fact in memory.facts("ana", history=True)]) == ([], ["York"])


def test_two_versions_of_a_conversation_in_one_file_are_not_merged(memory, bring):
    assert bring([conversation(FIRST), conversation(EDITED)]).conversations == 1
    assert texts(memory.history("ana")) == said(EDITED)


def test_a_branch_that_was_set_aside_returns_when_it_goes_on(memory, bring):
    resumed = [*FIRST, ("q4", "Back again.", 20)]
    for lines in (FIRST, EDITED, resumed):
        bring([conversation(lines)])
    assert (texts(memory.history("ana")), homes(memory)) == (said(resumed), ["Leeds"])


def test_what_was_said_here_in_an_imported_thread_outlasts_an_edit_there(memory, bring):
    bring([conversation(FIRST)])
    memory.add("ana", [{"text": "Said here.", "thread": "chatgpt:c"}])
    bring([conversation(EDITED)])
    assert texts(memory.history("ana", "chatgpt:c")) == [*said(EDITED), "Said here."]


def test_the_report_counts_what_was_taken_and_names_why_the_rest_was_not(memory, bring):
    private = [conversation(FIRST, name, is_do_not_remember=True) for name in "ab"]
    report = bring([*private, conversation([], "blank"), conversation(FIRST[:1])])
    assert report.omissions() == ['2 conversations marked "do not remember"', "1 conversation with no text"]
    assert (report.conversations, texts(memory.history("ana"))) == (1, ["Hello"])


def test_of_two_versions_of_a_document_the_newer_stays_whole(memory, tmp_path):
    for name, passages in [
        ("old", ["Rent rules.", "Rent is 900.", "Rent is due."]),
        ("new", ["Rent rules.", "Rent is 950."]),
    ]:
        memory.learn("ana", Document("lease", "/lease", tuple(map(Passage, passages))))
        export_file(memory, "ana", tmp_path / name)
    assert import_with_report(memory, "ana", tmp_path / "old").left_out == {Reason.OLDER_DOCUMENT: 1}
    for name in ("old", "new"):
        import_file(memory, "bo", tmp_path / name)
    for user in ("ana", "bo"):
        assert sorted(texts(memory.search(user, "rent"))) == ["Rent is 950.", "Rent rules."]
        assert memory.documents(user) == ["/lease"]
