"""Builds the LangChain model for Groq."""

from collections.abc import Awaitable, Callable
from typing import Any

import groq
from langchain_core.language_models import BaseChatModel
from langchain_groq import ChatGroq
from pydantic import SecretStr

from threadkeep.models.chat.endpoints import Endpoint
from threadkeep.models.chat.failures import StreamError
from threadkeep.models.chat.responses import Watcher


class _RaisesErrorEvents:
    """The SDK hands on an error event with a flat body as a chunk, and ChatGroq then loses its code."""

    def _process_response_data(self, *, data: object, **rest: Any) -> Any:
        if isinstance(data, dict) and data.get("event") == "error":
            raise StreamError(data["data"])
        return super()._process_response_data(data=data, **rest)  # type: ignore[misc]


class _Groq(_RaisesErrorEvents, groq.Groq):
    pass


class _AsyncGroq(_RaisesErrorEvents, groq.AsyncGroq):
    pass


def build(endpoint: Endpoint, watcher: Watcher) -> tuple[BaseChatModel, Callable[[], Awaitable[None]]]:
    """The model, and what closes its asynchronous connections."""
    shared: dict[str, Any] = {"api_key": endpoint.key, "base_url": endpoint.url, "timeout": endpoint.timeout}
    client = _Groq(**shared, http_client=groq.DefaultHttpxClient(event_hooks={"response": [watcher.see]}))
    aclient = _AsyncGroq(**shared, http_client=groq.DefaultAsyncHttpxClient(event_hooks={"response": [watcher.asee]}))
    model = ChatGroq(
        model=endpoint.model,
        api_key=SecretStr(endpoint.key or ""),
        client=client.chat.completions,
        async_client=aclient.chat.completions,
        reasoning_effort="low" if endpoint.is_gpt_oss else None,  # other models refuse it
    )
    return model, aclient.close
