"""An answer while it arrives. Every decision is made here, with no I/O, so sync and async calls share them."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any
from uuid import uuid4

from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage

from threadkeep.models.chat.clients import Client
from threadkeep.models.chat.failures import Failure, StreamError, explain, read_failure
from threadkeep.models.chat.thinking import ThinkingFilter
from threadkeep.models.chat.tool_calls import Tool, runnable_call

_FINISH_FIELDS = ("finish_reason", "stop_reason", "done_reason")  # each provider has its own name for it
_CUT_SHORT = ("length", "max_tokens", "content_filter")
_WORD = re.compile(r"\s*\S+|\s+")


@dataclass(frozen=True)
class Answer:
    id: str
    text: str
    tool: str | None = None
    arguments: dict[str, Any] = field(default_factory=dict)
    usage: dict[str, int] = field(default_factory=dict)
    cut_short: bool = False


class Draft:
    def __init__(self, client: Client, tools: Sequence[Tool] = ()) -> None:
        self.id = str(uuid4())
        self.text = ""
        self.tools_rejected = False
        self._client = client
        self._tools = tools
        self._usage: Counter[str] = Counter()
        self._call: tuple[str, dict[str, Any]] | None = None
        self._begin_request()

    def _begin_request(self) -> None:
        self.calls: AIMessage | None = None
        self._begun = False
        self._finish = ""
        self._failure: Failure | None = None
        self._thinking = ThinkingFilter()

    def requests(self, offer_tools: bool = True) -> Iterator[Sequence[Tool]]:
        """The tools to send with each request: a second follows only if tools kept the first from saying anything."""
        yield self._tools if offer_tools else ()
        if self._tools and self._tools_went_wrong() and not self.text:
            self._begin_request()
            yield ()
        # Raised here, outside any handler, so that the client's exception is not chained to it.
        if self._failure and not self._failure.is_bad_output:
            raise explain(self._failure, self._client.endpoint)

    @contextmanager
    def receiving(self) -> Iterator[None]:
        try:
            yield
            if self._finish == "error" or (self._client.endpoint and not self._finish):
                raise StreamError
        except Exception as error:
            self._failure = read_failure(error, self._client.secrets, midway=self._begun)
            self.tools_rejected |= self._failure.rejects_tools
        else:
            if self.calls and self._finish not in _CUT_SHORT:
                self._call = runnable_call(self.calls, self._tools)

    def take(self, message: BaseMessage) -> list[str]:
        """Add a chunk or a whole message, and return the text to show for it."""
        self._begun = True
        for name in _FINISH_FIELDS:
            self._finish = str(message.response_metadata.get(name) or self._finish).lower()
        if isinstance(message, AIMessage):
            if usage := message.usage_metadata:
                self._usage.update(input_tokens=usage["input_tokens"], output_tokens=usage["output_tokens"])
            if isinstance(message, AIMessageChunk) and message.tool_call_chunks:
                self.calls = self.calls + message if isinstance(self.calls, AIMessageChunk) else message
            elif message.tool_calls or message.invalid_tool_calls:
                self.calls = message
        pieces = [message.text] if isinstance(message, AIMessageChunk) else _WORD.findall(message.text)
        return [shown for piece in pieces for shown in self._show(self._thinking.feed(piece))]

    def flush(self) -> list[str]:
        return self._show(self._thinking.flush())

    def answer(self) -> Answer:
        if self._call:
            # Text before the call may have streamed, and LangGraph would not emit the result under the same ID.
            return Answer(str(uuid4()), self.text, *self._call, usage=dict(self._usage))
        cut_short = bool(self.text) and self._finish in _CUT_SHORT
        return Answer(self.id, self.text, usage=dict(self._usage), cut_short=cut_short)

    def _tools_went_wrong(self) -> bool:
        if self._failure:
            return self._failure.is_bad_output or self._failure.rejects_tools
        return not self._call and (self.calls is not None or self._finish == "tool_calls")

    def _show(self, piece: str) -> list[str]:
        piece = piece if self.text else piece.lstrip()
        self.text += piece
        return [piece] if piece else []
