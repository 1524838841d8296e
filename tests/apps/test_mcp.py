import asyncio
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters

from threadkeep import Memory
from threadkeep.apps.mcp import build_server
from threadkeep.apps.mcp.tools import Tools

ROOT = Path(__file__).parents[2]


@pytest.fixture
def memory(sqlite_db):
    with Memory(sqlite_db, embeddings="none") as opened:
        yield opened


@pytest.fixture
def call(memory):
    """Call one tool with the SDK's client. Returns its result, or the text of its error."""

    async def calling(tool, arguments):
        async with Client(build_server(memory, "ana")) as client:
            result = await client.call_tool(tool, arguments)
        return result.content[0].text if result.is_error else result.structured_content

    return lambda tool, **arguments: asyncio.run(calling(tool, arguments))


def test_the_settings_in_the_docs_start_a_server_that_shares_the_users_memory(memory, sqlite_db):
    if not shutil.which("uv"):
        pytest.skip("uv is not installed")
    documented = re.search(r"```json\n(.*?)```", (ROOT / "docs/mcp.md").read_text(), re.DOTALL)[1]
    settings = json.loads(documented)["mcpServers"]["threadkeep"]
    this_environment = {"UV_PROJECT_ENVIRONMENT": sys.prefix, "UV_NO_SYNC": "1"}
    server = StdioServerParameters(
        command=settings["command"],
        args=[str(ROOT) if argument == "/path/to/threadkeep" else argument for argument in settings["args"]],
        env=this_environment | {"THREADKEEP_DB": sqlite_db, "THREADKEEP_EMBEDDER": "none"},
    )
    memory.add("ana", [{"text": "The spare key is under the blue flowerpot."}])

    async def converse():
        async with Client(server) as client:
            await client.call_tool("remember", {"text": "我住在北京。"})
            return await client.call_tool("recall", {"query": "where is the spare key?"})

    assert "flowerpot" in asyncio.run(converse()).structured_content["hits"][0]["text"]
    assert [fact.value for fact in memory.facts("ana")] == ["北京"]


def test_standard_output_holds_only_the_protocol_and_langgraph_is_never_loaded(sqlite_db, tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", "threadkeep.apps.cli", "mcp", "--db", sqlite_db]
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    requests = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": {"name": "remember", "arguments": {"text": "I like tea."}}},
    ]
    no_embedder = {"THREADKEEP_EMBEDDER": str(tmp_path / "missing"), "HF_HUB_OFFLINE": "1"}  # which is warned of
    with (
        (tmp_path / "stderr").open("w") as stderr,
        subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=stderr, env=os.environ | no_embedder
        ) as server,
    ):
        for request in requests:
            server.stdin.write(json.dumps({"jsonrpc": "2.0", **request}).encode() + b"\n")
            server.stdin.flush()
            if "id" in request:
                assert not json.loads(server.stdout.readline())["result"].get("isError")
        assert server.communicate()[0] == b""
    printed = (tmp_path / "stderr").read_text()
    assert server.returncode == 0
    assert "embedding model" in printed
    assert "threadkeep.memory.api" in printed and "langgraph" not in printed


def test_each_tool_describes_itself_and_says_whether_it_destroys(memory):
    async def listing():
        async with Client(build_server(memory, "ana")) as client:
            return (await client.list_tools()).tools

    tools = asyncio.run(listing())
    assert {tool.name: (tool.annotations.read_only_hint, tool.annotations.destructive_hint) for tool in tools} == {
        "remember": (False, False),
        "recall": (True, False),
        "list": (True, False),
        "update": (False, True),
        "facts": (True, False),
        "profile": (True, False),
        "forget": (False, True),
    }
    for tool in tools:
        assert tool.description and tool.output_schema
        assert all(argument["description"] for argument in tool.input_schema["properties"].values())


def test_a_newer_statement_ends_the_older_fact(call):
    assert [fact["text"] for fact in call("remember", text="I live in Porto.")["facts"]] == ["You live in Porto."]
    call("remember", text="I moved to Lisbon.")
    assert [fact["value"] for fact in call("facts")["facts"]] == ["Lisbon"]
    assert [bool(fact["until"]) for fact in call("facts", history=True)["facts"]] == [True, False]


@pytest.mark.parametrize("text", ["null", "42", '["a list"]', '{"a": 1}'])
def test_text_that_looks_like_json_is_kept_as_written(call, memory, text):
    call("remember", text=text)
    assert [message.text for message in memory.history("ana")] == [text]


