"""Keeps every user's profile up to date, off the reply's path. The work is a leased job, which any worker can take."""

import logging
import threading
import time
from collections import OrderedDict
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from threadkeep.details import Usage
from threadkeep.errors import ModelError, RateLimited, ThreadkeepError, TooLarge
from threadkeep.memory.archive.background import Background
from threadkeep.memory.facts.archive import Archive
from threadkeep.memory.profile.entries import Written, for_prompts
from threadkeep.records import Message
from threadkeep.storage import jobs, messages, users
from threadkeep.storage.jobs import Lease
from threadkeep.storage.users import User

if TYPE_CHECKING:
    from threadkeep.memory.profile.reading import Batch, Reading
    from threadkeep.models.chat.model import Chat

log = logging.getLogger("threadkeep")

_BATCH_TOKENS, _ANSWER_TOKENS = 3_000, 4_096
# On Groq's free tier a call reserves about 3,000 tokens. These keep the calls to under half of a minute's tokens, and
# to a third of a day's.
_FREE_BATCH_TOKENS, _FREE_ANSWER_TOKENS, _FREE_SECONDS_BETWEEN, _FREE_CALLS_A_DAY = 800, 1_024, 60, 24
_DAY = 86_400
_TRIES = 4  # the last with a single message
_SECONDS_AFTER_ERROR, _POLL_SECONDS = 120, 60
_MS_AFTER_NONSENSE = 120_000  # or a model that cannot write JSON would be called without a pause
_BATCHES_AT_CLOSE = 3  # for each user
_CACHED_USERS = 1_000


