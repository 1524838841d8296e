"""Keys, and for whom each may act."""

import json
import re

import httpx
import pytest
from api_server import Api, bearing, conversations
from page_server import USER, serving
from talk import stored_bytes

from threadkeep.errors import InputError
from threadkeep.memory.keys import Keys

SECRET = "The safe's code is 4711-Zebra."


def operations(api, description):
    paths = api.get(api.base_url.join(description)).json()["paths"]
    return [(method, api.address + path[1:]) for path, methods in paths.items() for method in methods]


@pytest.fixture
def bob(api, memory):
    """Bob's client. Ana has a secret."""
    memory.add("ana", [{"id": "a1", "text": SECRET, "thread": "chat-1"}])
    with Api(api.address, Keys(memory).add("bob")) as client:
        yield client


def test_every_route_refuses_another_users_key(api, bob, memory, upstream):
    routes = [(method, url) for method, url in operations(api, "/v1/openapi.json") if "{user}" in url]
    assert len(routes) > 15
    for method, url in routes:
        assert bob.request(method, url.format(user="ana"), json={}).status_code == 403, url
    for method, url in [*operations(api, "/api/openapi.json"), ("post", f"{api.address}mcp")]:
        assert bob.request(method, url, headers={"X-Threadkeep-User": "ana"}).status_code == 403, url
    refused = [bob.chat("Hi", user="ana"), bob.get(f"{api.address}metrics")]
    refused += [
        bob.chat("Hi", user=None, headers={name: "ana"}) for name in ("X-Threadkeep-User", "X-OpenWebUI-User-Id")
    ]
    refused += [
        bob.post(f"users/bob/{name}", json={"query": "code", "shared": ["ana"]}) for name in ("search", "context")
    ]
    assert {answer.status_code for answer in refused} == {403}
    assert (bob.get("users").json()["users"], upstream.requests, conversations(memory)) == ([], [], [[SECRET]])


def test_every_route_refuses_no_key_a_wrong_one_and_a_revoked_one(api, bob, memory):
    urls = [*operations(api, "/v1/openapi.json"), *operations(api, "/api/openapi.json")]
    urls += [("post", f"{api.address}mcp"), ("get", f"{api.address}metrics")]
    assert bob.get("users").status_code == 200
    Keys(memory).revoke(bob.key)
    with httpx.Client(verify=False) as anyone:
        for headers in ({}, bearing("sk-other"), bearing(api.key[:-1]), bearing(bob.key)):
            assert {anyone.request(method, url, headers=headers).status_code for method, url in urls} == {401}
        assert anyone.get(f"{api.address}health").json() == {"status": "ok"}


def test_another_users_ids_name_nothing(bob, memory, upstream):
    answers = [
        bob.chat("What is the safe's code?", user=None, headers={"X-Threadkeep-Thread": "chat-1"}),
        bob.get("users/bob/history?thread=chat-1"),
        bob.post("users/bob/context", json={"query": "the safe's code", "thread": "chat-1"}),
        bob.post("users/bob/update", json={"id": "a1", "text": "Gone."}),
        bob.post("users/bob/summarize", json={"thread": "chat-1"}),
        bob.get(f"{bob.address}api/message?id=a1"),
        bob.get(f"{bob.address}api/messages?thread=chat-1"),
        bob.post(f"{bob.address}api/chat", json={"text": "What is the safe's code?", "thread": "chat-1"}),
        bob.post("users/bob/forget", json={"ids": ["a1"], "thread": "chat-1"}),
        bob.delete("users/bob"),
    ]
    assert "Zebra" not in "".join(answer.text for answer in answers) + json.dumps(upstream.requests)
    assert conversations(memory) == [[SECRET]]


def test_a_users_key_opens_the_page_for_that_user(bob, memory):
    bob.post(f"{bob.address}api/chat", json={"text": "2+3", "thread": "t"})
    assert bob.get(f"{bob.address}api/overview").json()["user"] == "bob"
    assert conversations(memory, "bob") == [["2+3", "Result: 5"]]


def test_without_a_key_the_server_is_one_users_until_one_is_made(memory, upstream):
    with serving(memory, model=f"m@{upstream.url}") as address, Api(address, "unused") as api:
        assert api.chat("Hello", user=None).status_code == 200
        assert "keys add" in api.chat("Hello", user="bob").json()["error"]["message"]
        assert api.get("users/bob/history").status_code == 403
        assert api.get("users", headers={"host": "rebound.example"}).status_code == 403
        assert [user["id"] for user in api.get("users").json()["users"]] == [USER]
        Keys(memory).add("bob")
        assert {api.get(url).status_code for url in ("users", f"{address}api/overview")} == {401}


def test_the_token_acts_for_the_served_user_alone(memory):
    with serving(memory, "s3cret") as address, Api(address, "s3cret") as api:
        assert [api.get(f"users/{user}/history").status_code for user in (USER, "bob")] == [200, 403]


def test_only_a_digest_of_a_key_is_stored(db, memory):
    keys = Keys(memory)
    secret = keys.add("ana")
    [key] = keys.listed()
    assert (keys.find(secret), keys.find(key.id), key.user) == (key, None, "ana")
    assert secret.removeprefix(key.id)[1:].encode() not in stored_bytes(db)
    keys.revoke(key.id)
    with pytest.raises(InputError, match="no such key"):
        keys.revoke(secret)


def test_a_key_past_its_rate_is_told_when_to_come_back_and_holds_no_other_up(api, memory):
    with Api(api.address, Keys(memory).add("bob", per_minute=1)) as bob:
        first, second = bob.chat("One", user="bob"), bob.chat("Two", user="bob")
    assert (first.status_code, second.status_code, api.get("users").status_code) == (200, 429, 200)
    assert 0 < int(second.headers["retry-after"]) <= 60
    assert conversations(memory, "bob") == [["One", "Noted."]]


def test_the_metrics_count_turns_and_hold_nothing_of_a_users(api):
    def chats():
        report = api.get(f"{api.address}metrics").text
        assert "zebra" not in report
        return sum(map(float, re.findall(r'threadkeep_chats_total{outcome="answered".*} (.*)', report)))

    before = chats()
    api.chat("zebra", user="zebra", model="zebra", headers={"X-Threadkeep-Thread": "zebra"})
    for path in ("users/zebra/history", "users/zebra/zebra", f"{api.address}zebra", f"{api.address}api/facts/zebra"):
        api.get(path)
    assert chats() == before + 1
