"""The chat model: Groq, an OpenAI-compatible server, or any LangChain chat model."""

from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessageChunk, BaseMessage, HumanMessage, SystemMessage
from langchain_core.runnables import RunnableConfig
from pydantic import BaseModel

from threadkeep.details import Usage
from threadkeep.errors import InputError, ModelError
from threadkeep.models.chat import structured
from threadkeep.models.chat.clients import Client, GivenClient, ProviderClient, ServerClient
from threadkeep.models.chat.draft import Answer, Draft
from threadkeep.models.chat.endpoints import Endpoint, ProviderModel, find_endpoint
from threadkeep.models.chat.relay import arelay, hidden, is_watched, relay
from threadkeep.models.chat.replay import replayable
from threadkeep.models.chat.roles import alternating, may_be_strict
from threadkeep.models.chat.tool_calls import Tool
from threadkeep.models.chat.wrapped import Model, cores, within
from threadkeep.settings import Settings

__all__ = ["Answer", "Chat", "Model", "Request", "open_chat"]

_TASK_TOKENS = 1024  # for a summary or an extraction


@dataclass(frozen=True)
class Request:
    messages: Sequence[BaseMessage]
    tools: Sequence[Tool] = ()
    reply_tokens: int | None = None
    keeps_bad_calls: bool = False  # the caller will tell the model what is wrong with them


class Chat:
    def __init__(self, client: Client) -> None:
        self.name, self.habits = client.name, client.habits
        self._client = client

    def answer(self, request: Request, config: RunnableConfig) -> Answer:
        """A reply or tool calls. The reply's text streams under the answer's ID."""
        draft = Draft(self._client, request.tools, request.keeps_bad_calls)
        draft.id = relay(self._pieces(draft, request, config), request.messages, config) or draft.id
        return draft.answer()

    async def aanswer(self, request: Request, config: RunnableConfig) -> Answer:
        draft = Draft(self._client, request.tools, request.keeps_bad_calls)
        draft.id = await arelay(self._apieces(draft, request, config), request.messages, config) or draft.id
        return draft.answer()

    def complete(self, system: str, text: str, max_tokens: int = _TASK_TOKENS, usage: Usage | None = None) -> str:
        """`usage` is given the model's name and the tokens that it took."""
        if reply := self._ask(system, text, max_tokens, usage=usage).text.strip():
            return reply
        raise ModelError(f"The model {self.name} wrote nothing. Try again, or set THREADKEEP_MODEL to another.")

    def extract(
        self,
        system: str,
        text: str,
        schema: type[structured.Schema],
        max_tokens: int = _TASK_TOKENS,
        usage: Usage | None = None,
    ) -> structured.Schema | None:
        """None if the model's output does not fit the schema."""
        system = f"{system}\n\n{structured.instruction(schema)}"
        draft = self._ask(system, text, max_tokens, schema, usage)
        return structured.parse(draft, schema)

    def check(self) -> None:
        """Raise ModelError unless the key and the model work."""
        self._ask("Say OK.", "OK?", max_tokens=16)

    def _pieces(self, draft: Draft, request: Request, config: RunnableConfig) -> Iterator[AIMessageChunk]:
        for tools in draft.requests():
            with draft.receiving():
                model, prompt = self._prepared(self._client.model, draft, request, tools)
                if self._streams(config):
                    try:
                        for message in model.stream(prompt, hidden(config)):
                            yield from draft.take(message)
                    except Exception:
                        if draft.has_begun or not self._client.retries_only_unstreamed:
                            raise
                if not draft.has_begun:
                    yield from draft.take(model.invoke(prompt, hidden(config)))
                yield from draft.flush()
        yield from draft.closing()

    async def _apieces(self, draft: Draft, request: Request, config: RunnableConfig) -> AsyncIterator[AIMessageChunk]:
        for tools in draft.requests():
            with draft.receiving():
                model, prompt = self._prepared(await self._client.amodel(), draft, request, tools)
                if self._streams(config):
                    try:
                        async for message in model.astream(prompt, hidden(config)):
                            for piece in draft.take(message):
                                yield piece
                    except Exception:
                        if draft.has_begun or not self._client.retries_only_unstreamed:
                            raise
                whole = [] if draft.has_begun else draft.take(await model.ainvoke(prompt, hidden(config)))
                for piece in [*whole, *draft.flush()]:
                    yield piece
        for piece in draft.closing():
            yield piece

    def _streams(self, config: RunnableConfig) -> bool:
        """Ours always stream, so that the timeout measures silence."""
        return self._client.endpoint is not None or is_watched(config)

    def _prepared(
        self, model: Model, draft: Draft, request: Request, tools: Sequence[Tool]
    ) -> tuple[Model, list[BaseMessage]]:
        def with_tools(core: BaseChatModel) -> Model:
            core = self._adapted(core, in_turn=True)
            with suppress(NotImplementedError):
                return core.bind_tools(tools) if tools else core
            return core

        limited = self._limited(within(model, with_tools), request.reply_tokens or self.habits.reply_tokens)
        is_strict = self._client.endpoint is not None or any(map(may_be_strict, cores(model)))
        prompt, draft.prompt_digest = replayable(
            alternating(request.messages, self.habits.takes_tools, is_strict), tools
        )
        return limited, prompt

    def _adapted(self, core: BaseChatModel, in_turn: bool) -> BaseChatModel:
        fields = self.habits.model_fields(in_turn).items()
        changes = {name: value for name, value in fields if name in type(core).model_fields}
        return core.model_copy(update=changes) if changes else core

    def _limited(self, model: Model, reply_tokens: int) -> Model:
        """A user's own model keeps its own limit, whose name differs from provider to provider."""
        return model.bind(**self.habits.parameters(reply_tokens)) if self._client.endpoint else model

    def _ask(
        self, system: str, text: str, max_tokens: int, schema: type[BaseModel] | None = None, usage: Usage | None = None
    ) -> Draft:
        def for_task(core: BaseChatModel) -> Model:
            core = self._adapted(core, in_turn=False)
            return structured.held_to(schema, core, self._client.endpoint) if schema else core

        draft = Draft(self._client)
        for _ in draft.requests():
            with draft.receiving():
                prompt = [SystemMessage(system), HumanMessage(text)]
                draft.take(self._limited(within(self._client.model, for_task), max_tokens).invoke(prompt, hidden()))
                draft.flush()
        if usage is not None:
            usage["model"] = self.name
            if spent := draft.answer().message.usage_metadata:
                usage |= {"input_tokens": spent["input_tokens"], "output_tokens": spent["output_tokens"]}
        return draft


def open_chat(model: str | Model | None, settings: Settings) -> Chat | None:
    """None if there is no model. It does no I/O, so it may be called on every turn."""
    if isinstance(model, str | None):
        endpoint = find_endpoint(model, settings)
        return _chat_at(endpoint) if endpoint else None
    if not all(isinstance(core, BaseChatModel) for core in cores(model)):
        raise InputError(f"model must be a name or a LangChain chat model, not {type(cores(model)[0]).__name__}.")
    return Chat(GivenClient(model))


@lru_cache(maxsize=16)
def _chat_at(endpoint: Endpoint | ProviderModel) -> Chat:
    return Chat(ServerClient(endpoint) if isinstance(endpoint, Endpoint) else ProviderClient(endpoint))
