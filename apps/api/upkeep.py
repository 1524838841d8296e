"""What one process does for all workers: it forgets what is too old, and rewrites SQLite's file after forgetting."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from threadkeep.errors import ThreadkeepError
from threadkeep.memory.api import Memory
from threadkeep.memory.archive.inputs import now
from threadkeep.memory.serving import ServerMemory

log = logging.getLogger("threadkeep")

WIPE_SECONDS, EXPIRY_SECONDS = 60.0, 3_600.0


@contextmanager
def keeping_up(memory: Memory, retain_days: int | None) -> Iterator[None]:
    shared, stopped = ServerMemory(memory), threading.Event()
    thread = threading.Thread(target=_keep_up, args=(shared, retain_days, stopped), name="upkeep", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopped.set()
        thread.join()
        shared.finish_wipe()


def _keep_up(memory: ServerMemory, retain_days: int | None, stopped: threading.Event) -> None:
    expiry_due = time.monotonic()
    while not stopped.is_set():
        try:
            if retain_days and time.monotonic() >= expiry_due:
                for _ in memory.expire(now() - timedelta(days=retain_days)):
                    if stopped.is_set():
                        return
                expiry_due = time.monotonic() + EXPIRY_SECONDS
            memory.finish_wipe()
        except Exception as error:  # whatever failed, the next round must come
            log.warning("Upkeep is put off for a minute: %s", error, exc_info=not isinstance(error, ThreadkeepError))
        stopped.wait(WIPE_SECONDS)
