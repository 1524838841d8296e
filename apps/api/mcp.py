"""MCP over HTTP. It keeps no session, so any worker can take any request."""

import asyncio
from functools import lru_cache
from typing import TYPE_CHECKING

from starlette.requests import Request
from starlette.types import Receive, Scope, Send

from threadkeep.apps.api.access import USER_HEADER, header
from threadkeep.errors import InputError
from threadkeep.memory.api import Memory

if TYPE_CHECKING:
    from mcp.server.mcpserver import MCPServer

_CACHED_USERS = 128


class McpEndpoint:
    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        if unknown := sorted(request.query_params.keys() - {"project"}):
            raise InputError(f"There is no parameter {unknown[0]!r:.60} here. It takes project.")
        user = request.state.caller.acting_for(header(request.headers, USER_HEADER))
        memory, project = request.state.service.memory, request.query_params.get("project")
        server = await asyncio.to_thread(_server_for, memory, user, project)
        from mcp.server.transport_security import TransportSecuritySettings

        already_guarded = TransportSecuritySettings(enable_dns_rebinding_protection=False)
        server.streamable_http_app(stateless_http=True, json_response=True, transport_security=already_guarded)
        manager = server.session_manager  # the one just made; each runs once
        async with manager.run():
            await manager.handle_request(scope, receive, send)


@lru_cache(_CACHED_USERS)
def _server_for(memory: Memory, user: str, project: str | None) -> "MCPServer":
    from threadkeep.apps.mcp import build_server  # the SDK is slow to import

    return build_server(memory, user, project)
