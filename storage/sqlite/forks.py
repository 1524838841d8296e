"""No SQLite connection may be open when the process forks.

SQLite keeps its locks' state per process. A child inherits that state but not the locks, so even a connection that it
opens afresh may wait for a writer that is not there, or write to a log that its parent then deletes.
"""

import os
import threading
import weakref
from typing import Protocol

_PATIENCE = 60  # seconds; a thread that forks inside a transaction would wait for itself


class _Closes(Protocol):
    def close(self) -> None: ...


class _Gate:
    """Connections are used inside it. A fork waits until it is empty, and closes them."""

    def __init__(self) -> None:
        self.databases: weakref.WeakSet[_Closes] = weakref.WeakSet()
        self.reset()

    def reset(self) -> None:
        self._changed = threading.Condition(threading.Lock())
        self._inside = self._forks = 0

    def __enter__(self) -> None:
        with self._changed:
            while self._forks:
                self._changed.wait()
            self._inside += 1

    def __exit__(self, *error: object) -> None:
        with self._changed:
            self._inside -= 1
            if self._forks:
                self._changed.notify_all()

    def before_fork(self) -> None:
        with self._changed:
            self._forks += 1
            self._changed.wait_for(lambda: self._inside <= 0, _PATIENCE)
            for database in list(self.databases):
                database.close()

    def after_fork(self) -> None:
        with self._changed:
            self._forks -= 1
            self._changed.notify_all()


no_fork = _Gate()

if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=no_fork.before_fork, after_in_parent=no_fork.after_fork, after_in_child=no_fork.reset)
