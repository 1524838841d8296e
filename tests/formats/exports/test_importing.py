"""ChatGPT's and Claude's exports, and how a file is recognised."""

import json
import zipfile
from datetime import UTC, datetime
from io import BytesIO

import pytest

from threadkeep.errors import FormatError
from threadkeep.formats import limits
from threadkeep.formats.exports.importing import read_export
from threadkeep.records import Message
from threadkeep.transfer import ThreadTitle

START = 1_700_000_000


def node(parent, role, *parts, kind="text", seconds=None, **more):
    content = {"content_type": kind, "parts": parts}
    time = seconds and START + seconds
    return {"parent": parent, "message": {"author": {"role": role}, "content": content, "create_time": time, **more}}


def chatgpt(name="c1", **changes):
    mapping = {
        "root": {"parent": None, "message": None},
        "rules": node("root", "system", "Be kind."),
        "profile": node("rules", "user", "About me", metadata={"is_visually_hidden_from_conversation": True}),
        "ask": node("profile", "user", {"asset_pointer": "f"}, "Which bird?", kind="multimodal_text", seconds=1),
        "retry": node("ask", "assistant", "A crow.", seconds=9),
        "think": node("ask", "assistant", "Hm", kind="thoughts"),
        "search": node("think", "assistant", "birds", recipient="web"),
        "found": node("search", "tool", "Results"),
        "reply": node("found", "assistant", 'A \ue200entity\ue202["bird","wren"]\ue201.\ue200cite\ue202turn0\ue201'),
        "voice": node("reply", "user", {"text": "Thanks"}, kind="multimodal_text", seconds=5),
    }
    return {"id": name, "title": "Birds", "create_time": START, "current_node": "voice", "mapping": mapping} | changes


def said(uuid, sender, text, minute, **more):
    return {"uuid": uuid, "sender": sender, "text": text, "created_at": f"2025-05-01T10:{minute:02}:00Z", **more}


def claude(*messages, **more):
    return {"uuid": "c1", "name": "Soup", "chat_messages": messages, **more}


@pytest.fixture
def save(tmp_path):
    def save(content, zipped=False):
        path = tmp_path / "download"
        if not zipped:
            path.write_text(json.dumps(content))
            return path
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, member in content.items():
                archive.writestr(name, member if isinstance(member, bytes) else json.dumps(member))
        return path

    return save


def messages(path):
    return [entry for entry in read_export(path).entries() if isinstance(entry, Message)]


def texts(path):
    return [message.text for message in messages(path)]


def test_chatgpt_gives_what_the_user_last_saw_with_its_dates(save):
    export = read_export(save([chatgpt()]))
    *found, title = export.entries()
    assert [(each.role, each.text, each.at.timestamp() - START) for each in found] == [
        ("user", "Which bird?", 1),
        ("assistant", "A wren.", 1),
        ("user", "Thanks", 5),
    ]
    assert (export.format, title) == ("chatgpt", ThreadTitle("chatgpt:c1", "Birds"))
    assert list(export.entries()) == [*found, title]


def test_chatgpt_without_a_current_node_ends_at_the_newest_message(save):
    assert texts(save(chatgpt(current_node=None))) == ["Which bird?", "A crow."]


def test_conversations_that_share_message_ids_each_stay_whole(save):
    assert len({message.id for message in messages(save([chatgpt("c1"), chatgpt("c2")]))}) == 6


def test_a_split_zip_is_read_in_order_without_its_other_files(save):
    members = {
        "export/conversations-001.json": [chatgpt("c2")],
        "export/conversations-000.json": [chatgpt("c1")],
        "export/conversations-002.json": [],
        "export/file-1.json": [chatgpt("attached")],
        "__MACOSX/export/._conversations-000.json": b"\x00\x05",
    }
    assert [each.thread for each in messages(save(members, zipped=True))][::3] == ["chatgpt:c1", "chatgpt:c2"]


