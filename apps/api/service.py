"""What one worker's routes share."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated, Any, TypeVar

from fastapi import Depends, Request

from threadkeep.apps.api.remembering import Remembering
from threadkeep.apps.api.upstream import Upstream
from threadkeep.memory.api import Memory
from threadkeep.memory.serving import ServerMemory
from threadkeep.models.chat.endpoints import find_endpoint
from threadkeep.models.chat.model import open_chat
from threadkeep.settings import DEFAULT_PROMPT_TOKENS, load_settings, overridden

Result = TypeVar("Result")

_TURN_THREADS = 6  # fewer than the database's connections; more would only wait for each other


class Service:
    def __init__(self, memory: Memory, options: dict[str, Any]) -> None:
        """`options` are those of `build_graph`."""
        settings, model = overridden(load_settings(), prompt_tokens=options.get("prompt_tokens")), options.get("model")
        self.memory = ServerMemory(memory, open_chat(model, settings))
        self.upstream = Upstream(find_endpoint(model, settings) if isinstance(model, str | None) else None)
        self.remembering = Remembering(self.memory, settings.prompt_tokens or DEFAULT_PROMPT_TOKENS)
        self._threads = ThreadPoolExecutor(_TURN_THREADS, "turns")  # their own, so that no import holds a chat up

    async def in_thread(self, step: Callable[..., Result], *arguments: Any) -> Result:
        """A step that has been handed over is done, even if its request is cancelled."""
        return await asyncio.shield(asyncio.get_running_loop().run_in_executor(self._threads, step, *arguments))

    async def close(self) -> None:
        await self.upstream.close()
        await asyncio.to_thread(self._threads.shutdown)


async def _service(request: Request) -> Service:
    service: Service = request.state.service
    return service


Serving = Annotated[Service, Depends(_service)]
