"""`threadkeep serve`: the socket, and the processes that listen on it."""

import atexit
import errno
import os
import re
import signal
import socket
import sys
import threading
import webbrowser
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from ipaddress import ip_address
from pathlib import Path
from tempfile import TemporaryDirectory
from types import FrameType
from typing import Any

import uvicorn
from uvicorn.supervisors import Multiprocess

from threadkeep.apps.api import metrics
from threadkeep.apps.api.gate import GRACE_SECONDS, Gate
from threadkeep.apps.api.upkeep import keeping_up
from threadkeep.apps.web.scratch import remove_abandoned_folders
from threadkeep.errors import InputError
from threadkeep.memory.api import Memory
from threadkeep.memory.keys import Keys
from threadkeep.settings import load_settings, whole_number

_HURRIED_SECONDS = 5
_OPEN_FILES = 10_240  # the most that every macOS allows
_IDLE_SECONDS = 75  # longer than clients and load balancers keep a connection, so none sends on one that is closing


class PageServer(uvicorn.Server):
    """One process. SIGTERM lets running turns finish; Ctrl+C stops them."""

    def __init__(self, gate: Gate) -> None:
        super().__init__(_config(gate))
        self._gate, self._is_patient = gate, False
        remove_abandoned_folders()

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        self._is_patient = sig == signal.SIGTERM
        super().handle_exit(sig, frame)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        if not self._is_patient:
            self.config.timeout_graceful_shutdown = _HURRIED_SECONDS
            await self._gate.pages.finish_turns(0)
        await super().shutdown(sockets)


def serve(
    db: str | None,
    user: str,
    host: str = "127.0.0.1",
    port: int = 8765,
    settings: dict[str, Any] | None = None,
    token: str | None = None,
    open_browser: bool = True,
    workers: int = 1,
    retain_days: int | None = None,
) -> None:
    """Serve until interrupted."""
    token = token or load_settings().token
    if token and not re.fullmatch(r"[!-~]+", token):
        raise InputError("The token travels in an HTTP header, so it must be ASCII without spaces. Choose another.")
    _allow_many_connections()
    with listen(host, port, lambda: bool(token) or _has_keys(db)) as listener, Memory(db) as memory:
        is_local = ip_address(listener.getsockname()[0]).is_loopback
        gate_to = partial(Gate, user=user, options=settings or {}, token=token, is_local=is_local)
        server, address = PageServer(gate_to(memory)), address_of(listener)  # so that a bad setting fails here
        with keeping_up(memory, retain_days), suppress(KeyboardInterrupt):
            if threading.current_thread() is threading.main_thread():
                # Uvicorn raises the signal again when it is done, which would end the process before the last rewrite.
                signal.signal(signal.SIGTERM, server.handle_exit)
            print(f"Threadkeep is at {address} (Ctrl+C stops it)", file=sys.stderr, flush=True)
            if open_browser:  # a browser in the terminal would block until it is closed
                threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
            if workers == 1:
                server.run([listener])
            else:
                _run_workers(partial(_open_worker, db, gate_to), workers, listener)


def _allow_many_connections() -> None:
    """A stream takes two sockets, and a process often starts with room for 256 or 1,024 open files."""
    if sys.platform != "win32":
        import resource

        now, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 <= now < _OPEN_FILES:  # no limit is -1 on Linux
            with suppress(ValueError, OSError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (most if 0 <= most < _OPEN_FILES else _OPEN_FILES, most))


def _run_workers(open_worker: Callable[[], Gate], count: int, listener: socket.socket) -> None:
    """A worker that dies is replaced."""
    with TemporaryDirectory(prefix="threadkeep-metrics-") as folder:
        os.environ[metrics.SHARED_FOLDER] = folder
        config = _config(open_worker, factory=True, workers=count, timeout_worker_healthcheck=GRACE_SECONDS)
        Multiprocess(config, [listener]).run()


def _open_worker(db: str | None, gate_to: Callable[[Memory], Gate]) -> Gate:
    memory = Memory(db)
    atexit.register(memory.close)
    return gate_to(memory)


def _config(app: Any, **more: Any) -> uvicorn.Config:
    return uvicorn.Config(
        app,
        log_level="warning",
        access_log=False,  # an address holds a user's ID and searches
        server_header=False,
        ws="none",
        timeout_keep_alive=_IDLE_SECONDS,
        timeout_graceful_shutdown=GRACE_SECONDS,
        **more,
    )


def _has_keys(db: str | None) -> bool:
    name = db or load_settings().db
    if "://" not in name and not Path(name).expanduser().exists():  # a refusal should leave no file behind
        return False
    with Memory(name) as memory:
        return Keys(memory).exist()


def listen(host: str, port: int, is_locked: Callable[[], bool] = bool) -> socket.socket:
    port = whole_number(port, "The port", least=0, most=65_535)
    try:
        found = socket.getaddrinfo(host.strip("[]"), port, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        raise InputError(f'Cannot find the address "{host}". Give one of this machine\'s, such as 127.0.0.1.') from None
    family, _, _, _, address = min(found, key=lambda each: each[0] != socket.AF_INET)
    if not (ip_address(address[0]).is_loopback or is_locked()):
        raise InputError(
            f"On {host}, other machines could read and erase this memory. "
            "Make a key with `threadkeep keys add`, set a token with THREADKEEP_TOKEN or --token, or leave out --host."
        )
    try:
        return socket.create_server(address, family=family, backlog=2_048)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise InputError(f"Port {port} is in use. Give another with --port; 0 picks a free one.") from None
        raise InputError(f"Cannot listen on {host}: {error.strerror}. Check --host and --port.") from None


def address_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    if ip_address(host).is_unspecified:
        host = "::1" if ":" in host else "127.0.0.1"
    return f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"
