"""The SQL statements of a turn on SQLite, and its round trips to PostgreSQL. They are counts, so no machine matters.

uv run python benchmarks/statements.py [postgresql://URL of an empty database, reached over TCP]
"""

import itertools
import selectors
import socket
import sqlite3
import sys
import tempfile
import threading
import time
from pathlib import Path
from statistics import median
from urllib.parse import urlsplit

from turns import InstantModel, a_sum, turn

from threadkeep import build_graph


def statements() -> None:
    run, connect = [], sqlite3.connect

    def traced(*given, **named) -> sqlite3.Connection:
        connection = connect(*given, **named)
        connection.set_trace_callback(run.append)
        return connection

    sqlite3.connect = traced
    with tempfile.TemporaryDirectory() as folder:
        graph = build_graph(Path(folder, "a.db"), model="none")
        for number in range(30):
            run.clear()
            turn(graph, a_sum(number))
    print(f"statements of a tool turn: {len(run)}")


class Counter:
    """Passes bytes on, and counts each time that a client speaks after the server has."""

    def __init__(self, host: str, port: int) -> None:
        self.trips, self._server, self.listener = 0, (host, port), socket.create_server(("127.0.0.1", 0))
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self) -> None:
        while True:
            threading.Thread(target=self._relay, args=[self.listener.accept()[0]], daemon=True).start()

    def _relay(self, client: socket.socket) -> None:
        with client, socket.create_connection(self._server) as server, selectors.DefaultSelector() as selector:
            last = server
            for end in (client, server):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                selector.register(end, selectors.EVENT_READ)
            while data := (speaker := selector.select()[0][0].fileobj).recv(1 << 20):
                if speaker is client and last is server:
                    self.trips += 1
                    time.sleep(0.003)  # as a network would, so that what needs no answer travels together
                (server if (last := speaker) is client else client).sendall(data)


def round_trips(url: str) -> None:
    parts = urlsplit(url)
    counter = Counter(parts.hostname, parts.port or 5432)
    through = url.replace(parts.netloc.rpartition("@")[2], f"127.0.0.1:{counter.listener.getsockname()[1]}")
    graph = build_graph(through, model=InstantModel(replies=itertools.repeat("Very well.")), embeddings="none")
    for kind, text in (("tool", a_sum), ("chat", lambda number: f"Tell me about boat number {number}.")):
        first, later = [], []
        for number in range(20):
            for counts in (first, later):
                before = counter.trips
                turn(graph, text(number), thread=f"{kind}{number}")
                counts.append(counter.trips - before)
        print(f"round trips of a {kind} turn: {median(first):.0f} in a new thread, {median(later):.0f} later")


if __name__ == "__main__":
    statements()
    for given in sys.argv[1:]:
        round_trips(given)
