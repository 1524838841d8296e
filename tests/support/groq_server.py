"""A loopback server that speaks Groq's wire format, for testing the real clients.

with GroqServer() as groq:
    groq.say("Hello.")                                # the first request gets this,
    groq.call("calculator", {"expression": "1+1"})    # the second this,
    groq.respond = lambda request: Reply("Again.")    # and all others this (a str will do)
"""

import json
import re
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

Json = dict[str, Any]

KEY = "gsk_loopbackKey0123456789"
MODELS = ("openai/gpt-oss-20b", "openai/gpt-oss-120b", "qwen/qwen3-32b")
TOKENS_A_MINUTE = 8_000
GROQ_PATH, COMPATIBLE_PATH = "/openai/v1/chat/completions", "/v1/chat/completions"
_LONGEST_HOLD = 60


@dataclass(frozen=True)
class Refusal:
    status: int
    code: str | None = None
    message: str = "The request failed."
    headers: Mapping[str, str] = field(default_factory=dict)

    @property
    def body(self) -> Json:
        return {"message": self.message, "type": "invalid_request_error", "code": self.code}


@dataclass(frozen=True)
class Reply:
    text: str | Sequence[str] = ""  # a list gives the exact chunks
    tool: str | None = None
    arguments: Json | str = field(default_factory=dict)  # a str is sent as it is
    more_calls: Sequence[tuple[str, Json]] = ()  # made at the same time
    refusal: str | None = None
    reasoning: str = "The user wants an answer."
    finish: str | None = None  # "stop" or "tool_calls" unless given
    cut: bool = False  # drop the connection after the text
    unfinished: bool = False  # end cleanly after the text, with no finish_reason
    error: Refusal | None = None  # an error event after the text
    flat_error: bool = True  # False wraps the event's body in {"error": …}
    delay: float = 0  # seconds before the response
    pause: float = 0  # seconds after each chunk of text
    gate: threading.Event | threading.Barrier | None = None  # waited for before the response
    midway: threading.Event | None = None  # waited for after the first chunk of text

    @property
    def pieces(self) -> Sequence[str]:
        return re.findall(r"\s*\S+|\s+", self.text) if isinstance(self.text, str) else self.text

    @property
    def finish_reason(self) -> str:
        return self.finish or ("tool_calls" if self.tool else "stop")

    @property
    def tool_calls(self) -> list[Json]:
        return [
            {"id": f"fc_{index}", "index": index, "type": "function", "function": {"name": name, "arguments": text}}
            for index, (name, arguments) in enumerate([(self.tool, self.arguments), *self.more_calls])
            for text in [arguments if isinstance(arguments, str) else json.dumps(arguments)]
        ]


@dataclass(frozen=True)
class Verbatim:
    """A response of exactly these bytes, for what the other replies cannot say."""

    pieces: Sequence[bytes]
    media_type: str = "application/json"
    status: int = 200
    headers: Mapping[str, str] = field(default_factory=dict)


