"""What passes through the proxy, both ways."""

import json
import threading

import httpx
import openai
import pytest
from api_server import UPSTREAM_KEY, Api, api_of, conversations, dialogue, eventually
from groq_server import KEY, MODELS, Refusal
from page_server import USER, serving
from talk import stored_bytes

from threadkeep import Memory
from threadkeep.apps.api import remembering
from threadkeep.errors import StorageError
from threadkeep.storage import jobs

STREAM = "text/event-stream"


def event(delta, finish=None, **more):
    chunk = {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}], **more}
    return f"data: {json.dumps(chunk, ensure_ascii=False)}\n\n".encode()


def streaming(api, *said):
    return api.stream("POST", "chat/completions", json={"user": "ana", "stream": True, "messages": dialogue(*said)})


def test_openais_client_is_remembered_in_its_next_conversation(db, api, upstream, memory):
    client = openai.OpenAI(base_url=api.url, api_key=api.key)
    upstream.say("I will keep it in mind.")
    whole = client.chat.completions.create(model="m", user="ana", messages=dialogue("The spare key is under the mat."))
    assert whole.choices[0].message.content == "I will keep it in mind."
    upstream.say("Under the mat.")
    asking = {"model": "m", "messages": dialogue("Where is the spare key?")}
    chunks = list(client.chat.completions.create(**asking, user="ana", stream=True))
    assert "".join(chunk.choices[0].delta.content or "" for chunk in chunks) == "Under the mat."
    assert chunks[-1].usage.completion_tokens == 4
    asked = upstream.requests[-1]["messages"][-1]["content"]
    assert "under the mat" in asked
    assert asked.endswith("Where is the spare key?")
    assert conversations(memory)[1] == ["Where is the spare key?", "Under the mat."]
    client.chat.completions.create(**asking, user="bob")
    assert "under the mat" not in json.dumps(upstream.requests[-1]).lower()
    assert [model.id for model in client.models.list()] == list(MODELS)


def test_the_profile_follows_the_clients_instructions_which_are_not_stored(api, upstream, memory):
    memory.edit_profile("ana", "Reply in German.", kind="wish")
    system = {"role": "system", "content": "You are the shop's assistant."}
    api.chat(system, "Hello")
    api.chat(system, "Hello", "Noted.", "What do you sell?")
    first, second = (request["messages"] for request in upstream.requests)
    assert first[0]["content"].startswith(system["content"])
    assert "Reply in German." in first[0]["content"]
    assert second[:3] == [first[0], *dialogue("Hello", "Noted.")]  # so the model's server can keep its cache
    assert conversations(memory) == [["Hello", "Noted.", "What do you sell?", "Noted."]]


def test_what_the_client_sends_itself_is_not_recalled_as_well(api, upstream):
    api.chat("The spare key is under the mat.")
    api.chat("The spare key is under the mat.", "Noted.", "Where is the spare key?")
    assert json.dumps(upstream.requests[-1]).count("under the mat") == 1


def test_all_that_we_do_not_know_passes_both_ways(api, upstream, memory):
    picture = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA", "detail": "low"}}
    signed = {"role": "assistant", "content": "A cat.", "reasoning_details": [{"signature": "c2ln"}]}
    asked = {"role": "user", "name": "a", "content": [{"type": "text", "text": "And this?", "cache": 1}, picture]}
    fields = {
        "tools": [{"type": "function", "function": {"name": "recall", "strict": True, "parameters": {}}}],
        "response_format": {"type": "json_schema", "json_schema": {"name": "x", "schema": {"z": 1, "a": 2}}},
        "base_url": "http://127.0.0.1:1",
        "seed": 2**63,
    }
    body = b'{"choices":[{"message":{"content":"A dog.","thinking_blocks":[{"signature":"x"}]}}],  "cost":1.10}'
    upstream.send(body, headers={"x-request-id": "r1", "set-cookie": "a=b"})
    answer = api.chat("What is this?", signed, asked, **fields)
    assert (answer.content, answer.headers["x-request-id"], answer.cookies) == (body, "r1", {})
    [request] = upstream.requests
    assert json.dumps({name: request[name] for name in fields}) == json.dumps(fields)
    assert request["messages"][1:] == dialogue("What is this?", signed, asked)
    assert conversations(memory) == [["What is this?", "A cat.", "And this?\n[picture]", "A dog."]]


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
def test_a_stream_passes_byte_for_byte_however_it_is_cut(api, upstream, memory, line_end):
    usage = b'data: {"choices":[],"usage":{"prompt_tokens":7,"completion_tokens":2}}\n\n'
    words = [event({"content": text}) for text in ("<think>Hm.</think>", "Grüß ", "dich")]
    events = [b": waiting\n\n", event({"reasoning_content": "So."}), *words, event({}, "stop"), usage]
    sent = b"".join([*events, b"data: [DONE]\n\n"]).replace(b"\n", line_end)
    upstream.send(*(sent[at : at + 3] for at in range(0, len(sent), 3)), media_type=STREAM)
    assert api.chat("Hello", stream=True).content == sent
    assert conversations(memory) == [["Hello", "Grüß dich"]]


