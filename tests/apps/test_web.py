import json
import re
import signal
import subprocess
import sys
import threading
from contextlib import contextmanager
from pathlib import Path
from uuid import UUID

import httpx
import pytest
from page_server import USER, serving

from threadkeep import Memory, ThreadkeepError
from threadkeep.apps.web import sizes
from threadkeep.apps.web.highlights import highlight, wanted_words
from threadkeep.apps.web.markdown import to_plain
from threadkeep.apps.web.rendering import to_html
from threadkeep.apps.web.server import listen, serve
from threadkeep.records import Document, Passage

DOCS = Path(__file__).parents[2] / "docs/page.md"


@pytest.fixture
def memory(sqlite_db):
    with Memory(sqlite_db, embeddings="none") as opened:
        yield opened


@contextmanager
def client_of(memory, token=None):
    with serving(memory, token) as address, httpx.Client(base_url=f"{address}api/", timeout=60, verify=False) as client:
        yield client


@pytest.fixture
def api(memory):
    with client_of(memory) as client:
        yield client


def turn(api, text, thread="t", **more):
    return [json.loads(line) for line in api.post("chat", json={"text": text, "thread": thread, **more}).iter_lines()]


def texts(records):
    return [record["text"] for record in records]


def test_a_thread_is_paged_without_gaps_although_its_messages_share_their_times(db):
    with Memory(db, embeddings="none") as memory, client_of(memory) as api:
        # Stored out of order, so that neither the time nor the number alone gives the order.
        numbers = [*range(10, 20), *range(10)]
        memory.add(USER, [{"id": n, "text": str(n), "thread": "a/b", "at": f"202{n // 10}-01-01"} for n in numbers])
        memory.add(USER, [{"id": "other", "text": "Elsewhere.", "speaker": "Ana"}])

        def page(**where):
            found = api.get("messages", params={"thread": "a/b", "limit": 3, **where}).json()
            return found["earlier"], [int(text) for text in texts(found["messages"])], found["later"]

        assert page() == (True, [17, 18, 19], False)
        assert page(side="after") == (False, [0, 1, 2], True)
        assert page(side="before", mark=11) == (True, [8, 9, 10], True)
        assert page(side="before", mark=3) == (False, [0, 1, 2], True)
        assert page(side="after", mark=8) == (True, [9, 10, 11], True)
        assert page(side="after", mark=16) == (True, [17, 18, 19], False)
        assert page(side="around", mark=10) == (True, [9, 10, 11], True)
        assert page(side="around", mark=0) == (False, [0, 1], True)
        assert api.get("messages", params={"thread": "a/b", "mark": "other"}).status_code == 404
        assert api.get("speakers").json() == ["Ana", "user"]


def test_a_reply_is_explained_by_what_the_model_was_sent(groq, api, memory):
    memory.add(USER, [{"text": "I live in Porto."}, {"text": "The kayak is in the shed.", "thread": "boats"}])
    turn(api, "2+2")
    reply = turn(api, "Where is the kayak?")[-1]
    turn(api, "3+3")
    why = api.get("why", params={"id": reply["id"]}).json()
    assert (why["route"], why["model"], why["forgotten"]) == ("none", "openai/gpt-oss-20b", 0)
    assert why["input_tokens"] > why["output_tokens"] > 0
    assert texts(why["window"]) == [message["content"] for message in groq.requests[0]["messages"][1:-1]] != []
    assert texts(why["facts"]) == ["You live in Porto."]
    assert (why["recalled"][0]["text"], why["recalled"][0]["thread"]) == ("The kayak is in the shed.", "boats")


