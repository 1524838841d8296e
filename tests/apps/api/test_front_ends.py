"""Requests of the shapes that Open WebUI and LibreChat send. Neither program runs here."""

import json

import pytest
from api_server import conversations, dialogue

OPEN_WEBUI = {"X-OpenWebUI-User-Id": "ana", "X-OpenWebUI-Chat-Id": "c1"}
HISTORY = "<chat_history>\nUSER: I live in Oslo.\nASSISTANT: Noted.\n</chat_history>"
CHORES = [
    f"### Task:\nGenerate a title.\n### Chat History:\n{HISTORY}",
    f"### Task:\nSuggest follow-up questions.\n### Chat History:\n{HISTORY}",
    "Provide a concise, 5-word-or-less title for the conversation.\n\nConversation:\nUser: I live in Oslo.",
    "Analyze this conversation and provide:\n1. The language\n2. A concise title\n\nUser: I live in Oslo.",
]


def test_open_webuis_headers_name_the_user_and_the_thread(api, memory):
    api.chat("Hello", user=None, headers=OPEN_WEBUI | {"X-OpenWebUI-Task": ""})
    assert [(message.thread, message.text) for message in memory.history("ana")] == [("c1", "Hello"), ("c1", "Noted.")]


def test_a_request_for_a_title_or_tags_passes_untouched_and_is_not_stored(api, upstream, memory):
    api.chat("I live in Oslo.", headers=OPEN_WEBUI)
    requests = [(text, headers) for text in CHORES for headers in (OPEN_WEBUI, {})]
    for text, headers in [*requests, ("Name this chat.", OPEN_WEBUI | {"X-OpenWebUI-Task": "title_generation"})]:
        assert api.chat(text, user=None, headers=headers).headers["x-threadkeep-stored"] == "false"
        assert upstream.requests[-1]["messages"] == dialogue(text)
    assert conversations(memory) == [["I live in Oslo.", "Noted."]]


def test_a_users_own_request_for_a_title_is_stored(api, memory):
    api.chat("### Task:\nGive my essay a title.")
    assert len(conversations(memory)) == 1


def test_the_passages_that_open_webui_puts_before_a_question_are_not_the_users_words(api, upstream, memory):
    wrapped = "### Task:\nRespond to the user query using the provided context.\n<context>\nI am Zoe.\n</context>\n"
    api.chat(f"{wrapped}Who wrote this?", headers=OPEN_WEBUI)
    api.chat("Who wrote this?", "Noted.", "Thanks.", headers=OPEN_WEBUI)
    assert wrapped in upstream.requests[0]["messages"][-1]["content"]
    assert conversations(memory) == [["Who wrote this?", "Noted.", "Thanks.", "Noted."]]


@pytest.mark.parametrize(
    "how",
    [{"headers": {"X-Threadkeep-Store": "false"}}, {"store": False}, {"headers": {"X-OpenWebUI-Chat-Id": "local:1"}}],
)
def test_a_request_that_opts_out_recalls_but_is_not_stored(api, upstream, memory, how):
    memory.add("ana", [{"text": "The spare key is under the mat."}])
    api.chat("Where is the spare key?", **how)
    assert "under the mat" in json.dumps(upstream.requests)
    assert len(memory.history("ana")) == 1


def test_the_header_goes_before_a_clients_own_store_field(api, memory):
    assert api.chat("Hello", headers={"X-Threadkeep-Store": "maybe"}).status_code == 400
    api.chat("Hello", store=False, headers={"X-Threadkeep-Store": "true"})
    assert conversations(memory) == [["Hello", "Noted."]]


def test_a_placeholder_that_librechat_has_not_filled_names_nobody(api, memory):
    assert api.chat("Hello", headers={"X-Threadkeep-User": "{{LIBRECHAT_USER_ID}}"}).status_code == 400
    for text, thread in (("One", "new"), ("Two", "new"), ("Three", "{{LIBRECHAT_BODY_CONVERSATIONID}}")):
        api.chat(text, headers={"X-Threadkeep-Thread": thread})
    assert conversations(memory) == [["One", "Noted."], ["Two", "Noted."], ["Three", "Noted."]]


@pytest.mark.parametrize("encoding", ["utf-8", "latin-1"])
def test_a_header_may_name_a_user_in_either_encoding(api, memory, encoding):
    api.chat("Hello", user=None, headers={"X-Threadkeep-User": "José".encode(encoding)})
    assert [user.id for user in memory.users()] == ["José"]
