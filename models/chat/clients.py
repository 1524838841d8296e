"""The sources of a LangChain model: a server that we connect to, a provider's package, or the user."""

import asyncio
import os
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Awaitable, Callable
from importlib import import_module
from urllib.parse import urlsplit

from langchain_core.language_models import BaseChatModel
from langchain_core.runnables.retry import RunnableRetry
from pydantic import SecretStr, ValidationError

from threadkeep.errors import ModelError
from threadkeep.models.chat.endpoints import Endpoint, ProviderModel
from threadkeep.models.chat.habits import Habits
from threadkeep.models.chat.responses import Watcher
from threadkeep.models.chat.wrapped import Model, cores, layers

Built = tuple[BaseChatModel, Callable[[], Awaitable[None]] | None]  # with what closes its asynchronous connections


class LazyClient(ABC):
    """Builds nothing until the first call, because importing an SDK takes a second."""

    retries_only_unstreamed = False

    def __init__(self, name: str, is_groq: bool = False) -> None:
        self.name = name
        self.habits = Habits.expected_of(name, is_groq)
        self.secrets: list[str] = []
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
                if close:
                    await close()
        finally:
            del self._loops[loop]

    @abstractmethod
    def _build(self) -> Built: ...


class ServerClient(LazyClient):
    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__(endpoint.model, endpoint.is_groq)
        self.endpoint = endpoint
        self.secrets = [secret for secret in (endpoint.key, urlsplit(endpoint.url).password) if secret]

    def _build(self) -> Built:
        sdk = import_module("threadkeep.models.chat." + ("groq_client" if self.endpoint.is_groq else "openai_client"))
        model, close = sdk.build(self.endpoint, Watcher(self.habits))
        return model, close


class ProviderClient(LazyClient):
    endpoint = None

    def __init__(self, named: ProviderModel) -> None:
        super().__init__(named.model)
        self._provider = named.provider

    def _build(self) -> Built:
        try:
            from langchain.chat_models import init_chat_model

            model = init_chat_model(self.name, model_provider=self._provider)
        except ImportError as error:
            advice = f"Install threadkeep[langchain] and the provider's package. {error}"
        except ValueError as error:  # Pydantic's would quote the settings, and so the key
            reason = error.errors()[0]["msg"] if isinstance(error, ValidationError) else " ".join(str(error).split())
            advice = f"{reason.rstrip('.')}. For a model in Ollama, put ollama: before its name."
        else:
            self.secrets = _secrets_of(model)
            return model, None
        raise ModelError(f'The model "{self._provider}:{self.name}" cannot be opened. {advice}')


class GivenClient:
    endpoint = None

    def __init__(self, model: Model) -> None:
        self.model, first = model, cores(model)[0]
        self.name = str(getattr(first, "model_name", None) or getattr(first, "model", None) or type(first).__name__)
        self.habits = Habits.expected_of(self.name)
        self.retries_only_unstreamed = any(isinstance(layer, RunnableRetry) for layer in layers(model))
        self.secrets = _secrets_of(model)

    async def amodel(self) -> Model:
        return self.model


def _secrets_of(model: Model) -> list[str]:
    fields = (value for core in cores(model) for value in vars(core).values())
    keys = (value.get_secret_value().strip() for value in fields if isinstance(value, SecretStr))
    return [key for key in keys if key]


Client = ServerClient | ProviderClient | GivenClient