def test_a_turn_goes_on_when_its_client_hangs_up_and_can_be_followed(groq, api, memory):
    groq.say("First second.", midway=(go_on := threading.Event()))
    with api.stream("POST", "chat", json={"text": "Tell me a story."}) as response:
        thread = json.loads(next(response.iter_lines()))["thread"]
    assert api.get("overview").json()["running"] == {str(UUID(thread)): "Tell me a story."}
    with api.stream("POST", "chat/follow", json={"thread": thread}) as response:
        go_on.set()
        assert json.loads(list(response.iter_lines())[-1])["text"] == "First second."
    assert [message.text for message in memory.history(USER)] == ["Tell me a story.", "First second."]


def test_forgetting_everything_takes_a_running_turns_question_too(groq, api, memory):
    groq.say("Too late.", delay=60)
    with api.stream("POST", "chat", json={"text": "Tell me a story."}) as response:
        groq.wait_for_requests(1)
        api.post("forget", json={"everything": True})
        assert json.loads(list(response.iter_lines())[-1]) == {"type": "stopped"}
    assert memory.history(USER) == []


@contextmanager
def half_answered(api, groq, draft):
    """Stops the turn on leaving."""
    groq.say([draft, " and more."], pause=60)
    with api.stream("POST", "chat", json={"text": "Where is the kayak?", "thread": "t"}) as response:
        events = map(json.loads, response.iter_lines())
        question, _ = next(events)["question"], next(events)
        yield question
        api.post("chat/stop", json={"thread": "t"})
        assert list(events)[-1] == {"type": "stopped"}


@pytest.mark.parametrize("when", ["during the stream", "afterwards"])
@pytest.mark.parametrize("target", [{"ids": ["m"]}, {"everything": True}])
def test_a_stopped_reply_goes_with_what_it_was_made_from(groq, api, memory, when, target):
    memory.add(USER, [{"id": "m", "text": "The kayak is in the Zanzibar shed."}])
    with half_answered(api, groq, "It is in the Zanzibar shed"):
        if when == "during the stream":
            memory.forget(USER, **target)
    if when == "afterwards":
        assert memory.history(USER)[-1].text == "It is in the Zanzibar shed"
        memory.forget(USER, **target)
    assert "Zanzibar" not in api.get("export").text


def test_forgetting_a_thread_as_it_was_shown_keeps_nothing_of_a_running_reply(groq, api, memory):
    memory.add(USER, [{"text": "Hello.", "thread": "t"}])
    with half_answered(api, groq, "Outside"):
        as_of = api.post("forget", json={"thread": "t", "dry_run": True}).json()["as_of"]
        api.post("forget", json={"thread": "t", "as_of": as_of})
    assert "Outside" not in api.get("export").text


def test_versions_keep_their_records_and_go_together_when_one_is_forgotten(groq, db):
    with Memory(db, embeddings="none") as memory, client_of(memory) as api:

        def window(reply):
            return texts(api.get("why", params={"id": reply["id"]}).json()["window"])

        asked = turn(api, "I live in Porto, you know.")[0]["question"]
        before = turn(api, "Tell me a story.")[-1]
        turn(api, "I live in Braga, you know.", again=asked)
        between = turn(api, "Tell me a joke.")[-1]
        old, _ = api.get("messages?thread=t").json()["messages"][0]["versions"]["ids"]
        chosen = api.put("version", json={"thread": "t", "id": old}).json()["id"]
        after = turn(api, "Tell me a riddle.")[-1]
        assert [fact.value for fact in memory.facts(USER)] == ["Porto"]
        towns = [window(reply)[0].split()[3] for reply in (before, between, after)]
        assert towns == ["Porto,", "Braga,", "Porto,"]
        assert window(after) == [message["content"] for message in groq.requests[-1]["messages"][1:-1]]
        erasure = memory.forget(USER, ids=[chosen])
        assert (len(erasure.messages), len(erasure.replies)) == (2, 2)


