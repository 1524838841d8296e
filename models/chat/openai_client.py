"""Builds the LangChain model for Ollama, llama.cpp and other OpenAI-compatible servers."""

from collections.abc import Awaitable, Callable

import openai
from langchain_core.language_models import BaseChatModel
from langchain_openai.chat_models.base import BaseChatOpenAI
from pydantic import SecretStr

from threadkeep.models.chat.endpoints import Endpoint
from threadkeep.models.chat.retries import asteer, steer


def build(endpoint: Endpoint) -> tuple[BaseChatModel, Callable[[], Awaitable[None]]]:
    """The model, and what closes its asynchronous connections."""
    connections = openai.DefaultAsyncHttpxClient(event_hooks={"response": [asteer]})
    # Unlike ChatOpenAI, its base class sends max_tokens under the name that all these servers know.
    model = BaseChatOpenAI(
        model=endpoint.model,
        base_url=endpoint.url,
        api_key=SecretStr(endpoint.key or "unused"),  # with none, it would send OPENAI_API_KEY
        timeout=endpoint.timeout,
        temperature=0,
        stream_usage=True,
        use_responses_api=False,
        openai_proxy=None,
        http_client=openai.DefaultHttpxClient(event_hooks={"response": [steer]}),
        http_async_client=connections,
    )
    return model, connections.aclose
