"""Real child processes. They are forked, because a new interpreter takes seconds to import LangGraph."""

import multiprocessing
import traceback

FORK = multiprocessing.get_context("fork")
PATIENCE = 60  # seconds, after which a child is taken to hang


class Child:
    def __init__(self, work, *arguments):
        self._results, sending = FORK.Pipe(duplex=False)
        self.process = FORK.Process(target=_report, args=(sending, work, arguments), daemon=True)
        self.process.start()
        sending.close()

    def result(self):
        try:
            assert self._results.poll(PATIENCE), "the child hangs"
            failure, value = self._results.recv()
            self.process.join(PATIENCE)
        finally:
            self.kill()
        assert failure is None, failure
        return value

    def kill(self):
        self.process.kill()
        self.process.join()


def at_once(work, count):
    """The results of `work(0)`, `work(1)` and so on, each in its own process, all let go at the same moment."""
    start = FORK.Barrier(count)

    def when_all_are_ready(number):
        start.wait(PATIENCE)
        return work(number)

    return [child.result() for child in [Child(when_all_are_ready, number) for number in range(count)]]


def _report(sending, work, arguments):
    try:
        sending.send((None, work(*arguments)))
    except BaseException:
        sending.send((traceback.format_exc(), None))
