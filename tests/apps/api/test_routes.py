"""`Memory`'s methods over HTTP."""

import json
import os
import re
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path
from urllib.parse import quote

import pytest
from api_server import eventually
from talk import say, stored_bytes

from threadkeep import build_graph
from threadkeep.apps.api import app, upkeep
from threadkeep.storage.sqlite.database import SqliteDatabase

DOCS = Path(__file__).parents[3] / "docs/server.md"


def add(api, *texts, user="ana", **more):
    answer = api.post(f"users/{quote(user, safe='')}/messages", json={"messages": [{"text": t, **more} for t in texts]})
    return answer.json()["ids"]


def pages(api, path, key, **parameters):
    listed, after = [], {}
    while True:
        page = api.get(path, params={"limit": 2, **parameters, **after}).json()
        assert len(page[key]) <= 2
        listed += page[key]
        if page["next"] is None:
            return listed
        after = {"after": page["next"]}


def test_what_is_added_is_found_and_forgotten(db, api):
    said = [{"role": "user", "content": "The spare key is under the mat."}, {"role": "assistant", "content": "Good."}]
    ids = api.post("users/ana/messages", json={"messages": said, "thread": "t"}).json()["ids"]
    question = {"query": "Where is the spare key?"}
    hit = api.post("users/ana/search", json=question).json()["hits"][0]
    assert (hit["id"], hit["thread"], hit["text"]) == (ids[0], "t", said[0]["content"])
    context = api.post("users/ana/context", json=question).json()
    assert "under the mat" in context["text"]
    assert ids[0] in [source["id"] for source in context["sources"]]
    assert [(user["id"], user["messages"]) for user in api.get("users").json()["users"]] == [("ana", 2)]
    assert api.delete("users/ana").json() == {"messages": 2}
    assert (api.get("users").json()["users"], api.post("users/ana/search", json=question).json()["hits"]) == ([], [])


def test_each_change_shows_in_the_next_reading(api):
    def get(name):
        return api.get(f"users/ana/{name}").json()[name]

    def post(name, **body):
        return api.post(f"users/ana/{name}", json=body).raise_for_status()

    [message] = add(api, "I live in Oslo.")
    post("update", id=message, text="I live in Porto.", metadata={"project": "shop"})
    assert len(api.get("users/ana/history", params={"where": '{"project": "shop"}'}).json()["messages"]) == 1
    post("correct", fact=get("facts")[0]["id"], value="Faro")
    assert [fact["value"] for fact in get("facts")] == ["Faro"]
    entry = post("edit_profile", text="Reply in German.", kind="wish").json()["id"]
    assert entry in [each["id"] for each in get("profile")]
    post("forget", facts=[entry], dry_run=True)
    assert post("forget", facts=[entry]).json()["profile"][0]["text"] == "Reply in German."
    post("set_preference", key="colour", value=["red"])
    assert get("preferences")["colour"] == ["red"]
    assert api.post("users/ana/learn?name=a.txt", content=b"Bees dance to show the way.").json()["passages"] == 1
    assert get("documents") == ["a.txt"]


def test_an_export_of_one_user_is_imported_for_another(api, memory):
    add(api, "I live in Oslo.", "I like tea.")
    imported = api.post("users/bob/import", content=api.get("users/ana/export").content)
    assert imported.json()["new_messages"] == 2
    assert [message.text for message in memory.history("bob")] == ["I live in Oslo.", "I like tea."]


def test_pages_hold_each_item_once(db, api, memory):
    for number in range(5):
        add(api, f"Late {number}", f"Later {number}", thread=f"t{number % 3}")
        add(api, f"Early {number}", thread="t0", at=f"2020-01-0{5 - number}")
        add(api, "Hello", user=f"user/{number}")
    for filters in ({}, {"thread": "t0"}, {"until": "2021-01-01"}, {"thread": "none"}):
        listed = pages(api, "users/ana/history", "messages", **filters)
        assert [message["id"] for message in listed] == [message.id for message in memory.history("ana", **filters)]
    assert sorted(thread["id"] for thread in pages(api, "users/ana/threads", "threads")) == ["t0", "t1", "t2"]
    assert [user["id"] for user in pages(api, "users", "users")] == ["ana", *(f"user/{n}" for n in range(5))]


@pytest.mark.parametrize("user", ["a/b", "a%2Fb", "ana@example.com", "小明 ?#", "auth0|1", "learn"])
def test_any_id_names_just_that_user(api, memory, user):
    add(api, "Hello", user=user)
    assert [each.id for each in memory.users()] == [user]


def test_a_users_id_is_never_taken_for_a_thread_that_has_no_user(api, memory, upstream):
    say(build_graph(db=memory), "My name is Zoe.", thread="t1", user=None)
    assert memory.history("t1")
    assert api.get("users").json()["users"] == []
    assert api.get("users/thread:t1/history").status_code == 400
    answers = [api.get(f"users/t1/{name}") for name in ("history", "history?last=5", "facts", "profile", "export")]
    answers += [api.post(f"users/t1/{name}", json={"query": "name"}) for name in ("search", "context")]
    answers += [api.delete("users/t1"), api.chat("What is my name?", user="t1")]
    assert "Zoe" not in "".join(answer.text for answer in answers) + json.dumps(upstream.requests)
    assert "Zoe" in memory.history("thread:t1")[0].text


