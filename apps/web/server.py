"""`threadkeep serve`: the socket, and the process that listens on it."""

import errno
import re
import socket
import sys
import threading
import webbrowser
from contextlib import suppress
from ipaddress import ip_address
from typing import Any

import uvicorn

from threadkeep.apps.web.app import create_app
from threadkeep.apps.web.scratch import remove_abandoned_folders
from threadkeep.apps.web.served import Served
from threadkeep.errors import InputError
from threadkeep.memory.api import Memory
from threadkeep.settings import load_settings, whole_number

_GRACE_SECONDS = 5


class PageServer(uvicorn.Server):
    def __init__(self, served: Served, token: str | None = None) -> None:
        # No access log: an address holds the user's searches.
        super().__init__(
            uvicorn.Config(
                create_app(served, token),
                log_level="warning",
                access_log=False,
                server_header=False,
                ws="none",
                timeout_graceful_shutdown=_GRACE_SECONDS,
            )
        )
        self._served = served
        remove_abandoned_folders()

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        for turn in self._served.turns.running.values():
            turn.problem = "Threadkeep was shut down during this reply. Start it again to go on."
        await self._served.turns.stop()  # which keeps their questions, and ends their streams
        await super().shutdown(sockets)


def serve(
    db: str | None,
    user: str,
    host: str = "127.0.0.1",
    port: int = 8765,
    settings: dict[str, Any] | None = None,
    token: str | None = None,
    open_browser: bool = True,
) -> None:
    """Serve one user's page until interrupted."""
    token = token or load_settings().token
    if token and not re.fullmatch(r"[!-~]+", token):
        raise InputError("The token travels in an HTTP header, so it must be ASCII without spaces. Choose another.")
    with listen(host, port, has_token=bool(token)) as listener, Memory(db) as memory:
        server, address = PageServer(Served(memory, user, **settings or {}), token), address_of(listener)
        print(f"Threadkeep is at {address} (Ctrl+C stops it)", file=sys.stderr, flush=True)
        if open_browser:  # a browser in the terminal would block until it is closed
            threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
        with suppress(KeyboardInterrupt):
            server.run([listener])


def listen(host: str, port: int, has_token: bool = False) -> socket.socket:
    port = whole_number(port, "The port", least=0, most=65_535)
    try:
        found = socket.getaddrinfo(host.strip("[]"), port, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        raise InputError(f'Cannot find the address "{host}". Give one of this machine\'s, such as 127.0.0.1.') from None
    family, _, _, _, address = min(found, key=lambda each: each[0] != socket.AF_INET)
    if not (has_token or ip_address(address[0]).is_loopback):
        raise InputError(
            f"On {host}, other machines could read and erase this memory. "
            "Set a token with THREADKEEP_TOKEN or --token, or leave out --host."
        )
    try:
        return socket.create_server(address, family=family)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise InputError(f"Port {port} is in use. Give another with --port; 0 picks a free one.") from None
        raise InputError(f"Cannot listen on {host}: {error.strerror}. Check --host and --port.") from None


def address_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    if ip_address(host).is_unspecified:
        host = "::1" if ":" in host else "127.0.0.1"
    return f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"