class GroqServer:
    def __init__(self, key: str | None = None) -> None:
        """With a `key`, Groq's path refuses every other."""
        self.key = key
        self.requests: list[Json] = []
        self.headers: list[dict[str, str]] = []  # of each request, with lower-case names
        self.respond: Callable[[Json], Reply | Refusal | str] = lambda request: "Noted."
        self.tokens_a_minute = TOKENS_A_MINUTE
        self.wants_turns = True  # whether the roles must alternate
        self.closing = threading.Event()
        self.hung_up = threading.Event()  # a client has left in the middle of a response
        self._script: deque[Reply | Refusal | Verbatim] = deque()
        self._arrival = threading.Condition()
        self._http = _Listener(("127.0.0.1", 0), _Handler)
        self._http.groq = self
        self.url = f"http://127.0.0.1:{self._http.server_port}"

    def __enter__(self) -> Self:
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.closing.set()
        self._http.shutdown()
        self._http.server_close()

    def say(self, text: str | Sequence[str], **options: Any) -> None:
        self._script.append(Reply(text, **options))

    def call(self, name: str, arguments: Json | str, **options: Any) -> None:
        self._script.append(Reply(tool=name, arguments=arguments, **options))

    def send(self, *pieces: bytes, **options: Any) -> None:
        self._script.append(Verbatim(pieces, **options))

    def fail(
        self,
        status: int,
        code: str | None = None,
        message: str = "The request failed.",
        headers: Mapping[str, str] | None = None,
        times: int = 1,
    ) -> None:
        """A status that the client retries needs times=3 to reach the caller."""
        self._script.extend([Refusal(status, code, message, headers or {"retry-after-ms": "1"})] * times)

    def wait_for_requests(self, count: int) -> None:
        with self._arrival:
            assert self._arrival.wait_for(lambda: len(self.requests) >= count, _LONGEST_HOLD)

    def reply_to(self, path: str, headers: dict[str, str], request: Json) -> Reply | Refusal | Verbatim:
        with self._arrival:
            self.requests.append(request)
            self.headers.append(headers)
            self._arrival.notify_all()
            reply = self._refusal(path, headers, request) or (self._script.popleft() if self._script else None)
        reply = reply or self.respond(request)
        if isinstance(reply, str):
            return Reply(reply)
        if path == GROQ_PATH and isinstance(reply, Reply) and reply.tool and not request.get("tools"):
            return Refusal(400, "tool_use_failed", "Tool choice is none, but model called a tool")
        return reply

    def _refusal(self, path: str, headers: dict[str, str], request: Json) -> Refusal | None:
        if self.wants_turns and (problem := _out_of_order(request["messages"])):
            return Refusal(400, None, problem)
        if path == COMPATIBLE_PATH:
            return _refusal_elsewhere(request)
        if path != GROQ_PATH:
            return Refusal(404, "unknown_url", f"Unknown request URL: POST {path}")
        if self.key and headers.get("authorization") != f"Bearer {self.key}":
            return Refusal(401, "invalid_api_key", "Invalid API Key")
        if request["model"] not in MODELS:
            return Refusal(404, "model_not_found", f"The model `{request['model']}` does not exist.")
        if request.get("response_format") and (request.get("tools") or request.get("stream")):
            return Refusal(400, None, "response_format cannot be combined with tools or streaming")
        if request.get("reasoning_effort") == "low" and "gpt-oss" not in request["model"]:
            return Refusal(400, None, "`reasoning_effort` must be one of `none` or `default`")
        if _prompt_tokens(request) + (request.get("max_tokens") or 0) > self.tokens_a_minute:
            return Refusal(413, "rate_limit_exceeded", "Request too large on tokens per minute (TPM).")
        return None


def _out_of_order(messages: list[Json]) -> str | None:
    """The strictest of what Gemma's and Mistral's templates and OpenAI's API ask."""
    expected, waiting = {"user"}, set()
    for message in messages[messages[0]["role"] == "system" :]:
        if message["role"] not in expected or (message["role"] == "tool" and message["tool_call_id"] not in waiting):
            return f"Conversation roles must alternate; {message['role']} came in place of {expected}."
        waiting = {call["id"] for call in message.get("tool_calls") or ()} or waiting - {message.get("tool_call_id")}
        expected = {"tool"} if waiting else {"user"} if message["role"] == "assistant" else {"assistant"}
    return None


def _refusal_elsewhere(request: Json) -> Refusal | None:
    if None in request.values():  # as llama.cpp does
        return Refusal(500, None, "A field is null.")
    if request["model"].startswith("o4") and "max_tokens" in request:
        advice = "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens'."
        return Refusal(400, "unsupported_parameter", advice)
    if request["model"].startswith("o4") and request.get("temperature", 1) != 1:
        return Refusal(400, "unsupported_value", "Unsupported value: 'temperature' does not support 0 with this model.")
    return None


