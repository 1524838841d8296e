"""The chat model: Groq, an OpenAI-compatible server, or any LangChain chat model."""

from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

from langchain_core.language_models import BaseChatModel, GenericFakeChatModel
from langchain_core.messages import BaseMessage, HumanMessage, SystemMessage
from langchain_core.runnables import Runnable, RunnableConfig

from threadkeep.errors import InputError, ModelError
from threadkeep.models.chat import structured
from threadkeep.models.chat.clients import Client, GivenClient, ServerClient
from threadkeep.models.chat.draft import Answer, Draft
from threadkeep.models.chat.endpoints import Endpoint, find_endpoint
from threadkeep.models.chat.relay import arelay, hidden, is_watched, relay
from threadkeep.models.chat.tool_calls import Tool
from threadkeep.settings import Settings

__all__ = ["Answer", "Chat", "open_chat"]

REPLY_TOKENS = 1024


class Chat:
    def __init__(self, client: Client) -> None:
        self.name = client.name
        self._client = client
        self._takes_tools = True  # until the server says otherwise

    def answer(self, messages: Sequence[BaseMessage], tools: Sequence[Tool], config: RunnableConfig) -> Answer:
        """A reply or one checked tool call. The reply's text streams under the answer's ID."""
        draft = Draft(self._client, tools)
        relay(self._pieces(draft, messages, config), draft.id, messages, config)
        return self._conclude(draft)

    async def aanswer(self, messages: Sequence[BaseMessage], tools: Sequence[Tool], config: RunnableConfig) -> Answer:
        draft = Draft(self._client, tools)
        await arelay(self._apieces(draft, messages, config), draft.id, messages, config)
        return self._conclude(draft)

    def complete(self, system: str, text: str, max_tokens: int = REPLY_TOKENS) -> str:
        if reply := self._ask(lambda: self._client.model, system, text, max_tokens).text.strip():
            return reply
        raise ModelError(f"The model {self.name} wrote nothing. Try again, or set THREADKEEP_MODEL to another.")

    def extract(self, system: str, text: str, schema: type[structured.Schema]) -> structured.Schema | None:
        """None if the model's output does not fit the schema."""
        system = f"{system}\n\n{structured.instruction(schema)}"
        draft = self._ask(lambda: structured.held_to(schema, self._client), system, text, REPLY_TOKENS)
        return structured.parse(draft, schema)

    def check(self) -> None:
        """Raise ModelError unless the key and the model work."""
        self._ask(lambda: self._client.model, "Say OK.", "OK?", max_tokens=16)

    def _pieces(self, draft: Draft, messages: Sequence[BaseMessage], config: RunnableConfig) -> Iterator[str]:
        for tools in draft.requests(self._takes_tools):
            with draft.receiving():
                model, streams = self._prepare(self._client.model, tools, config)
                inner = hidden(config)
                for message in model.stream(messages, inner) if streams else [model.invoke(messages, inner)]:
                    yield from draft.take(message)
                yield from draft.flush()

    async def _apieces(
        self, draft: Draft, messages: Sequence[BaseMessage], config: RunnableConfig
    ) -> AsyncIterator[str]:
        for tools in draft.requests(self._takes_tools):
            with draft.receiving():
                model, streams = self._prepare(await self._client.amodel(), tools, config)
                inner = hidden(config)
                async for message in model.astream(messages, inner) if streams else _whole(model, messages, inner):
                    for piece in draft.take(message):
                        yield piece
                for piece in draft.flush():
                    yield piece

    def _prepare(
        self, model: BaseChatModel, tools: Sequence[Tool], config: RunnableConfig
    ) -> tuple[Runnable[Any, Any], bool]:
        """What to call, and whether to stream it. Ours always stream, so the timeout measures silence."""
        bound: Runnable[Any, Any] = model
        with suppress(NotImplementedError):
            bound = model.bind_tools(tools) if tools else model
        if type(model)._stream is GenericFakeChatModel._stream:
            return bound.bind(stream=False), False  # LangChain's test model drops tool calls from its stream
        return self._limited(bound, REPLY_TOKENS), self._client.endpoint is not None or is_watched(config)

    def _limited(self, model: Runnable[Any, Any], max_tokens: int) -> Runnable[Any, Any]:
        """A user's own model keeps its own limit, whose name differs from provider to provider."""
        return model.bind(max_tokens=max_tokens) if self._client.endpoint else model

    def _conclude(self, draft: Draft) -> Answer:
        if draft.tools_rejected:
            self._takes_tools = False
        return draft.answer()

    def _ask(self, model: Callable[[], Runnable[Any, Any]], system: str, text: str, max_tokens: int) -> Draft:
        draft = Draft(self._client)
        for _ in draft.requests():
            with draft.receiving():
                prompt = [SystemMessage(system), HumanMessage(text)]
                draft.take(self._limited(model(), max_tokens).invoke(prompt, hidden()))
                draft.flush()
        return draft


def open_chat(model: str | BaseChatModel | None, settings: Settings) -> Chat | None:
    """None if there is no model. It does no I/O, so it may be called on every turn."""
    if isinstance(model, BaseChatModel):
        return Chat(GivenClient(model))
    if not isinstance(model, str | None):
        raise InputError(f"model must be a name or a LangChain chat model, not {type(model).__name__}.")
    endpoint = find_endpoint(model, settings)
    return _chat_at(endpoint) if endpoint else None


@lru_cache(maxsize=16)
def _chat_at(endpoint: Endpoint) -> Chat:
    return Chat(ServerClient(endpoint))


async def _whole(
    model: Runnable[Any, Any], messages: Sequence[BaseMessage], config: RunnableConfig
) -> AsyncIterator[BaseMessage]:
    yield await model.ainvoke(messages, config)
