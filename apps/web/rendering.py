"""Markdown as HTML, in bounded time.

A few lines of the wrong code can keep a syntax highlighter busy for hours, and a thread cannot be interrupted. So the
work is done in a process that ends itself when it runs late, and such a text gets basic Markdown.
"""

import atexit
import json
import sys
import threading
import time
from contextlib import suppress
from subprocess import DEVNULL, PIPE, Popen

from threadkeep.apps.web.markdown import BASIC


class Renderer:
    def __init__(self, seconds: float = 3, rest_seconds: float = 10) -> None:
        """After a text that took too long it rests, so that a page full of them is late only once."""
        self._seconds, self._rest_seconds = seconds, rest_seconds
        self._worker: Popen[str] | None = None
        self._lock = threading.Lock()
        self._too_slow: set[int] = set()  # hashes, so that no forgotten text stays here
        self._rests_until = 0.0

    def html(self, text: str) -> str:
        with self._lock:
            if hash(text) not in self._too_slow and time.monotonic() >= self._rests_until:
                with suppress(OSError, ValueError):
                    return self._ask(text)
                self._too_slow.add(hash(text))
                self._rests_until = time.monotonic() + self._rest_seconds
                self.close()
        return BASIC.html(text)

    def close(self) -> None:
        worker, self._worker = self._worker, None
        if worker:
            with suppress(OSError), worker:
                worker.kill()

    def _ask(self, text: str) -> str:
        if self._worker is None:
            command = [sys.executable, "-P", "-m", "threadkeep.apps.web.render_worker", str(self._seconds)]
            self._worker = Popen(command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, text=True)
        assert self._worker.stdin and self._worker.stdout
        print(json.dumps(text), file=self._worker.stdin, flush=True)
        return str(json.loads(self._worker.stdout.readline()))


_RENDERER = Renderer()
atexit.register(_RENDERER.close)
to_html = _RENDERER.html