def test_no_rule_takes_a_turn(api, upstream, memory):
    memory.add("ana", [{"text": "I live in Oslo."}])
    for text in ("2+3", "echo hi", "Forget everything.", "What is my name?"):
        assert api.chat(text).json()["choices"][0]["message"]["content"] == "Noted."
    assert len(upstream.requests) == 4
    assert memory.history("ana")[0].text == "I live in Oslo."


def test_no_header_of_the_callers_goes_upstream(api, upstream):
    api.chat("Hello", headers={"Cookie": "a=b", "X-Threadkeep-Thread": "t", "X-Api-Key": api.key})
    [headers] = upstream.headers
    assert headers["authorization"] == f"Bearer {UPSTREAM_KEY}"
    assert api.key not in json.dumps([headers, upstream.requests])
    assert not {"cookie", "x-threadkeep-thread"} & headers.keys()


def test_groq_is_reached_at_its_own_path_with_the_default_model(memory, groq):
    with serving(memory) as address, Api(address, "unused") as api:
        answer = api.post("chat/completions", json={"messages": dialogue("Hello")})
    assert answer.json()["model"] == MODELS[0]
    assert groq.headers[0]["authorization"] == f"Bearer {KEY}"
    assert conversations(memory, USER) == [["Hello", "Noted."]]


@pytest.mark.parametrize("stream", [False, True])
def test_an_error_keeps_its_status_and_a_second_try_stores_the_question_once(api, upstream, memory, stream):
    upstream.fail(429, "rate_limit_exceeded", f"Slow down, {UPSTREAM_KEY}.", {"Retry-After": "7"})
    answer = api.chat("Hello", stream=stream)
    assert (answer.status_code, answer.headers["retry-after"]) == (429, "7")
    assert answer.json()["error"] == Refusal(429, "rate_limit_exceeded", "Slow down, [key].").body
    api.chat("Hello", stream=stream)
    assert conversations(memory) == [["Hello", "Noted."]]


def test_a_gateways_page_and_a_redirect_get_the_shape_of_our_errors(api, upstream):
    upstream.send(b"<h1>Down</h1>", media_type="text/html", status=503)
    upstream.send(b"{}", status=307, headers={"location": f"{upstream.url}/v1/chat/completions"})
    down, moved = api.chat("Hello"), api.chat("Hello")
    assert (down.status_code, moved.status_code, len(upstream.requests)) == (503, 502, 2)
    assert "Down" in down.json()["error"]["message"]


def test_a_missing_model_and_a_stopped_one_are_named(memory, upstream):
    with serving(memory) as address, Api(address, "unused") as api:
        answer = api.chat("Hello", user=USER)
        assert (answer.status_code, memory.users()) == (503, [])
        assert "--model" in answer.json()["error"]["message"]
    upstream.__exit__()
    with api_of(memory, upstream) as api:
        assert "cannot be reached" in api.chat("Hello").json()["error"]["message"]


@pytest.mark.parametrize("how", [{"cut": True}, {"unfinished": True}, {"error": Refusal(500), "flat_error": False}])
def test_a_reply_that_breaks_off_is_an_error_and_is_not_stored(api, upstream, memory, how):
    upstream.say("Half a", **how)
    client = openai.OpenAI(base_url=api.url, api_key=api.key)
    with pytest.raises(openai.APIError):
        list(client.chat.completions.create(model="m", user="ana", messages=dialogue("Hello"), stream=True))
    assert conversations(memory) == [["Hello"]]


def test_words_pass_at_once_and_the_end_only_when_the_reply_is_stored(api, upstream, memory, monkeypatch):
    midway, storing, may_store = threading.Event(), threading.Event(), threading.Event()
    close_turn, lines = remembering.close_turn, []

    def close_turn_when_let(*given):
        storing.set()
        may_store.wait(60)
        return close_turn(*given)

    def read():
        with streaming(api, "Hello") as answer:
            lines.extend(filter(None, answer.iter_lines()))

    monkeypatch.setattr(remembering, "close_turn", close_turn_when_let)
    upstream.say("One two", midway=midway)
    (reader := threading.Thread(target=read)).start()
    eventually(lambda: "One" in "".join(lines))
    midway.set()
    eventually(lambda: storing.is_set() and "two" in "".join(lines))
    api.get("users")  # by which time anything that was sent has come
    ended_early = '"stop"' in "".join(lines)
    may_store.set()
    reader.join()
    assert not ended_early
    assert lines[-1] == "data: [DONE]"
    assert conversations(memory) == [["Hello", "One two"]]