def test_why_shows_the_text_from_before_an_edit_and_calls_an_old_record_inexact(groq, api, memory):
    memory.add(USER, [{"id": "m", "text": "The kayak is in the shed.", "thread": "boats"}])
    reply = turn(api, "Where is the kayak?")[-1]
    memory.update(USER, "m", text="The kayak is sold.")
    why = api.get("why", params={"id": reply["id"]}).json()
    assert (texts(why["recalled"]), why["exact"]) == (["The kayak is in the shed."], True)
    api.post("forget", json={"everything": True})
    api.post("imports?name=old.jsonl", content=(DOCS.parents[1] / "tests/releases/format1/export.jsonl").read_bytes())
    old = next(message for message in memory.history(USER) if message.details.get("usage", {}).get("window"))
    why = api.get("why", params={"id": old.id}).json()
    assert why["window"] and not why["exact"]


def test_why_gives_no_excerpt_for_one_that_was_not_sent(groq, api, memory):
    diary = "Nothing happened that day. " * 400 + "The kayak is in the shed. " + "It rained again. " * 400
    said = zip([diary, "I see.", "Hello.", "Hi."], ["user", "assistant"] * 2, strict=True)
    memory.add(USER, [{"text": text, "role": role, "thread": "t"} for text, role in said])
    why = api.get("why", params={"id": turn(api, "Where is the kayak?")[-1]["id"]}).json()
    _, *dialogue, last = (message["content"] for message in groq.requests[0]["messages"])
    assert texts(why["window"]) == dialogue and why["window"][0]["shortened"]
    assert why["recalled"] and all(text in last for text in texts(why["recalled"]))


@pytest.mark.parametrize("route", ["reply", "tool", "summary"])
def test_why_lists_what_the_recorded_request_held(groq, api, memory, route):
    memory.add(USER, [{"text": "I live in Porto."}, {"text": "The lease is in the drawer."}])
    memory.edit_profile(USER, "Has a parrot.")
    memory.learn(USER, Document("lease.md", "/lease.md", (Passage("The lease runs for eleven months."),)))
    if route == "tool":
        groq.call("calculator", {"expression": "11*30"})
    groq.say("It is **short**.")
    reply = turn(api, "summarise lease.md" if route == "summary" else "How long is the lease?")[-1]
    why, sent = api.get("why", params={"id": reply["id"]}).json(), str(groq.requests[0]["messages"])
    assert (why["model"], why["input_tokens"] > 0) == ("openai/gpt-oss-20b", True)
    listed = str([why[part] for part in ("profile", "facts", "recalled", "quoted")])
    for words in ("parrot", "Porto", "drawer", "eleven months"):
        assert (words in listed) == (words in sent)
    assert "eleven months" in listed
    assert ("<strong>" in str(api.get("message", params={"id": reply["id"]}).json()["html"])) == (route != "tool")


def test_the_default_embedder_is_promised_for_english_only(sqlite_db):
    with Memory(sqlite_db) as memory, client_of(memory) as api:
        assert [code for code, reads in api.get("overview").json()["by_meaning"].items() if reads] == ["en"]


def test_our_own_replies_are_not_read_as_markdown(api):
    turn(api, "echo 2*3*4")
    reply = api.get("messages", params={"thread": "t"}).json()["messages"][-1]
    assert "2*3*4" in reply["text"] and reply["html"] is None


def test_another_users_memory_is_out_of_reach(api, memory):
    memory.add("bob", [{"id": "b1", "text": "I live in Oslo.", "thread": "bobs"}])
    memory.add(USER, [{"text": "Hello."}])
    for path in ("messages?thread=bobs", "message?id=b1", "why?id=b1", f"facts/{memory.facts('bob')[0].id}"):
        assert api.get(path).status_code == 404
    assert api.get("search?query=Oslo").json() == []
    assert api.get("search?query=Oslo&user=bob").status_code == 400
    assert "another user" in turn(api, "1+1", "bobs")[-1]["detail"]
    api.post("forget", json={"thread": "bobs"})
    assert len(memory.history("bob")) == 1


