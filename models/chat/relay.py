"""Puts a reply's text, and nothing else, into LangGraph's message stream.

That stream carries whatever a chat model yields. So the real model is hidden from it, and a stand-in repeats
the pieces that may be shown. It starts with the first piece: a turn with no text leaves no trace in the stream.
"""

from collections.abc import AsyncIterator, Iterator, Sequence
from typing import Any

from langchain_core.callbacks import BaseCallbackManager
from langchain_core.language_models import BaseChatModel
from langchain_core.language_models.chat_models import generate_from_stream
from langchain_core.messages import AIMessageChunk, BaseMessage
from langchain_core.outputs import ChatGenerationChunk, ChatResult
from langchain_core.runnables import RunnableConfig, ensure_config
from pydantic import Field

_NO_STREAM = "nostream"  # langgraph.constants.TAG_NOSTREAM, without the import of LangGraph


def hidden(config: RunnableConfig | None = None) -> RunnableConfig:
    config = ensure_config(config)
    return {**config, "tags": [*config["tags"], _NO_STREAM]}


def is_watched(config: RunnableConfig) -> bool:
    """Whether someone streams this run."""
    callbacks = ensure_config(config).get("callbacks") or []
    handlers = callbacks.handlers if isinstance(callbacks, BaseCallbackManager) else callbacks
    return any(hasattr(handler, "tap_output_iter") for handler in handlers)


def relay(pieces: Iterator[AIMessageChunk], prompt: Sequence[BaseMessage], config: RunnableConfig) -> str | None:
    """Returns the ID that the stream knows the reply by, which under its newer protocol is not the pieces' own."""
    if is_watched(config) and (first := next(pieces, None)):
        return StandIn(first=first, rest=pieces).invoke(prompt, config).id
    for _ in pieces:
        pass
    return None


async def arelay(
    pieces: AsyncIterator[AIMessageChunk], prompt: Sequence[BaseMessage], config: RunnableConfig
) -> str | None:
    if is_watched(config) and (first := await anext(pieces, None)):
        return (await StandIn(first=first, rest=pieces).ainvoke(prompt, config)).id
    async for _ in pieces:
        pass
    return None


class StandIn(BaseChatModel):
    first: Any = Field(repr=False)
    rest: Any = Field(repr=False)
    cache: bool = False

    @property
    def _llm_type(self) -> str:
        return "threadkeep-reply"

    def _stream(self, *_: Any, **__: Any) -> Iterator[ChatGenerationChunk]:
        yield self._chunk(self.first)
        yield from map(self._chunk, self.rest)

    async def _astream(self, *_: Any, **__: Any) -> AsyncIterator[ChatGenerationChunk]:
        yield self._chunk(self.first)
        async for piece in self.rest:
            yield self._chunk(piece)

    def _generate(self, *_: Any, **__: Any) -> ChatResult:
        return generate_from_stream(self._stream())

    def _chunk(self, piece: AIMessageChunk) -> ChatGenerationChunk:
        return ChatGenerationChunk(message=piece)
