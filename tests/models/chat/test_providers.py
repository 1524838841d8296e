"""Each provider's real client, against a loopback server that keeps the rules in that provider's docs."""

import hashlib
import json
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from langchain_anthropic import ChatAnthropic
from langchain_aws import ChatBedrockConverse
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage
from langchain_google_genai import ChatGoogleGenerativeAI
from langchain_ollama import ChatOllama
from langchain_openai import ChatOpenAI

from threadkeep.errors import ModelError, RateLimited
from threadkeep.models.chat.finish import is_cut_short
from threadkeep.models.chat.model import Request, open_chat
from threadkeep.models.chat.replay import without_thinking
from threadkeep.settings import Settings

SETTINGS = Settings(db="unused")
TOOLS = [{"name": "find_order", "description": "Finds it.", "parameters": {"type": "object", "properties": {}}}]
ASKED = [SystemMessage("Help."), HumanMessage("Where is my order?")]
CALL = {"id": "c1", "type": "function", "function": {"name": "find_order", "arguments": "{}"}}
WRITTEN = '{"name": "find_order", "arguments": {"id": 7}}'


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.requests.append(request)
        status, body = self.server.respond(request)
        streams = status == 200 and isinstance(body, list)
        data = "".join(f"data: {json.dumps(event)}\n\n" for event in body) if streams else json.dumps(body)
        self.send_response(status)
        self.send_header("content-type", "text/event-stream" if streams else "application/json")
        self.end_headers()
        self.wfile.write(data.encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def refusal(message, status=400):
    return status, {"error": {"message": message, "type": "invalid_request_error"}}


def deltas(*pieces):
    ends = [*((piece, None) for piece in pieces), ({}, "stop")]
    return 200, [{"choices": [{"index": 0, "delta": {"role": "assistant"} | d, "finish_reason": f}]} for d, f in ends]


def ask(chat, messages=ASKED, tools=TOOLS):
    return chat.answer(Request(messages, tools), {}).message


def after_call(chat, messages=ASKED):
    called = ask(chat, messages)
    return [*messages, called, ToolMessage("Sent.", tool_call_id=called.tool_calls[0]["id"])]


def claude(request):
    def signature(count):
        prefix = [request.get("system"), request.get("tools"), request["messages"][:count]]
        return hashlib.sha256(json.dumps(prefix, sort_keys=True).encode()).hexdigest()

    if "temperature" in request:
        return refusal("`temperature` is deprecated for this model.")
    for at, message in enumerate(request["messages"]):
        if any("signature" in b and b["signature"] != signature(at) for b in message["content"] if isinstance(b, dict)):
            return refusal("The block is bound to a different conversation.")
    count = len(request["messages"])
    use = {"type": "tool_use", "id": f"toolu_{count}", "name": "find_order", "input": {}}
    content = [{"type": "thinking", "thinking": "", "signature": signature(count)}]
    content.append(use if request.get("tools") else {"type": "text", "text": "Sent."})
    usage = {"input_tokens": 1, "output_tokens": 1}
    return 200, {"id": "m", "type": "message", "role": "assistant", "content": content, "usage": usage}


def test_claude_gets_its_thinking_back_only_behind_the_same_prefix(server, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_URL", server.url)
    monkeypatch.setenv("ANTHROPIC_API_KEY", "made-up")
    server.respond, chat = claude, open_chat("anthropic:claude-sonnet-5-5", SETTINGS)
    turn = after_call(chat, after_call(chat))
    ask(chat, turn)
    assert ask(chat, turn, tools=()).text == "Sent."
    ask(chat, [SystemMessage("Changed."), *turn[1:]])
    ask(chat, [*turn, AIMessage("Sent."), HumanMessage("And the other?")])
    assert [json.dumps(request).count('"signature"') for request in server.requests] == [0, 1, 2, 0, 0, 0]
    plain = without_thinking(turn[2])
    assert ([block["type"] for block in plain.content], plain.tool_calls) == (["tool_use"], turn[2].tool_calls)


def test_a_refused_temperature_is_left_out_whatever_the_wording(server):
    server.respond = claude
    given = ChatAnthropic(model="claude-sonnet-4-6", base_url=server.url, api_key="made-up", temperature=0)
    assert open_chat(given, SETTINGS).complete("Help.", "Hi") == "Sent."
    only_one = refusal("invalid temperature: only 1 is allowed for this model")
    server.respond = lambda request: only_one if "temperature" in request else deltas({"content": "Hi."})
    assert ask(open_chat(f"kimi@{server.url}", SETTINGS)).text == "Hi."
    assert ["temperature" in request for request in server.requests] == [True, False] * 2


def response(output, **more):
    return {"id": "resp_1", "object": "response", "created_at": 1, "model": "gpt", "output": output} | more


FUNCTION_CALL = {"type": "function_call", "id": "fc_1", "call_id": "c1", "name": "find_order", "arguments": "{}"}


@pytest.mark.parametrize("has_responses", [True, False])
def test_a_model_that_cannot_reason_with_tools_in_chat_completions_keeps_its_tools(server, has_responses, caplog):
    def respond(request):
        if "input" not in request:
            if request.get("reasoning_effort") == "none":
                return deltas({"tool_calls": [CALL | {"index": 0}]})
            return refusal("Function tools with reasoning_effort are not supported. Set reasoning_effort to 'none'.")
        if not has_responses:
            return refusal("Not found", 404)
        output = [{"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "sealed"}, FUNCTION_CALL]
        events = [
            {"type": f"response.output_item.{stage}", "output_index": at, "item": item}
            for at, item in enumerate(output)
            for stage in ("added", "done")
        ]
        return 200, [*events, {"type": "response.completed", "response": response(output, status="completed")}]

    server.respond, chat = respond, open_chat(f"gpt-5.6-luna@{server.url}", SETTINGS)
    assert ask(chat, after_call(chat)).tool_calls
    assert all(request["tools"] for request in server.requests)
    assert ("reasoning off" in caplog.text) != has_responses
    if has_responses:
        assert server.requests[-1]["store"] is False and "sealed" in json.dumps(server.requests[-1]["input"])


@pytest.mark.parametrize("field", ["reasoning_content", "reasoning"])
def test_a_compatible_server_gets_its_reasoning_and_signature_back(server, field):
    signed = CALL | {"extra_content": {"google": {"thought_signature": "signed"}}}  # Gemini gives no index
    server.respond = lambda request: deltas({field: "Look "}, {field: "it up."}, {"tool_calls": [signed]})
    chat = open_chat(f"thinker@{server.url}", SETTINGS)
    ask(chat, after_call(chat), tools=())
    sent = server.requests[1]["messages"][2]
    assert (sent[field], sent["tool_calls"]) == ("Look it up.", [signed])


def test_a_server_that_wants_reasoning_on_earlier_turns_gets_a_blank(server):
    def respond(request):
        if all(m.get("reasoning_content") for m in request["messages"] if m["role"] == "assistant"):
            return deltas({"content": "Sent."})
        return refusal("The `reasoning_content` in the thinking mode must be passed back to the API.")

    server.respond = respond
    assert ask(open_chat(f"ds@{server.url}", SETTINGS), [*ASKED, AIMessage("Which?"), ASKED[1]]).text == "Sent."


def test_ollama_gets_its_thinking_back(server):
    calls = [{"function": {"name": "find_order", "arguments": {}}}]
    message = {"role": "assistant", "content": "", "thinking": "Look it up.", "tool_calls": calls}
    server.respond = lambda request: (200, {"message": message, "done": True, "done_reason": "stop"})
    chat = open_chat(ChatOllama(model="qwen3", base_url=server.url, reasoning=True), SETTINGS)
    ask(chat, after_call(chat))
    assert server.requests[1]["messages"][2]["thinking"] == "Look it up."


def gemini(server):
    return ChatGoogleGenerativeAI(model="gemini-3.5-flash", base_url=server.url, api_key="made-up", max_retries=1)


def bedrock(server):
    keys = {"aws_access_key_id": "made-up", "aws_secret_access_key": "made-up"}
    return ChatBedrockConverse(model="amazon.nova-pro-v1:0", endpoint_url=server.url, region_name="us-east-1", **keys)


def responses(server):
    return ChatOpenAI(model="gpt-6-luna", base_url=server.url, api_key="made-up", use_responses_api=True)


def candidate(part, finish):
    return {"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": finish}]}


def test_gemini_gets_its_signature_back_in_the_last_call_too(server):
    part = {"functionCall": {"name": "find_order", "args": {}}, "thoughtSignature": "c2lnbmVk"}
    server.respond, chat = lambda request: (200, candidate(part, "STOP")), open_chat(gemini(server), SETTINGS)
    ask(chat, after_call(chat), tools=())
    assert server.requests[1]["contents"][1]["parts"][0]["thoughtSignature"] == "c2lnbmVk"


HALF = {"type": "message", "id": "m", "content": [{"type": "output_text", "text": "The dose is 1", "annotations": []}]}
CONVERSED = {
    "output": {"message": {"role": "assistant", "content": [{"text": "The dose is 1"}]}},
    "usage": {"inputTokens": 1, "outputTokens": 1, "totalTokens": 2},
}


@pytest.mark.parametrize(
    ("model", "body"),
    [
        (responses, response([HALF, FUNCTION_CALL], status="incomplete")),
        (gemini, candidate({"text": "The dose is 1"}, "RECITATION")),
        (bedrock, CONVERSED | {"stopReason": "content_filtered"}),
    ],
)
def test_a_reply_that_was_cut_or_filtered_is_marked_and_runs_no_call(server, model, body):
    server.respond = lambda request: (200, body)
    answer = open_chat(model(server), SETTINGS).answer(Request(ASKED, TOOLS), {})
    assert (answer.message.text, answer.cut_short, answer.message.tool_calls) == ("The dose is 1", True, [])
    assert is_cut_short(model(server).invoke("Hi")) and not is_cut_short(AIMessage("Whole."))


@pytest.mark.parametrize("is_native", [True, False])
def test_geminis_limit_for_the_minute_is_a_rate_limit(server, is_native):
    details = [{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "38s"}]
    body = {"error": {"code": 429, "message": "You exceeded your current quota.", "details": details}}
    server.respond = lambda request: (429, body if is_native else [body])
    with pytest.raises(RateLimited, match="38 seconds"):
        ask(open_chat(gemini(server) if is_native else f"gemini@{server.url}", SETTINGS))


@pytest.mark.parametrize(
    "text",
    [f"<tool_call>\n{WRITTEN}\n</tool_call>", WRITTEN, f"[TOOL_CALLS][{WRITTEN}]", '<function=find_order>{"id": 7}'],
)
def test_a_call_written_as_text_is_a_call(server, text):
    server.respond = lambda request: deltas(*({"content": letter} for letter in text))
    message = ask(open_chat(server.url, SETTINGS))
    assert (message.text, [call["args"] for call in message.tool_calls]) == ("", [{"id": 7}])


def test_a_written_call_that_cannot_run_is_no_reply(server):
    server.respond = lambda request: deltas({"content": '<tool_call>{"name": "fi' if "tools" in request else "Sorry."})
    assert ask(open_chat(server.url, SETTINGS)).text == "Sorry."


@pytest.mark.parametrize(
    "text",
    [f"```\n<tool_call>{WRITTEN}\n```", f"It writes <tool_call>{WRITTEN}</tool_call> first.", '{"name": "Ana"}'],
)
def test_a_call_that_the_reply_speaks_of_is_text(server, text):
    server.respond = lambda request: deltas(*({"content": letter} for letter in text))
    message = ask(open_chat(server.url, SETTINGS))
    assert (message.text, message.tool_calls) == (text, [])


@pytest.mark.parametrize(("name", "advice"), [("cohere:command", "langchain-cohere"), ("mistral:7b", "ollama:")])
def test_a_provider_that_is_missing_says_what_to_do(monkeypatch, name, advice):
    monkeypatch.setitem(sys.modules, "langchain_cohere", None)
    with pytest.raises(ModelError, match=advice):
        open_chat(name, SETTINGS).check()