def test_a_zips_members_are_recognised_under_any_name(save):
    members = {"chats.dat": [claude(said("a", "human", "Hi", 0))], "users.json": [{"uuid": "u"}], "a.png": b"\x89PNG"}
    assert read_export(save(members, zipped=True)).format == "claude"


def test_the_folder_of_an_unzipped_export_is_read(tmp_path):
    (tmp_path / "conversations.json").write_text(json.dumps([chatgpt()]), encoding="utf-16")
    assert len(messages(tmp_path)) == 3


@pytest.mark.parametrize(("leaf", "last"), [(None, "Lentils?"), ("c", "Leeks?")])
def test_claude_follows_the_last_branch(save, leaf, last):
    conversation = claude(
        said("a", "human", "Soup?", 0, parent_message_uuid="00000000-0000-4000-8000-000000000000"),
        said("b", "assistant", "Which?", 1, parent_message_uuid="a"),
        said("d", "human", "Lentils?", 3, parent_message_uuid="b"),
        said("c", "human", "Leeks?", 2, parent_message_uuid="b"),
        current_leaf_message_uuid=leaf,
    )
    assert texts(save([conversation])) == ["Soup?", "Which?", last]


def test_claude_without_parents_or_ids_keeps_every_message(save):
    found = messages(save([claude(*[said(None, "human", "ok", 0, parent_message_uuid=None)] * 2)]))
    assert len({message.id for message in found}) == 2
    assert found[0].at == datetime(2025, 5, 1, 10, tzinfo=UTC)


def test_claude_leaves_out_thinking_and_keeps_attachments_as_documents(save):
    blocks = [{"type": "thinking", "thinking": "Hm"}, {"type": "text", "text": "Add salt."}, {"type": "tool_use"}]
    files = [{"file_name": "recipe.txt", "extracted_content": "I am a chef."}]
    conversation = claude(
        said("a", "human", "", 0, attachments=files), said("b", "assistant", "Hm Add salt.", 1, content=blocks)
    )
    assert [(each.role, each.text, each.document) for each in messages(save([conversation]))] == [
        ("document", "I am a chef.", "recipe.txt"),
        ("assistant", "Add salt.", None),
    ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ([chatgpt(), 7], "conversation 2.*expected an object"),
        ([chatgpt(mapping={"m": {"message": {}}})], "conversation 1.*message m, in message.author: field required"),
        ([chatgpt(mapping={"m": node("m", "user", "Hi")})], "message m: it is its own ancestor"),
        ([chatgpt(create_time=1e30)], "create_time"),
        ([claude(said("a", "human", "Hi", 0, created_at="03/04/2025"))], "message 1, in created_at: '03/04/2025'"),
        ([claude(said("a", "human", "Hi", 0), said("a", "human", "Ho", 1))], "message 2.*same uuid"),
        ({"name": "a package"}, "not the JSON of a memory"),
        ([], "not the JSON of a memory"),
    ],
)
def test_a_broken_export_names_the_file_the_place_and_the_cause(save, content, cause):
    with pytest.raises(FormatError, match=f"download: .*{cause}"):
        messages(save(content))


@pytest.mark.parametrize("part", [b"", b'[{"mapping": ', b'[{"title": "x"}]'])
def test_a_broken_part_of_a_split_export_is_not_skipped(save, part):
    with pytest.raises(FormatError, match=r"conversations-001\.json in"):
        messages(save({"conversations-000.json": [chatgpt()], "conversations-001.json": part}, zipped=True))


def test_half_a_zip_is_called_damaged(save):
    path = save({"conversations.json": [chatgpt()]}, zipped=True)
    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(FormatError, match="zip is damaged"):
        read_export(path)


def test_a_zip_that_grows_past_the_limit_is_refused(save, monkeypatch):
    monkeypatch.setattr(limits, "UNZIPPED_BYTES", 1000)
    with pytest.raises(FormatError, match="would unzip"):
        read_export(save({"conversations.json": b" " * 1_000_000}, zipped=True))


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(FormatError, match=r"gone\.zip: No such file"):
        read_export(tmp_path / "gone.zip")


