"""Real clients, pointed at the server by their base URL."""

import asyncio
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import httpx2
import pytest
from api_server import bearing, conversations
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from threadkeep.memory.keys import Keys

NODE = Path(__file__).with_name("node")


def run(*command, **variables):
    done = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL, env=os.environ | variables)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()


@pytest.fixture
def node(api):
    if not (shutil.which("node") and (NODE / "node_modules").exists()):
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up("Node.js or its packages are missing: run `npm ci --prefix tests/apps/api/node`")
    return lambda *arguments: run("node", *arguments, BASE_URL=api.url, KEY=api.key)


def test_openai_for_npm(node, upstream, memory):
    upstream.say("Kept.")
    upstream.say("Under the mat.")
    upstream.fail(429, "rate_limit_exceeded", "Slow down.", {"Retry-After": "7"})
    printed = json.loads(node(NODE / "openai.js"))
    assert printed == {"whole": "Kept.", "streamed": "Under the mat.", "refusal": [429, "rate_limit_exceeded", "7"]}
    assert "under the mat" in upstream.requests[1]["messages"][-1]["content"]
    assert conversations(memory, "José")[1] == ["Where is the spare key?", "Under the mat."]


def test_the_vercel_ai_sdk_with_a_streamed_tool_loop(node, upstream, memory):
    memory.add("ana", [{"text": "I live in Oslo."}])
    upstream.call("weather", {"city": "Oslo"}, text="Let me look.")
    upstream.call("weather", {"city": "Bergen"}, more_calls=[("weather", {"city": "Molde"})])
    upstream.say("It rains in all three.")
    assert json.loads(node(NODE / "ai-sdk.js")) == ["Let me look.It rains in all three.", "Noted."]
    assert all("Oslo" in request["messages"][0]["content"] for request in upstream.requests)
    assert conversations(memory)[1:] == [
        [
            "How is the weather here?",
            'Let me look.\nweather({"city": "Oslo"})',
            "Rain in Oslo",
            'weather({"city": "Bergen"})\nweather({"city": "Molde"})',
            "Rain in Bergen",
            "Rain in Molde",
            "It rains in all three.",
            "Thank you.",
            "Noted.",
        ]
    ]


def test_a_typescript_client_is_generated_from_the_description(node, api, tmp_path):
    (tmp_path / "node_modules").symlink_to(NODE / "node_modules")
    for name in ("package.json", "typed.ts"):
        shutil.copy(NODE / name, tmp_path)
    node("node_modules/openapi-typescript/bin/cli.js", f"{api.url}/openapi.json", "--output", "threadkeep.d.ts")
    node("node_modules/typescript/bin/tsc", "--strict", "--skipLibCheck", "--module", "nodenext", "typed.ts")
    assert json.loads(node("typed.js")) == ["The spare key is under the mat.", "bad_request"]


def test_llm(api, upstream, memory, tmp_path):
    model = {"model_id": "kept", "model_name": "m", "api_base": api.url, "api_key_name": "threadkeep"}
    (tmp_path / "extra-openai-models.yaml").write_text(json.dumps([model]))
    (tmp_path / "keys.json").write_text(json.dumps({"threadkeep": Keys(memory).add("ana")}))
    memory.add("ana", [{"text": "The spare key is under the mat."}])
    for arguments in (["-m", "kept", "Hello"], ["--continue", "Where is the spare key?"]):
        assert run(sys.executable, "-m", "llm", *arguments, LLM_USER_PATH=str(tmp_path)) == "Noted."
    assert "under the mat" in upstream.requests[-1]["messages"][-1]["content"]
    assert conversations(memory)[1:] == [["Hello", "Noted.", "Where is the spare key?", "Noted."]]


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_the_mcp_sdk_reaches_the_memory_of_its_keys_user(api, memory, mode):
    async def converse(user, headers):
        async with (
            httpx2.AsyncClient(headers=headers, timeout=60) as http,
            Client(streamable_http_client(f"{api.address}mcp", http_client=http), mode=mode) as client,
        ):
            await client.call_tool("remember", {"text": f"The spare key is under {user}'s mat."})
            hits = (await client.call_tool("recall", {"query": "spare key"})).structured_content["hits"]
            return [hit["text"] for hit in hits]

    async def both():
        named = bearing(api.key) | {"X-Threadkeep-User": "bob"}
        return await asyncio.gather(converse("ana", bearing(Keys(memory).add("ana"))), converse("bob", named))

    assert asyncio.run(both()) == [[f"The spare key is under {user}'s mat."] for user in ("ana", "bob")]