def test_bad_input_is_refused_with_its_cause_and_changes_nothing(api, memory):
    memory.add(USER, [{"id": "m", "text": "I like tea."}])
    for method, path, body, cause in [
        ("POST", "chat", {"text": " "}, "empty"),
        ("POST", "chat", {"text": "x" * 100_001}, "100,000"),
        ("POST", "chat", {"text": "half a pair \ud83d"}, "Unicode"),
        ("POST", "chat", {"text": "Hi", "thread": "document:1"}, "not a conversation"),
        ("POST", "chat", {"again": "m", "thread": "another"}, "no such question"),
        ("PUT", "title", {"thread": "document:1", "title": "x"}, "not a conversation"),
        ("PUT", "title", {"thread": "none", "title": "x"}, "no such thread"),
        ("POST", "forget", {}, "Name what to forget"),
        ("POST", "forget", {"ids": ["m"], "dryrun": True}, "dryrun"),
        ("POST", "forget", {"everything": "no"}, "boolean"),
        ("PUT", "facts/none", {"value": "x"}, "No fact"),
        ("PUT", "preferences", {"key": "summary_length", "value": "vast"}, "short, medium or long"),
        ("GET", "search?query=tea&since=soon", None, "must be a date"),
        ("GET", "messages?thread=t&limit=0", None, "limit"),
        ("POST", "documents?name=photo.png", "x", "Cannot read photo.png: we do not read .png"),
        ("POST", "imports?name=my%20list.json", [1], "Cannot import my list.json"),
    ]:
        response = api.request(method, path, content=json.dumps(body), headers={"content-type": "application/json"})
        assert (response.status_code, cause in response.json()["detail"]) == (400, True), response.text
    assert [message.id for message in memory.history(USER)] == ["m"]


def test_a_files_name_is_only_a_name_and_no_copy_stays_behind(memory, tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(scratch))
    with client_of(memory) as api:
        assert api.post("documents", params={"name": "../笔记.md"}, content="Tea.").json() == {"passages": 1}
        assert "Tea." in api.get("export").text
    assert memory.documents(USER) == ["笔记.md"]
    assert list(scratch.iterdir()) == []


@pytest.mark.parametrize("chunked", [False, True])
def test_a_body_over_the_limit_is_refused(api, memory, monkeypatch, chunked):
    monkeypatch.setitem(sizes.UPLOAD_BYTES, "/api/documents", 3_000_000)

    def status(path, size):
        body = b'{"text": "1+1"}'.ljust(size)
        content = iter([body[:9], body[9:]]) if chunked else body
        return api.post(path, content=content, headers={"content-type": "application/json"}).status_code

    assert [status("chat", sizes.JSON_BYTES + more) for more in (0, 1)] == [200, 413]
    assert status("documents?name=a.txt", 3_000_001) == 413
    assert memory.documents(USER) == []


def test_other_sites_and_other_host_names_are_refused(api, memory):
    memory.add(USER, [{"text": "Hello."}])
    port = api.base_url.port
    for headers in [
        {"host": f"other.test:{port}"},
        {"host": f"localhost.other.test:{port}", "origin": f"http://localhost.other.test:{port}"},
        {"origin": "http://other.test"},
        {"origin": f"http://127.0.0.1:{port + 1}"},
        {"origin": "null"},
        {"sec-fetch-site": "same-site"},
    ]:
        assert api.get("overview", headers=headers).status_code == 403, headers
        assert api.post("forget", json={"everything": True}, headers=headers).status_code == 403, headers
    assert len(memory.history(USER)) == 1
    for host in (f"localhost:{port}", f"[::1]:{port}"):
        assert api.get("overview", headers={"host": host, "origin": f"http://{host}"}).status_code == 200