class ProfileKeeper:
    def __init__(self, archive: Archive, is_on: bool, on_new_entries: Callable[[str], None]) -> None:
        self._archive, self.is_on, self._on_new_entries = archive, is_on, on_new_entries
        self._background, self._lock = Background(), threading.Lock()
        self._cache: OrderedDict[int, tuple[tuple[int, int], Written]] = OrderedDict()
        self._free_calls: list[float] = []

    def entries(self, user: User) -> Written:
        if not user.profile_revision:
            return Written()
        revision = user.profile_revision, user.rewrites
        if (cached := self._cache.get(user.id)) is None or cached[0] != revision:
            with self._archive.database.read() as session:
                cached = revision, for_prompts(session, user)
            with self._lock:
                self._cache[user.id] = cached
                if len(self._cache) > _CACHED_USERS:
                    self._cache.popitem(last=False)
        return cached[1]

    def work_with(self, chat: "Chat") -> None:
        """Take any user's jobs as they come due, until none is left."""
        if self.is_on:
            self._background.later("jobs", jobs.FIRST_WAIT_MS / 1_000, partial(self._work, chat))

    def catch_up(self, name: str, chat: "Chat", most_calls: int | None = None) -> None:
        database, calls = self._archive.database, 0
        while calls != most_calls and (user := self._archive.user(name)):
            with database.write(flush=False) as session:
                if not calls and most_calls is None and users.lock(database, session, name):
                    jobs.retry_left_out(database, session, user.id)
                lease = jobs.take_over(database, session, user.id)
            if lease is None:
                return
            try:
                self._run(lease, chat)
            except RateLimited as error:
                if most_calls or error.seconds > _FREE_SECONDS_BETWEEN:
                    raise
                time.sleep(error.seconds)
            calls += 1

    def close(self, names: list[str], chat: "Chat | None") -> None:
        """A short script would end before its jobs come due, so a few are done for these users now."""
        self._background.stop()
        try:
            for name in names if self.is_on else ():
                self.catch_up(name, chat, _BATCHES_AT_CLOSE) if chat else None
        except ThreadkeepError as error:
            log.warning("%s The profile is brought up to date later instead.", error)

    def _work(self, chat: "Chat") -> float | None:
        database = self._archive.database
        if chat.habits.may_be_free and (wait := self._seconds_until_free_call()) > 0:
            return wait
        with database.write(flush=False) as session:
            lease = jobs.lease_next(database, session)
            due_in = None if lease else jobs.seconds_until_next(database, session)
        if lease is None:
            return None if due_in is None else min(due_in + 0.05, _POLL_SECONDS)
        self._free_calls += [time.monotonic()] * chat.habits.may_be_free
        try:
            self._run(lease, chat)
        except ModelError as error:
            log.info("The profile is put off: %s", error)
            return error.seconds if isinstance(error, RateLimited) else _SECONDS_AFTER_ERROR
        return 0

    def _seconds_until_free_call(self) -> float:
        calls = self._free_calls = self._free_calls[-_FREE_CALLS_A_DAY:]
        waits = [call + _FREE_SECONDS_BETWEEN for call in calls[-1:]]
        waits += [calls[0] + _DAY] if len(calls) == _FREE_CALLS_A_DAY else []
        return max(waits, default=0) - time.monotonic()

    def _run(self, lease: Lease, chat: "Chat") -> None:
        """One call. If it raises, the job is free again, and comes after the other users'."""
        from threadkeep.memory.profile.batches import next_batch  # Pydantic is slow to import

        if (user := self._archive.user(lease.user)) is None:
            return
        is_free = chat.habits.may_be_free
        batch, settled = next_batch(
            self._archive, user, _FREE_BATCH_TOKENS if is_free else _BATCH_TOKENS, lease.failures
        )
        try:
            reading, tokens = self._ask(chat, user, batch, _FREE_ANSWER_TOKENS if is_free else _ANSWER_TOKENS)
        except BaseException:
            self._finish(lease, user, batch, [], None, None, lease.failures)
            raise
        failures = lease.failures + 1 if batch.messages and reading is None else 0
        if failures >= _TRIES:
            log.warning(
                "The model gave no valid profile for the message %r. It waits for catch_up.", batch.messages[0].id
            )
        elif failures:
            log.warning("The model's changes to the profile were not valid JSON. Those messages will be read again.")
            settled = []
        self._finish(lease, user, batch, settled, reading, tokens, failures % _TRIES)

    def _ask(self, chat: "Chat", user: User, batch: "Batch", most: int) -> tuple["Reading | None", int | None]:
        from threadkeep.memory.profile.reading import INSTRUCTIONS, Reading

        if not batch.messages:
            return None, None
        text, usage = batch.as_text(self._archive.own_names(user)), Usage()
        try:
            reading = chat.extract(INSTRUCTIONS, text, Reading, most, usage)
        except TooLarge:
            return None, 0
        return reading, usage.get("input_tokens", 0) + usage.get("output_tokens", 0)

    def _finish(
        self,
        lease: Lease,
        read_as: User,
        batch: "Batch",
        settled: list[Message],
        reading: "Reading | None",
        tokens: int | None,
        failures: int,
    ) -> None:
        """The result is dropped if another worker has the job by now, or if anything that the model saw has changed."""
        from threadkeep.memory.profile.applying import apply

        database = self._archive.database
        with database.write() as session:
            if (user := users.lock(database, session, lease.user)) is None or user.id != lease.user_id:
                return
            if tokens is not None:
                jobs.note_call(session, user.id, tokens)
            if not jobs.holds(session, lease):
                return
            seen = {
                *(m.seq for m in (*settled, *batch.entries)),
                *(m.parent_seq for m in settled if m.seq in batch.prompts),
            }
            still = [] if user.rewrites == read_as.rewrites else messages.by_seq(session, user.id, seen).values()
            is_current = user.rewrites == read_as.rewrites or sum(not m.aside for m in still) == len(seen)
            if is_current and user.profile_revision == read_as.profile_revision:
                if reading:
                    apply(self._archive, session, user, batch, reading)
                priority = jobs.Priority.LEFT_OUT if batch.messages and not reading else jobs.Priority.READ
                jobs.set_priority(session, user.id, (message.seq for message in settled), priority)
            has_failed_again = lease.failures and tokens is not None and not reading
            jobs.release(database, session, lease, failures, _MS_AFTER_NONSENSE if has_failed_again else 0)
        if reading and reading.changes:
            self._on_new_entries(user.name)
