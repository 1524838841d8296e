"""Builds the LangChain model for Ollama, llama.cpp and other OpenAI-compatible servers."""

from collections.abc import Awaitable, Callable
from typing import Any

import openai
from langchain_core.language_models import BaseChatModel
from langchain_core.outputs import ChatGenerationChunk
from langchain_openai.chat_models.base import BaseChatOpenAI
from pydantic import SecretStr

from threadkeep.models.chat.endpoints import Endpoint
from threadkeep.models.chat.responses import Watcher


class _KeepsRefusals(BaseChatOpenAI):
    """LangChain drops the `refusal` of a streamed reply, which then looks like an empty one."""

    def _convert_chunk_to_generation_chunk(self, chunk: Any, *more: Any, **named: Any) -> ChatGenerationChunk | None:
        converted = super()._convert_chunk_to_generation_chunk(chunk, *more, **named)
        for choice in chunk.get("choices") or ():
            if converted and (refusal := (choice.get("delta") or {}).get("refusal")):
                converted.message.additional_kwargs["refusal"] = refusal
        return converted


def build(endpoint: Endpoint, watcher: Watcher) -> tuple[BaseChatModel, Callable[[], Awaitable[None]]]:
    """The model, and what closes its asynchronous connections."""
    connections = openai.DefaultAsyncHttpxClient(event_hooks={"response": [watcher.asee]})
    # Unlike ChatOpenAI, its base class sends max_tokens under the name that all these servers know.
    model = _KeepsRefusals(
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
