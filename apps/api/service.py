"""What one worker's routes share."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated, Any

from fastapi import Depends, Request
from starlette.datastructures import Headers

from threadkeep.apps.api.access import Caller
from threadkeep.apps.api.remembering import Prepared, Remembering
from threadkeep.apps.api.replies import Reply
from threadkeep.apps.api.upstream import Upstream
from threadkeep.memory.api import Memory
from threadkeep.memory.serving import ServerMemory
from threadkeep.models.chat.endpoints import find_endpoint
from threadkeep.models.chat.model import open_chat
from threadkeep.settings import DEFAULT_PROMPT_TOKENS, load_settings, overridden

_RECALLING_THREADS, _STORING_THREADS = (
    4,
    3,
)  # fewer than the database's connections; more would only wait for each other


class Service:
    def __init__(self, memory: Memory, options: dict[str, Any]) -> None:
        """`options` are those of `build_graph`."""
        settings, model = overridden(load_settings(), prompt_tokens=options.get("prompt_tokens")), options.get("model")
        self.memory = ServerMemory(memory, open_chat(model, settings))
        self.upstream = Upstream(find_endpoint(model, settings) if isinstance(model, str | None) else None)
        self._remembering = Remembering(self.memory, settings.prompt_tokens or DEFAULT_PROMPT_TOKENS)
        # Threads of their own, so that no import holds a chat up, and no reply's end waits for a burst of new requests.
        self._recalling = ThreadPoolExecutor(_RECALLING_THREADS, "recalling")
        self._storing = ThreadPoolExecutor(_STORING_THREADS, "storing")

    async def prepare(self, body: bytes, headers: Headers, caller: Caller) -> Prepared:
        given = body, headers, caller, self.upstream.endpoint.model
        return await asyncio.wrap_future(self._recalling.submit(self._remembering.prepare, *given))

    async def store(self, prepared: Prepared, reply: Reply | None) -> str | None:
        """It is done even if its request is cancelled."""
        return await asyncio.shield(asyncio.wrap_future(self._storing.submit(self._remembering.store, prepared, reply)))

    async def close(self) -> None:
        await self.upstream.close()
        for threads in (self._recalling, self._storing):
            await asyncio.to_thread(threads.shutdown)


async def _service(request: Request) -> Service:
    service: Service = request.state.service
    return service


Serving = Annotated[Service, Depends(_service)]