def zipped(members):
    with zipfile.ZipFile(content := BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, member in members.items():
            archive.writestr(name, member if isinstance(member, bytes) else json.dumps(member))
    return content.getvalue()


def threads(path):
    return list(dict.fromkeys(message.thread for message in messages(path)))


PORTAL = {
    "Activity/Conversations__u-chatgpt-0001.zip": zipped({f"conversations-00{n}.json": [chatgpt(n)] for n in "01"}),
    "Activity/Conversations__u-chatgpt-0002.zip": zipped({"conversations-002.json": [chatgpt("2")]}),
    "Activity/Files__u-0001.zip": zipped({"conversations.json": [chatgpt("attached")]}),
    "report.html": b"<p>",
}


def test_the_privacy_portals_zip_of_zips_is_read_zipped_or_not(save, tmp_path):
    with zipfile.ZipFile(path := save(PORTAL, zipped=True)) as archive:
        archive.extractall(tmp_path / "unzipped")
    assert threads(path) == threads(tmp_path / "unzipped") == ["chatgpt:0", "chatgpt:1", "chatgpt:2"]


def test_a_zip_within_a_zip_has_the_same_limit(save, monkeypatch):
    monkeypatch.setattr(limits, "UNZIPPED_BYTES", 100_000)
    with pytest.raises(FormatError, match="would unzip"):
        read_export(save({"conversations.zip": zipped({"conversations.json": b" " * 1_000_000})}, zipped=True))


def test_claudes_manifest_says_what_to_download_and_then_leads_to_it(tmp_path):
    names = ["conversations-000.zip", "conversations-001.zip", "projects-000.zip"]
    listed = [{"filename": name, "export_url": "https://example.org/secret"} for name in names]
    (manifest := tmp_path / "manifest-1.json").write_text(json.dumps({"data_files": listed}))
    for path in (manifest, tmp_path):
        with pytest.raises(FormatError, match=r"Download conversations-000\.zip, conversations-001\.zip from"):
            read_export(path)
    for number, name in enumerate(names[:2]):
        conversation = claude(said("a", "human", "Hi", 0), uuid=number)
        (tmp_path / name).write_bytes(zipped({"conversations.json": [conversation]}))
    assert threads(manifest) == threads(tmp_path) == ["claude:0", "claude:1"]


@pytest.mark.parametrize(
    ("marked", "text"),
    [
        ('Try <product_entity|["turn0product3","Oak Stool 2"]>.', "Try Oak Stool 2."),
        ('<products|{"selections":[["turn0product1","Oak"],["turn0product2","Elm"]]}>', "Oak, Elm"),
        ('See <entity|["film","A \\"Wet\\" Day",0]>.', 'See A "Wet" Day.'),
        ("At <url|the mill|https://example.org/mill>.", "At the mill (https://example.org/mill)."),
        ("At <url|the mill|turn0search1>.<cite|turn0search1><entity|[cut>", "At the mill."),
        ("It floats【12:3†guide.pdf】. 【注意】", "It floats. 【注意】"),
        (':::writing{variant="email"}\nDear Bo,\n\nThanks.\n:::\nDone.', "Dear Bo,\n\nThanks.\nDone."),
    ],
)
def test_chatgpts_marks_give_way_to_the_names_in_them(save, marked, text):
    reply = node(None, "assistant", marked.translate(str.maketrans("<>|", "\ue200\ue201\ue202")))
    assert texts(save([chatgpt(mapping={"m": reply})])) == [text]


def test_claudes_inline_thinking_goes_and_an_artifacts_text_stays(save):
    reply = '<antThinking>A poem\nwill do.</antThinking>Here:<antArtifact title="Rain">It pours.</antArtifact>'
    conversation = claude(
        said("a", "human", "What is <antThinking>x</antThinking>?", 0), said("b", "assistant", reply, 1)
    )
    assert texts(save([conversation])) == ["What is <antThinking>x</antThinking>?", "Here:\nIt pours."]
