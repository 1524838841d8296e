"""The command itself: its workers, its signals, and what the Dockerfile runs."""

import json
import re
import resource
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import httpx
import psutil
import pytest
from api_server import UPSTREAM_KEY, Api, command_serving, conversations, eventually
from groq_server import Reply
from talk import stored_bytes

from threadkeep import Memory
from threadkeep.memory.keys import Keys

ROOT = Path(__file__).parents[3]


def keys(*arguments):
    command = [sys.executable, "-m", "threadkeep.apps.cli", "keys", *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def workers_of(server, api):
    """Those that have a client now."""
    port = api.base_url.port
    children = psutil.Process(server.pid).children()
    return [child for child in children if any(c.laddr.port == port and c.raddr for c in child.net_connections())]


def is_refusing(address):
    with suppress(httpx.TransportError):
        httpx.get(f"{address}health", timeout=1, verify=False)
        return False
    return True


def test_no_acknowledged_turn_is_lost_when_a_worker_is_killed_amid_streams(postgres_db, upstream):
    holding, killed, held = threading.Event(), threading.Event(), []
    acknowledged, broken, stop = {f"user-{number}": [] for number in range(6)}, [], threading.Event()

    def respond(request):
        if holding.is_set():
            held.append(request)
        return Reply(f"Reply number {len(upstream.requests)}.", midway=killed if held else None)

    def talk(user):
        said = acknowledged[user]
        with Api(api.address, api.key) as client:
            while not stop.is_set():
                question = f"Question {len(said)}?"
                try:
                    events = client.chat(*said, question, user=user, stream=True).text
                except httpx.TransportError:
                    broken.append(user)
                    question += " I lost you."
                    events = client.chat(*said, question, user=user, stream=True).text
                assert events.endswith("data: [DONE]\n\n")
                said += [question, "".join(re.findall(r'"content": "(.*?)"', events))]

    def go_on_for_two_turns():
        goals = {user: len(said) + 4 for user, said in acknowledged.items()}
        eventually(lambda: all(len(acknowledged[user]) >= goal for user, goal in goals.items()))

    upstream.respond = respond
    with (
        Memory(postgres_db) as memory,
        command_serving("--db", postgres_db, "--workers", "2", "--model", f"m@{upstream.url}") as (
            server,
            address,
            log,
        ),
        Api(address, Keys(memory).add(None)) as api,
        ThreadPoolExecutor(len(acknowledged)) as pool,
    ):
        talking = [pool.submit(talk, user) for user in acknowledged]
        try:
            go_on_for_two_turns()
            holding.set()
            eventually(lambda: len(held) == len(acknowledged))
            workers_of(server, api)[0].kill()
            killed.set()
            go_on_for_two_turns()
        finally:
            stop.set()
            for each in talking:
                each.result()
        counted = re.search(r'chats_total{outcome="answered".*} (.*)', api.get(f"{address}metrics").text)[1]
        Keys(memory).add("bob")
        Keys(memory).revoke(api.key)
        assert {api.get("users", headers={"Connection": "close"}).status_code for _ in range(10)} == {401}
        assert "Traceback" not in log.read_text()
        stored = {user: conversations(memory, user) for user in acknowledged}
    assert broken
    assert float(counted) >= sum(map(len, acknowledged.values())) / 2  # of all workers, the dead one too
    assert stored == {user: [said] for user, said in acknowledged.items()}


@pytest.mark.parametrize("workers", ["1", "2"])
def test_sigterm_finishes_running_turns_and_then_wipes_the_file(sqlite_db, memory, upstream, workers):
    upstream.say("One two three.", midway=(midway := threading.Event()))
    memory.add("bob", [{"text": "The code is Zebra."}])
    options = "--db", sqlite_db, "--workers", workers, "--model", f"m@{upstream.url}"
    with (
        command_serving(*options) as (server, address, log),
        Api(address, Keys(memory).add(None)) as api,
        ThreadPoolExecutor() as pool,
    ):
        api.delete("users/bob")
        running = pool.submit(api.chat, "Count.", stream=True)
        upstream.wait_for_requests(1)
        server.send_signal(signal.SIGTERM)
        eventually(lambda: is_refusing(address))
        midway.set()
        assert running.result().text.endswith("data: [DONE]\n\n")
        assert server.wait(60) == 0
        assert not re.search(f"Traceback|{api.key}|{UPSTREAM_KEY}|bob", log.read_text())
    assert conversations(memory) == [["Count.", "One two three."]]
    assert b"Zebra" not in stored_bytes(sqlite_db)


def test_a_low_limit_on_open_files_is_raised_for_many_streams(upstream):
    limits, all_there = resource.getrlimit(resource.RLIMIT_NOFILE), threading.Barrier(50)
    upstream.respond = lambda request: Reply("Hello.", gate=all_there)
    resource.setrlimit(resource.RLIMIT_NOFILE, (100, limits[1]))
    try:
        with command_serving("--model", f"m@{upstream.url}") as (_, address, _), Api(address, "unused") as api:
            resource.setrlimit(resource.RLIMIT_NOFILE, limits)
            with ThreadPoolExecutor(all_there.parties) as pool:
                answers = list(pool.map(lambda number: api.chat(str(number), user=None, stream=True), range(50)))
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    assert all(answer.text.endswith("[DONE]\n\n") for answer in answers)


def test_keys_are_made_listed_and_revoked_in_the_terminal(sqlite_db, memory, monkeypatch):
    monkeypatch.setenv("THREADKEEP_DB", sqlite_db)
    monkeypatch.setenv("THREADKEEP_USER", "ana")  # which must not narrow a key
    [secret] = keys("add").splitlines()
    [listed] = json.loads(keys("list", "--json"))
    assert (Keys(memory).find(secret).user, listed["user"]) == (None, None)
    assert secret.startswith(listed["id"]) and secret not in str(listed)
    keys("revoke", listed["id"])
    assert not Keys(memory).exist()


def test_the_containers_command_and_health_check_work_on_postgres(postgres_db, monkeypatch):
    dockerfile = (ROOT / "Dockerfile").read_text()
    check, command = (json.loads(written) for written in re.findall(r"CMD (\[.*\])", dockerfile))
    monkeypatch.setenv("THREADKEEP_DB", postgres_db)
    with Memory() as memory:
        key = Keys(memory).add("ana")
    on_loopback = [word.replace("0.0.0.0", "127.0.0.1") for word in command]
    assert on_loopback[0] == "serve"
    with command_serving(*on_loopback[1:]) as (_, address, _), Api(address, key) as api:
        subprocess.run([sys.executable, *(w.replace("8765", str(api.base_url.port)) for w in check[1:])], check=True)
        assert api.post("users/ana/messages", json={"messages": [{"text": "Hello"}]}).status_code == 200
