"""Work that no reply should wait for. All of it is recorded as due in the database, so none is lost at exit."""

import atexit
import logging
import os
import threading
import time
import weakref
from collections.abc import Callable, Hashable

from threadkeep.errors import ThreadkeepError

log = logging.getLogger("threadkeep")

Job = Callable[[], float | None]  # returns the seconds until it wants to run again, if it does
_EXIT_SECONDS = 3
_IDLE_SECONDS = 2


class Background:
    """One thread, which ends soon after its last job."""

    def __init__(self) -> None:
        self._reset()
        _all.add(self)

    def _reset(self) -> None:
        self._jobs: dict[Hashable, tuple[float, Job]] = {}
        self._changed = threading.Condition()
        self._thread: threading.Thread | None = None

    def later(self, key: Hashable, seconds: float, job: Job, postpone: bool = False) -> None:
        """Of two jobs with one key the earlier runs or, with `postpone`, the later."""
        with self._changed:
            due, waiting = time.monotonic() + seconds, self._jobs.get(key, (float("inf"), job))[0]
            if postpone or due < waiting:
                self._jobs[key] = due, job
            if self._thread is None:
                self._thread = threading.Thread(target=self._work, name="threadkeep", daemon=True)
                self._thread.start()
            elif due < waiting:
                self._changed.notify()

    def stop(self) -> None:
        with self._changed:
            thread, self._thread = self._thread, None
            self._jobs.clear()
            self._changed.notify_all()
        if thread is not None:
            thread.join(_EXIT_SECONDS)

    def _work(self) -> None:
        while due := self._next():
            key, job = due
            try:
                again = job()
            except Exception as error:  # one job's fault must not end the others
                log.info("Background work is put off: %s", error, exc_info=not isinstance(error, ThreadkeepError))
                continue
            if again is not None and self._thread is threading.current_thread():
                self.later(key, again, job)

    def _next(self) -> tuple[Hashable, Job] | None:
        with self._changed:
            while self._thread is threading.current_thread():
                if not self._jobs:
                    self._changed.wait(_IDLE_SECONDS)
                    if not self._jobs and self._thread is threading.current_thread():
                        self._thread = None
                    continue
                key, (due, job) = min(self._jobs.items(), key=lambda item: item[1][0])
                if due <= time.monotonic():
                    del self._jobs[key]
                    return key, job
                self._changed.wait(due - time.monotonic())
        return None


_all: weakref.WeakSet[Background] = weakref.WeakSet()


@atexit.register
def _stop_all() -> None:
    for background in list(_all):  # ONNX Runtime aborts if the interpreter ends under it
        background.stop()


def _reset_all() -> None:
    for background in _all:
        background._reset()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_reset_all)