class _Listener(ThreadingHTTPServer):
    request_queue_size = 256
    groq: GroqServer


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: _Listener

    def handle(self) -> None:
        with suppress(ConnectionError):  # a client may hang up at any moment
            super().handle()

    def log_message(self, *_: Any) -> None:
        pass

    def do_GET(self) -> None:
        models = [{"id": name, "object": "model", "created": 1, "owned_by": "loopback"} for name in MODELS]
        self._send(200 if self.path.endswith("/v1/models") else 404, {"object": "list", "data": models}, {})

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        reply = self.server.groq.reply_to(self.path, {k.lower(): v for k, v in self.headers.items()}, request)
        if isinstance(reply, Reply):
            self.server.groq.closing.wait(reply.delay)
            if reply.gate:
                reply.gate.wait(_LONGEST_HOLD)
            if request.get("stream"):
                events = (f"{event}\n\n".encode() for event in self._events(reply, request))
                return self._stream(events, 200, {"content-type": "text/event-stream"}, reply.cut)
            reply = reply.error or reply
        if isinstance(reply, Verbatim):
            return self._stream(reply.pieces, reply.status, {"content-type": reply.media_type, **reply.headers})
        if isinstance(reply, Refusal):
            return self._send(reply.status, {"error": reply.body}, reply.headers)
        return self._send(200, _completion(reply, request), {}, cut=reply.cut)

    def _send(self, status: int, body: Json, headers: Mapping[str, str], cut: bool = False) -> None:
        data = json.dumps(body).encode()
        self._begin(status, {"content-type": "application/json", "content-length": str(len(data)), **headers})
        self.wfile.write(data[:-10] if cut else data)
        self.close_connection = cut

    def _stream(self, pieces: Iterable[bytes], status: int, headers: Mapping[str, str], cut: bool = False) -> None:
        self._begin(status, {**headers, "transfer-encoding": "chunked"})
        try:
            for data in pieces:
                self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))
        except ConnectionError:
            self.server.groq.hung_up.set()
            raise
        if cut:
            self.close_connection = True
        else:
            self.wfile.write(b"0\r\n\r\n")

    def _begin(self, status: int, headers: Mapping[str, str]) -> None:
        self.send_response(status)
        self.send_header("x-ratelimit-limit-tokens", str(self.server.groq.tokens_a_minute))
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def _events(self, reply: Reply, request: Json) -> Iterator[str]:
        def chunk(delta: Json, finish: str | None = None, **more: Any) -> str:
            choice = {"index": 0, "delta": delta, "logprobs": None, "finish_reason": finish}
            return "data: " + json.dumps(_envelope("chat.completion.chunk", request, choice) | more)

        yield chunk({"role": "assistant", "content": ""})
        if reply.reasoning:
            yield chunk({"reasoning": reply.reasoning, "channel": "analysis"})
        for piece in reply.pieces:
            yield chunk({"content": piece})
            self.server.groq.closing.wait(reply.pause)
            if reply.midway:
                reply.midway.wait(_LONGEST_HOLD)
        if reply.tool:
            yield chunk({"tool_calls": reply.tool_calls})
        if reply.refusal:
            yield chunk({"refusal": reply.refusal})
        if reply.error:
            body = reply.error.body | {"status_code": reply.error.status}
            yield "event: error\ndata: " + json.dumps(body if reply.flat_error else {"error": body})
        elif not (reply.cut or reply.unfinished):
            usage = {"usage": _usage(reply, request)}
            yield chunk({}, reply.finish_reason, **({"x_groq": usage} if self.path == GROQ_PATH else usage))
            yield "data: [DONE]"


def _completion(reply: Reply, request: Json) -> Json:
    said = {"tool_calls": reply.tool_calls} if reply.tool else {"content": "".join(reply.pieces)}
    message = {"role": "assistant", "reasoning": reply.reasoning, **said}
    choice = {"index": 0, "message": message, "finish_reason": None if reply.unfinished else reply.finish_reason}
    return _envelope("chat.completion", request, choice) | {"usage": _usage(reply, request)}


def _envelope(kind: str, request: Json, choice: Json) -> Json:
    return {"id": "chatcmpl-1", "object": kind, "created": 1, "model": request["model"], "choices": [choice]}


def _prompt_tokens(request: Json) -> int:
    prompt = json.dumps([request["messages"], request.get("tools")], ensure_ascii=False)
    return len(prompt.encode(errors="replace")) // 4


def _usage(reply: Reply, request: Json) -> Json:
    prompt, completion = _prompt_tokens(request), len(reply.pieces) + 1
    return {"prompt_tokens": prompt, "completion_tokens": completion, "total_tokens": prompt + completion}