def test_with_a_token_every_route_needs_it_under_any_host_name(memory):
    with client_of(memory, "s3cret") as api:
        right = {"authorization": "Bearer s3cret", "host": "home.test"}
        for path, methods in api.get("openapi.json", headers=right).json()["paths"].items():
            for method in methods:
                for headers in ({}, {"authorization": "Bearer s3cre"}):
                    assert api.request(method, path.removeprefix("/api/"), headers=headers).status_code == 401


def test_serving_is_refused_beyond_loopback_without_a_token_or_on_a_port_in_use(sqlite_db):
    with pytest.raises(ThreadkeepError, match="THREADKEEP_TOKEN"):
        serve(sqlite_db, USER, host="0.0.0.0", port=0)
    with listen("127.0.0.1", 0) as taken, pytest.raises(ThreadkeepError, match="is in use"):
        serve(sqlite_db, USER, port=taken.getsockname()[1])
    assert not Path(sqlite_db).exists()


def test_the_command_prints_only_its_address_and_keeps_a_running_question_at_ctrl_c(groq, memory, sqlite_db):
    groq.say("Too late.", delay=60)
    options = ["--db", sqlite_db, "--user", USER, "--port", "0", "--token", "s3cret", "--no-open"]
    command = [sys.executable, "-m", "threadkeep.apps.cli", "serve", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as server:
        try:
            address = re.fullmatch(r"Threadkeep is at (http://127\.0\.0\.1:\d+/) .*\n", server.stderr.readline())[1]
            request = {"json": {"text": "Tell me a story."}, "headers": {"authorization": "Bearer s3cret"}}
            with httpx.stream("POST", f"{address}api/chat", timeout=60, **request):
                groq.wait_for_requests(1)
                server.send_signal(signal.SIGINT)
                assert (server.communicate(timeout=60), server.returncode) == (("", ""), 0)
        finally:
            server.kill()
    assert [message.text for message in memory.history(USER)] == ["Tell me a story."]


def test_the_docs_list_every_route_and_their_example_runs(api):
    docs, described = DOCS.read_text(), api.get("openapi.json").json()["paths"]
    routes = {(method.upper(), path) for path, methods in described.items() for method in methods}
    assert set(re.findall(r"`(GET|POST|PUT) (/api/[^`]+)`", docs)) == routes
    example = re.search(r"```sh\n(curl .*?)```", docs, re.DOTALL)[1].replace("8765", str(api.base_url.port))
    printed = subprocess.run(example, shell=True, capture_output=True, text=True, check=True).stdout
    assert printed.splitlines()[-1].endswith('"text": "Result: 17"}')
    assert api.get(api.base_url.join("/docs")).status_code == 404


@pytest.mark.parametrize(
    ("query", "text", "marked"),
    [
        ("the hiking trips", "We hiked on the trip.", ["hiked", "trip"]),
        ("evora cafe", "Um cafe\u0301 em Évora", ["cafe\u0301", "Évora"]),
        ("北京", "我住在北京，用Python工作。", ["北京"]),
        ("python", "我用Python工作。", ["Python"]),
        ("Hund", "Wir sind mit den Hunden im Park.", ["Hunden"]),
        ("tea NOT coffee", "Tea,\nnot coffee.", ["Tea"]),
    ],
)
def test_highlights_match_as_search_does_and_lose_no_text(query, text, marked):
    segments = highlight(text, wanted_words(query))
    assert [segment.text for segment in segments if segment.match] == marked
    assert "".join(segment.text for segment in segments) == text


@pytest.mark.parametrize("target", ["javascript:x()", "JaVa&#83;cript:x()", "data:text/html,x", "file:///x", "/api/x"])
def test_markdown_links_only_to_the_web_or_to_mail(target):
    assert "<a" not in to_html(f"[a]({target}) <{target}> [b][c]\n\n[c]: {target}")


def test_a_quotation_has_the_words_without_the_markup():
    assert to_plain("# Plan\n\n**Grill** the `fish`\nslowly\n\n|a|\n|-|\n|b|") == "Plan\nGrill the fish\nslowly\na\nb"