def test_recall_keeps_to_dates_and_cuts_a_long_text_to_the_part_that_matters(call, memory):
    long = "Nothing happened that day. " * 400 + "The kayak is in the shed."
    memory.add("ana", [{"text": long, "at": "2024-05-01"}, {"text": "I sold the kayak.", "at": "2025-05-01"}])
    [hit] = call("recall", query="kayak", until="2024-12-31")["hits"]
    assert hit["shortened"] and "in the shed" in hit["text"] and len(hit["text"]) < 2_100


def test_forget_takes_the_id_of_a_message_or_a_fact_and_can_be_previewed(call, memory):
    note = call("remember", text="The door code is 4711.")["id"]
    fact = call("remember", text="I live in Porto.")["facts"][0]["id"]
    call("remember", text="I like tea.")
    preview = call("forget", ids=[note, fact], dry_run=True)
    assert (preview["erased"], len(preview["messages"]), len(memory.history("ana"))) == (False, 2, 3)
    done = call("forget", ids=[note, fact, "nothing"])
    assert (done["erased"], done["unknown_ids"]) == (True, ["nothing"])
    assert [message.text for message in memory.history("ana")] == ["I like tea."]


@pytest.mark.parametrize("arguments", [{}, {"ids": []}, {"ids": [""]}, {"everything": True}])
def test_naming_nothing_erases_nothing(call, memory, arguments):
    call("remember", text="I like tea.")
    assert isinstance(call("forget", **arguments), str)  # an error
    assert len(memory.history("ana")) == 1


def test_another_users_memory_is_out_of_reach(call, memory):
    memory.add("bob", [{"id": "b1", "text": "I live in Oslo."}])
    assert "no argument 'user'" in call("recall", query="Oslo", user="bob")
    assert call("recall", query="Oslo")["hits"] == []
    assert call("facts")["facts"] == []
    assert call("forget", ids=["b1"])["erased"] is False
    assert len(memory.history("bob")) == 1


def test_a_mistake_is_explained_to_the_model(call):
    assert "is empty" in call("remember", text=" ")
    assert "the limit is 100,000" in call("remember", text="x" * 100_001)
    assert "must be a date" in call("recall", query="tea", since="last week")


def test_projects_keep_their_notes_apart_and_share_what_has_none(memory, call):
    call("remember", text="We deploy billing with Helm.", project="billing", date="2026-03-01")
    call("remember", text="We deploy the shop with rsync.", project="shop")
    call("remember", text="I never deploy at night.")
    assert {hit["project"] for hit in call("recall", query="deploy", project="billing")["hits"]} == {"billing", None}
    [note] = call("list", project="billing")["notes"]
    assert (note["at"][:10], call("list", limit=1)["left_out"]) == ("2026-03-01", 2)

    async def in_the_shop():
        async with Client(build_server(memory, "ana", "shop")) as client:
            await client.call_tool("remember", {"text": "The shop runs on Debian."})
            await client.call_tool("remember", {"text": "I use tabs everywhere.", "project": "*"})
            return (await client.call_tool("list", {})).structured_content["notes"]

    assert [note["text"] for note in asyncio.run(in_the_shop())][::-1] == [
        "We deploy the shop with rsync.",
        "The shop runs on Debian.",
    ]


def test_an_outdated_note_is_updated_or_else_ranked_below_its_replacement(call):
    old = call("remember", text="The tests run with nose.", date="2025-01-01")["id"]
    new = call("remember", text="Since the migration to the new layout, the tests run with pytest instead.")["id"]
    assert [hit["id"] for hit in call("recall", query="how do the tests run with nose?")["hits"]] == [new, old]
    call("update", id=old, text="The linter is ruff.")
    assert "nose" not in str([call("recall", query="tests nose"), call("list")])
    assert "No note has" in call("update", id="x", text="y")


def test_an_unknown_argument_is_an_error_and_nothing_is_done(call):
    note = call("remember", text="Keep me.")["id"]
    assert "no argument 'dryrun'" in call("forget", ids=[note], dryrun=True)
    assert len(call("list")["notes"]) == 1


def test_remember_stores_a_text_once_in_a_project_unless_its_fact_has_ended(sqlite_db):
    with Memory(sqlite_db, embeddings="none") as memory:
        tools = Tools(memory, "ana", None)
        first = tools.remember("I live in Porto.").id
        assert tools.remember(" I live in  Porto.").id == first
        assert tools.remember("Use tabs.").id != tools.remember("Use tabs.", project="shop").id
        tools.remember("I live in Lisbon.")
        assert tools.remember("I live in Porto.").id != first
        assert [fact.value for fact in memory.facts("ana")] == ["Porto"]
