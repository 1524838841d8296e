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


def relay(pieces: Iterator[str], reply_id: str, prompt: Sequence[BaseMessage], config: RunnableConfig) -> None:
    if is_watched(config) and (first := next(pieces, None)):
        Reply(reply_id=reply_id, first=first, rest=pieces).invoke(prompt, config)
    for _ in pieces:
        pass


async def arelay(
    pieces: AsyncIterator[str], reply_id: str, prompt: Sequence[BaseMessage], config: RunnableConfig
) -> None:
    if is_watched(config) and (first := await anext(pieces, None)):
        await Reply(reply_id=reply_id, first=first, rest=pieces).ainvoke(prompt, config)
    async for _ in pieces:
        pass


class Reply(BaseChatModel):
    reply_id: str
    first: str = Field(repr=False)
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

    def _chunk(self, piece: str) -> ChatGenerationChunk:
        return ChatGenerationChunk(message=AIMessageChunk(content=piece, id=self.reply_id))
