"""The page's real server, in a thread, on a free loopback port."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from threadkeep import Memory
from threadkeep.apps.api.gate import Gate
from threadkeep.apps.web.server import PageServer, address_of, listen

USER = "maya"


@contextmanager
def serving(memory: Memory, token: str | None = None, port: int = 0, **options) -> Iterator[str]:
    """Gives the page's address."""
    with listen("127.0.0.1", port) as listener:
        server, address = PageServer(Gate(memory, USER, options, token)), address_of(listener)
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            yield address
        finally:
            server.should_exit = True
            thread.join()