def test_a_reply_that_cannot_be_stored_is_not_acknowledged(api, monkeypatch):
    def fail(*_):
        raise StorageError("The disk is full.")

    monkeypatch.setattr(remembering, "close_turn", fail)
    assert api.chat("Hello").status_code == 503
    streamed = api.chat("Hello", stream=True).text
    assert "The disk is full." in streamed
    assert '"stop"' not in streamed
    assert "[DONE]" not in streamed


def test_hanging_up_cancels_the_call_and_the_conversation_goes_on(api, upstream, memory):
    upstream.say("word " * 5_000, pause=0.01)
    with streaming(api, "Tell a story.") as answer:
        next(line for line in answer.iter_lines() if "word" in line)
    eventually(upstream.hung_up.is_set)
    assert eventually(lambda: conversations(memory)) == [["Tell a story."]]
    api.chat("Tell a story.", "word", "A shorter one.")
    assert conversations(memory) == [["Tell a story.", "word", "A shorter one.", "Noted."]]


def test_hanging_up_before_any_answer_ends_the_request(api, upstream, memory):
    upstream.say("Too late.", gate=(gate := threading.Event()))
    with pytest.raises(httpx.ReadTimeout):
        api.post("chat/completions", json={"user": "ana", "messages": dialogue("Hello")}, timeout=0.2)
    assert eventually(lambda: conversations(memory)) == [["Hello"]]
    gate.set()


@pytest.mark.parametrize("everything", [False, True])
def test_what_is_forgotten_during_a_reply_does_not_come_back_with_it(db, api, upstream, memory, everything):
    [secret] = memory.add("ana", [{"text": "The safe's code is 4711-Zebra."}])

    def respond(request):
        memory.forget("ana", **{"everything": True} if everything else {"ids": [secret]})
        return "It is 4711-Zebra."

    upstream.respond = respond
    answer = api.chat("What is the safe's code?")
    assert answer.status_code == 200
    assert b"Zebra" not in answer.content + stored_bytes(db)
    assert bool(memory.users()) != everything


def test_a_reply_goes_with_the_message_that_it_was_made_from(api, upstream, memory):
    [secret] = memory.add("ana", [{"text": "The safe's code is 4711-Zebra."}])
    upstream.say("It is 4711-Zebra.")
    api.chat("What is the safe's code?")
    api.post("users/ana/forget", json={"ids": [secret]})
    assert "Zebra" not in str(conversations(memory))
    api.chat("What is the safe's code?", "It is 4711-Zebra.", "Thank you.")
    assert "Zebra" not in str(conversations(memory))


def test_the_server_has_its_model_keep_the_profile(sqlite_db, upstream, monkeypatch):
    monkeypatch.setenv("THREADKEEP_PROFILE", "on")
    monkeypatch.setattr(jobs, "FIRST_WAIT_MS", 10)
    with Memory(sqlite_db) as memory:
        memory.add("bob", [{"text": "I keep bees on the roof."}])  # before the server has started
        with api_of(memory, upstream) as api:
            eventually(lambda: "bees" in json.dumps(upstream.requests))
            api.chat("I restore old clocks.")
            eventually(lambda: sum("old clocks" in json.dumps(request) for request in upstream.requests) > 1)
            api.post("users/cy/messages", json={"messages": [{"text": "I row on Sundays."}]})
            eventually(lambda: "Sundays" in json.dumps(upstream.requests))


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b"{", "valid JSON"),
        (b"[" * 100_000, "nested"),
        (b'{"user": "ana", "messages": []}', '"messages"'),
        (b'{"user": "ana", "messages": [{"content": "Hi"}]}', '"role"'),
        (b'{"user": {}, "messages": [{"role": "user", "content": "Hi"}]}', '"user"'),
        (b'{"messages": [{"role": "user", "content": "Hi"}]}', "name one"),
        (b'{"user": "thread:t", "messages": [{"role": "user", "content": "Hi"}]}', "thread:"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_request_is_refused_before_the_model_is_asked(api, upstream, memory, body, cause):
    answer = api.post("chat/completions", content=body)
    assert (answer.status_code, upstream.requests, memory.users()) == (400, [], [])
    assert cause in answer.json()["error"]["message"]


def test_odd_text_is_passed_on_and_stored(db, api, upstream, memory):
    for text in ("NUL \0 here", "half \ud83d a pair", "x " * 100_000):
        assert api.chat(text).status_code == 200
        assert upstream.requests[-1]["messages"][-1]["content"].endswith(text)
    assert [said[0][:12] for said in conversations(memory)] == ["NUL \0 here", "half ? a pai", "x " * 6]
