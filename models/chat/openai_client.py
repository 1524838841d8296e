"""Builds the LangChain model for Ollama, llama.cpp and other OpenAI-compatible servers."""

from collections.abc import Awaitable, Callable
from typing import Any

import openai
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import BaseMessage
from langchain_core.outputs import ChatGenerationChunk
from langchain_openai import ChatOpenAI
from langchain_openai.chat_models.base import BaseChatOpenAI
from pydantic import Field, SecretStr

from threadkeep.models.chat.endpoints import Endpoint
from threadkeep.models.chat.replay import CALL_EXTRAS, REASONING_FIELDS
from threadkeep.models.chat.responses import Watcher


class _Compatible(ChatOpenAI):
    """LangChain drops a streamed `refusal`, and the fields that other servers need back with a tool's result."""

    habits: Any = Field(exclude=True, repr=False)

    def _convert_chunk_to_generation_chunk(self, chunk: Any, *more: Any, **named: Any) -> ChatGenerationChunk | None:
        delta = (chunk.get("choices") or [{}])[0].get("delta") or {}
        for call in delta.get("tool_calls") or ():
            call.setdefault("index", None)  # Gemini sends whole calls with none, and LangChain would drop them
        converted = super()._convert_chunk_to_generation_chunk(chunk, *more, **named)
        if converted:
            fields = converted.message.additional_kwargs
            fields |= {name: delta[name] for name in ("refusal", *REASONING_FIELDS) if isinstance(delta.get(name), str)}
            for call in delta.get("tool_calls") or ():
                if extra := call.get("extra_content"):
                    fields.setdefault(CALL_EXTRAS, {})[call.get("id") or ""] = extra
        return converted

    def _get_request_payload(self, input_: Any, **named: Any) -> dict[str, Any]:
        if self.use_responses_api:  # which would otherwise keep the conversation on OpenAI's servers
            return super()._get_request_payload(input_, store=False, include=["reasoning.encrypted_content"], **named)
        # ChatOpenAI's own would rename max_tokens to a name that local servers lack.
        payload = BaseChatOpenAI._get_request_payload(self, input_, **named)
        for message, sent in zip(self._convert_input(input_).to_messages(), payload["messages"], strict=True):
            if message.type == "ai":
                self._restore_fields(message, sent)
        return payload

    def _restore_fields(self, message: BaseMessage, sent: dict[str, Any]) -> None:
        fields = message.additional_kwargs
        sent |= {name: fields[name] for name in REASONING_FIELDS if name in fields}
        if "reasoning_content" in self.habits.refused:  # it is asked of every message, and some refuse an empty one
            sent["reasoning_content"] = sent.get("reasoning_content") or " "
        extras = dict(fields.get(CALL_EXTRAS, {}))
        for call in sent.get("tool_calls", ()):
            if extra := extras.get(call["id"]) or extras.pop("", None):  # Gemini signs the first call, ID or none
                call["extra_content"] = extra


def build(endpoint: Endpoint, watcher: Watcher) -> tuple[BaseChatModel, Callable[[], Awaitable[None]]]:
    """The model, and what closes its asynchronous connections."""
    connections = openai.DefaultAsyncHttpxClient(event_hooks={"response": [watcher.asee]})
    model = _Compatible(
        habits=watcher.habits,
        model=endpoint.model,
        base_url=endpoint.url,
        api_key=SecretStr(endpoint.key or "unused"),  # with none, it would send OPENAI_API_KEY
        timeout=endpoint.timeout,
        stream_usage=True,
        use_responses_api=False,
        openai_proxy=None,
        http_client=openai.DefaultHttpxClient(event_hooks={"response": [watcher.see]}),
        http_async_client=connections,
    )
    return model, connections.aclose