def test_every_refusal_has_one_shape_and_changes_nothing(api, memory):
    add(api, "Hello")
    note = {"messages": [{"text": "Hi"}]}
    for answer, status, cause in [
        (api.post("users/ana/messages?user=bob", json=note), 400, "'user'"),
        (api.post("users/ana/messages", json=note | {"user": "bob"}), 400, "body.user"),
        (api.post("users/ana/messages", json={"messages": [{"text": "Hi"}, {"text": "x", "at": "soon"}]}), 400, "soon"),
        (api.post("users/ana/forget", json={"everything": True, "dryrun": True}), 400, "dryrun"),
        (api.post("users/ana/forget", json={}), 400, "Name what"),
        (api.delete("users/ana?dry_run=true"), 400, "dry_run"),
        (api.post("users/ana/search", content=b"{", headers={"content-type": "application/json"}), 400, "JSON"),
        (api.post("users/ana/search", content=b"[" * 99_999, headers={"content-type": "application/json"}), 400, ""),
        (api.get("users/ana/history?after=x"), 400, "next"),
        (api.get("users/%ff/history"), 400, "UTF-8"),
        (api.get("users/ana/nothing"), 404, "openapi.json"),
        (api.put("users/ana/messages"), 405, "openapi.json"),
        (api.post("users/ana/messages", content=b" " * (app.JSON_BYTES + 1)), 413, "16"),
        (api.post("chat/completions", content=iter([b" " * app.CHAT_BYTES, b" "])), 413, "32"),
        (api.get("users", headers={"origin": "http://localhost:1"}), 403, "other sites"),
    ]:
        error = answer.json()["error"]
        assert (answer.status_code, error.keys()) == (status, {"message", "type", "code"}), error
        assert cause in error["message"]
    assert [(user.id, user.messages) for user in memory.users()] == [("ana", 1)]


def test_forgetting_deletes_at_once_and_the_file_is_rewritten_once_for_all(api, memory, sqlite_db, monkeypatch):
    wipe, wipes = SqliteDatabase.wipe, []
    monkeypatch.setattr(SqliteDatabase, "wipe", lambda self: wipes.append(wipe(self)))
    for user in ("ana", "bob", "cy"):
        add(api, "The code is Zebra.", user=user)
        api.delete(f"users/{user}")
    assert (memory.users(), wipes) == ([], [])
    monkeypatch.setattr(upkeep, "WIPE_SECONDS", 0.01)
    with upkeep.keeping_up(memory, None):
        eventually(lambda: wipes)
        assert b"Zebra" not in stored_bytes(sqlite_db)
    memory.forget("dee", ids=memory.add("dee", [{"text": "The library wipes at once."}]))
    assert len(wipes) == 2


def test_what_is_older_than_the_retention_goes_for_every_user(db, memory):
    old, recent = (datetime.now(UTC) - timedelta(days=days) for days in (31, 29))
    for user in ("ana", "bob", "thread:t"):
        memory.add(user, [{"text": "I live in Oslo.", "at": old}, {"text": "I like tea.", "at": recent}])
    with upkeep.keeping_up(memory, 30):
        eventually(lambda: [user.messages for user in memory.users()] == [1, 1, 1])
    assert [fact.value for fact in memory.facts("bob")] == ["tea"]
    assert b"Oslo" not in stored_bytes(db)


def test_schemathesis_finds_no_answer_that_the_description_does_not_allow(api):
    # Much that has the right shape is refused for its meaning, such as an unknown ID.
    options = "--checks all --exclude-checks positive_data_acceptance --phases fuzzing --max-examples 12"
    options += " --generation-deterministic --suppress-health-check all --no-color --no-shrink"
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{api.url}/openapi.json", *options.split()]
    # Only the chat takes headers. Broken ones are no HTTP, and are refused before they reach the app.
    chat = '[[operations]]\ninclude-path = "/v1/chat/completions"\ngeneration.mode = "positive"\n'
    Path("schemathesis.toml").write_text(f'[parameters]\n"path.user" = "ana"\n{chat}')
    add(api, "I live in Oslo.", "I like tea.")
    done = subprocess.run([*command, "-H", f"Authorization: Bearer {api.key}"], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_docs_list_every_route_and_their_example_runs(api):
    docs, described = DOCS.read_text(), api.get("openapi.json").json()["paths"]
    routes = {(method.upper(), path) for path, methods in described.items() for method in methods}
    listed = re.findall(r"`(GET|POST|DELETE) ((?:/v1|…)/[^`]+)`", docs)
    assert {(method, path.replace("…", "/v1/users/{user}")) for method, path in listed} == routes
    for example in re.findall(r"```sh\n(curl .*?)```", docs, re.DOTALL):
        example = example.replace("8765", str(api.base_url.port))
        done = subprocess.run(example, shell=True, capture_output=True, text=True, env=os.environ | {"KEY": api.key})
        assert (done.returncode, '"error"' in done.stdout) == (0, False), done.stdout
    assert "under the mat" in done.stdout
