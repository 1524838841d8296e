"""An answer while it arrives. Every decision is made here, with no I/O, so sync and async calls share them."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from uuid import uuid4

from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage, ToolCall
from langchain_core.messages.ai import UsageMetadata, add_ai_message_chunks, add_usage
from langchain_core.messages.tool import tool_call_chunk

from threadkeep.errors import ModelError
from threadkeep.models.chat.clients import Client
from threadkeep.models.chat.failures import Failure, StreamError, explain, read_failure
from threadkeep.models.chat.thinking import ThinkingFilter, after_lone_close
from threadkeep.models.chat.tool_calls import Tool, can_run, whole_calls

_FINISH_FIELDS = ("finish_reason", "stop_reason", "done_reason")  # each provider has its own name for it
_OUT_OF_ROOM = ("length", "max_tokens", "model_length", "model_context_window_exceeded")
_REFUSED = ("content_filter", "refusal", "safety")
_NOT_SENT_BACK = ("tool_calls", "function_call", "reasoning_content", "reasoning", "refusal")


@dataclass(frozen=True)
class Answer:
    message: AIMessage  # with the ID that it streamed under, the calls that may run, and the usage
    cut_short: bool = False


class Draft:
    def __init__(self, client: Client, tools: Sequence[Tool] = (), keeps_bad_calls: bool = False) -> None:
        """With `keeps_bad_calls`, a call to an unknown tool or with wrong arguments is left for the caller."""
        self.id = str(uuid4())
        self.text = ""
        self.calls: list[ToolCall] = []
        self._client, self._tools, self._keeps_bad_calls = client, tools, keeps_bad_calls
        self._usage: UsageMetadata | None = None
        self._begin_request()

    def _begin_request(self) -> None:
        self._received: list[AIMessage] = []
        self._finish = self._refusal = ""
        self._failure: Failure | None = None
        self._thinking = ThinkingFilter(self._client.habits.opens_thinking)

    def requests(self) -> Iterator[Sequence[Tool]]:
        """The tools to send with each request. Another follows only if the last said nothing, for a cause we mend."""
        habits = self._client.habits
        tools = self._tools if habits.takes_tools else ()
        yield tools
        while not self.text:
            if tools and self._tools_went_wrong():
                habits.takes_tools &= not (self._failure and self._failure.rejects_tools)
                tools = ()
            elif not (self._failure and habits.learn_from(self._failure.refused_parameter)):
                break
            self._begin_request()
            yield tools
        # Raised here, outside any handler, so that the client's exception is not chained to it.
        if self._failure and not self._failure.is_bad_output:
            raise explain(self._failure, self._client.endpoint)
        if not self.text and (self._refusal or self._finish in _REFUSED):
            reason = f' It said: "{self._refusal.strip()[:300]}"' if self._refusal else ""
            raise ModelError(f"The model {self._client.name} refused to answer.{reason} Put it another way.")

    @property
    def has_begun(self) -> bool:
        return bool(self._received)

    @contextmanager
    def receiving(self) -> Iterator[None]:
        try:
            yield
            if self._finish == "error" or (self._client.endpoint and not self._finish):
                raise StreamError
        except Exception as error:
            self._failure = read_failure(error, self._client.secrets, midway=self.has_begun)
            return
        if not self._thinking.found_reasoning and (reply := after_lone_close(self.text)) is not None:
            self.text, self._client.habits.opens_thinking = reply.lstrip(), True
        if self._made_calls() and not self._is_cut_short():
            self.calls = whole_calls(self._whole())
            if self._tools and not self._keeps_bad_calls and not any(can_run(c, self._tools) for c in self.calls):
                self.calls = []

    def take(self, message: BaseMessage) -> list[AIMessageChunk]:
        """Add a chunk or a whole message, and return what to show for it."""
        for name in _FINISH_FIELDS:
            self._finish = str(message.response_metadata.get(name) or self._finish).lower()
        self._refusal += str(message.additional_kwargs.get("refusal") or "")
        if isinstance(message, AIMessage):
            self._received.append(message)
            if message.usage_metadata:
                self._usage = add_usage(self._usage, message.usage_metadata)
        if not isinstance(message, AIMessageChunk):  # it is whole, so there is no harm in waiting for a lone tag
            self._thinking = ThinkingFilter(opened=True)
        return self._show(self._thinking.feed(message.text))

    def flush(self) -> list[AIMessageChunk]:
        return self._show(self._thinking.flush())

    def closing(self) -> list[AIMessageChunk]:
        """What ends a stream that has shown text, so that its chunks add up to the answer."""
        calls = [
            tool_call_chunk(name=call["name"], args=json.dumps(call["args"]), id=call["id"], index=index)
            for index, call in enumerate(self.calls)
        ]
        last = AIMessageChunk(
            content="", id=self.id, usage_metadata=self._usage, tool_call_chunks=calls, chunk_position="last"
        )
        return [last] if self.text else []

    def answer(self) -> Answer:
        metadata = {"model_name": self._client.name} | ({"finish_reason": self._finish} if self._finish else {})
        text = self.text.encode(errors="replace").decode()
        message = AIMessage(text, id=self.id, usage_metadata=self._usage, response_metadata=metadata)
        if self.calls:
            # Some providers want their signed reasoning back with the results.
            whole = self._whole()
            message.tool_calls = self.calls
            message.additional_kwargs = {k: v for k, v in whole.additional_kwargs.items() if k not in _NOT_SENT_BACK}
            if not isinstance(whole.content, str):
                message.content, message.response_metadata = whole.content, whole.response_metadata
        return Answer(message, self._is_cut_short())

    def _whole(self) -> AIMessage:
        chunks = [message for message in self._received if isinstance(message, AIMessageChunk)]
        return add_ai_message_chunks(*chunks) if chunks else self._received[-1]

    def _made_calls(self) -> bool:
        return any(m.tool_calls or m.invalid_tool_calls or getattr(m, "tool_call_chunks", []) for m in self._received)

    def _is_cut_short(self) -> bool:
        return self._finish in _OUT_OF_ROOM or self._finish in _REFUSED or bool(self._refusal)

    def _tools_went_wrong(self) -> bool:
        if self._failure:
            return self._failure.is_bad_output or self._failure.rejects_tools
        return not self.calls and (self._made_calls() or self._finish == "tool_calls")

    def _show(self, piece: str) -> list[AIMessageChunk]:
        piece = piece if self.text else piece.lstrip()
        self.text += piece
        return [AIMessageChunk(content=piece, id=self.id)] if piece else []
