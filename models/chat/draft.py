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
from threadkeep.models.chat.finish import CUT_SHORT, REFUSED, finish_reason, raw_finish_reason
from threadkeep.models.chat.replay import PROMPT_DIGEST
from threadkeep.models.chat.thinking import ThinkingFilter, after_lone_close
from threadkeep.models.chat.tool_calls import Tool, can_run, name_of, whole_calls
from threadkeep.models.chat.written_calls import WrittenCallFilter

_NOT_SENT_BACK = ("tool_calls", "function_call", "refusal")  # the raw calls include those that may not run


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
        self.prompt_digest = ""
        self._client, self._tools, self._keeps_bad_calls = client, tools, keeps_bad_calls
        self._usage: UsageMetadata | None = None
        self._begin_request()

    def _begin_request(self) -> None:
        self._received: list[AIMessage] = []
        self._finish = self._raw_finish = self._refusal = ""
        self._failure: Failure | None = None
        self._thinking = ThinkingFilter(self._client.habits.opens_thinking)
        self._written = WrittenCallFilter([name_of(tool) for tool in self._tools])

    def requests(self) -> Iterator[Sequence[Tool]]:
        """The tools to send with each request. Another follows only if the last said nothing, for a cause we mend."""
        habits = self._client.habits
        tools = self._tools if habits.takes_tools else ()
        yield tools
        while not self.text:
            if not (self._failure and habits.learn_from(self._failure, bool(tools))):
                if not (tools and self._tools_went_wrong()):
                    break
                tools = ()
            tools = tools if habits.takes_tools else ()
            self._begin_request()
            yield tools
        # Raised here, outside any handler, so that the client's exception is not chained to it.
        if self._failure and not self._failure.is_bad_output:
            raise explain(self._failure, self._client.endpoint)
        if not self.text and (self._refusal or self._finish in REFUSED):
            reason = f' It said: "{self._refusal.strip()[:300]}"' if self._refusal else ""
            raise ModelError(f"The model {self._client.name} refused to answer.{reason} Put it another way.")

    @property
    def has_begun(self) -> bool:
        return bool(self._received)

    @contextmanager
    def receiving(self) -> Iterator[None]:
        try:
            yield
            if (self._finish == "error" and not self._is_malformed()) or (self._client.endpoint and not self._finish):
                raise StreamError
        except ModelError:
            raise
        except Exception as error:
            self._failure = read_failure(error, self._client.secrets, midway=self.has_begun)
            return
        if not self._thinking.found_reasoning and (reply := after_lone_close(self.text)) is not None:
            self.text, self._client.habits.opens_thinking = reply.lstrip(), True
        if self._made_calls() and not self._is_cut_short():
            self.calls = whole_calls(self._whole()) or (self._written.calls if self._tools else [])
            if self._tools and not self._keeps_bad_calls and not any(can_run(c, self._tools) for c in self.calls):
                self.calls = []

    def take(self, message: BaseMessage) -> list[AIMessageChunk]:
        """Add a chunk or a whole message, and return what to show for it."""
        self._finish = finish_reason(message) or self._finish
        self._raw_finish = raw_finish_reason(message) or self._raw_finish
        self._refusal += str(message.additional_kwargs.get("refusal") or "")
        if isinstance(message, AIMessage):
            self._received.append(message)
            if message.usage_metadata:
                self._usage = add_usage(self._usage, message.usage_metadata)
        if not isinstance(message, AIMessageChunk):  # it is whole, so there is no harm in waiting for a lone tag
            self._thinking = ThinkingFilter(opened=True)
        return self._show(self._written.feed(self._thinking.feed(message.text)))

    def flush(self) -> list[AIMessageChunk]:
        return self._show(self._written.feed(self._thinking.flush()) + self._written.flush())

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
        finish = {"finish_reason": self._raw_finish, "normalized_finish_reason": self._finish}
        metadata = {"model_name": self._client.name} | (finish if self._finish else {})
        text = self.text.encode(errors="replace").decode()
        message = AIMessage(text, id=self.id, usage_metadata=self._usage, response_metadata=metadata)
        if self.calls:
            # Providers want their thinking back with the results.
            whole = self._whole()
            message.tool_calls = self.calls
            message.additional_kwargs = {k: v for k, v in whole.additional_kwargs.items() if k not in _NOT_SENT_BACK}
            if not isinstance(whole.content, str) and not self._written.found_call:
                message.content, message.response_metadata = whole.content, dict(whole.response_metadata)
            message.response_metadata[PROMPT_DIGEST] = self.prompt_digest
        return Answer(message, self._is_cut_short())

    def _whole(self) -> AIMessage:
        chunks = [message for message in self._received if isinstance(message, AIMessageChunk)]
        return add_ai_message_chunks(*chunks) if chunks else self._received[-1]

    def _made_calls(self) -> bool:
        return self._written.found_call or any(
            m.tool_calls or m.invalid_tool_calls or getattr(m, "tool_call_chunks", []) for m in self._received
        )

    def _is_cut_short(self) -> bool:
        return self._finish in CUT_SHORT or bool(self._refusal)

    def _is_malformed(self) -> bool:
        """Gemini and Bedrock report a tool call that they cannot read as a reason to stop."""
        return self._raw_finish.startswith("malformed")

    def _tools_went_wrong(self) -> bool:
        if self._failure:
            return self._failure.is_bad_output
        return not self.calls and (self._made_calls() or self._finish == "tool_call" or self._is_malformed())

    def _show(self, piece: str) -> list[AIMessageChunk]:
        piece = piece if self.text else piece.lstrip()
        self.text += piece
        return [AIMessageChunk(content=piece, id=self.id)] if piece else []
