"""The two sources of a LangChain model: a server that we connect to, and a model that the user built."""

import asyncio
import os
from collections.abc import AsyncIterator, Awaitable, Callable
from importlib import import_module
from urllib.parse import urlsplit

from langchain_core.language_models import BaseChatModel
from langchain_core.runnables.retry import RunnableRetry
from pydantic import SecretStr

from threadkeep.models.chat.endpoints import Endpoint
from threadkeep.models.chat.habits import Habits
from threadkeep.models.chat.responses import Watcher
from threadkeep.models.chat.wrapped import Model, cores, layers


class ServerClient:
    """Builds nothing until the first call, because importing an SDK takes a second."""

    retries_only_unstreamed = False

    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        self.name = endpoint.model
        self.habits = Habits.expected_of(endpoint.model, endpoint.is_groq)
        self.secrets = [secret for secret in (endpoint.key, urlsplit(endpoint.url).password) if secret]
        self._processes: dict[int, BaseChatModel] = {}
        self._loops: dict[asyncio.AbstractEventLoop, tuple[asyncio.Future[BaseChatModel], object]] = {}

    @property
    def model(self) -> BaseChatModel:
        """A forked worker builds its own, or it would read the replies on its parent's connections."""
        if os.getpid() not in self._processes:
            self._processes[os.getpid()] = self._build()[0]
        return self._processes[os.getpid()]

    async def amodel(self) -> BaseChatModel:
        """Connections belong to the event loop that opened them, so each loop has a model of its own."""
        loop = asyncio.get_running_loop()
        if loop not in self._loops:
            lifetime = self._for_life_of(loop)
            self._loops[loop] = asyncio.ensure_future(anext(lifetime)), lifetime
        return await asyncio.shield(self._loops[loop][0])

    async def _for_life_of(self, loop: asyncio.AbstractEventLoop) -> AsyncIterator[BaseChatModel]:
        """A loop closes its unfinished generators as it shuts down, which is our cue to close its connections."""
        try:
            model, close = await asyncio.to_thread(self._build)  # it reads modules and certificates
            try:
                yield model
            finally:
                await close()
        finally:
            del self._loops[loop]

    def _build(self) -> tuple[BaseChatModel, Callable[[], Awaitable[None]]]:
        sdk = import_module("threadkeep.models.chat." + ("groq_client" if self.endpoint.is_groq else "openai_client"))
        model, close = sdk.build(self.endpoint, Watcher(self.habits))
        return model, close


class GivenClient:
    endpoint = None

    def __init__(self, model: Model) -> None:
        self.model, first = model, cores(model)[0]
        self.name = str(getattr(first, "model_name", None) or getattr(first, "model", None) or type(first).__name__)
        self.habits = Habits.expected_of(self.name)
        self.retries_only_unstreamed = any(isinstance(layer, RunnableRetry) for layer in layers(model))
        fields = (value for core in cores(model) for value in vars(core).values())
        keys = (value.get_secret_value().strip() for value in fields if isinstance(value, SecretStr))
        self.secrets = [key for key in keys if key]

    async def amodel(self) -> Model:
        return self.model


Client = ServerClient | GivenClient
