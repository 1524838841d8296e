"""Further facts from a model: in batches, off the reply's path, and only as far as their sources bear them out."""

import logging
import math
import time
from collections import Counter, defaultdict, deque
from functools import partial
from typing import TYPE_CHECKING

from threadkeep.errors import ThreadkeepError
from threadkeep.language.requests.questions import only_asks
from threadkeep.memory.archive import Archive
from threadkeep.memory.background import Background
from threadkeep.memory.deriving import about_speaker, may_state
from threadkeep.models.tokens import estimate_tokens
from threadkeep.records import Message, Statement
from threadkeep.storage import messages, statements, users
from threadkeep.storage.users import User

if TYPE_CHECKING:
    from threadkeep.models.chat.model import Chat

log = logging.getLogger("threadkeep")

# A batch reserves about 2,500 tokens. These keep it to a third of a free minute, and a user to a quarter of a free day.
QUIET_SECONDS = 20
SECONDS_BETWEEN = 60
BATCHES_A_DAY = 20
BATCH_TOKENS = 1_100
_LEAST_BATCH = 4  # messages; fewer wait for more
_LONGEST_TOKENS = 400  # a longer message is a pasted text, whose "I" is someone else
_TRIES = 3
_BATCHES_AT_CLOSE = 3  # for each user
_PAGE = 200
_DAY = 86_400


class Extractor:
    def __init__(self, archive: Archive, own_chat: "Chat | None" = None) -> None:
        """`own_chat` was given for extraction alone, so with it no message waits for others or for the next start."""
        self.archive, self.own_chat = archive, own_chat
        self.background = Background()
        self._calls: defaultdict[str, deque[float]] = defaultdict(lambda: deque(maxlen=BATCHES_A_DAY))
        self._last_call = -math.inf
        self._failures: Counter[str] = Counter()  # unreadable answers in a row, by user
        self._waiting: dict[str, None] = {}  # the users whom `close` has to serve

    def later(self, name: str, chat: "Chat") -> None:
        """Once the user has been quiet for a while. How far it has come is in the database, so it resumes."""
        if chat is self.own_chat:
            self._waiting[name] = None
        self.background.later(name, QUIET_SECONDS, partial(self._when_allowed, name, chat), postpone=True)

    def close(self) -> None:
        """Read a few more batches of what waits for `own_chat`. The rest stays due."""
        self.background.stop()
        waiting, self._waiting = self._waiting, {}
        try:
            for name in waiting:
                for _ in range(_BATCHES_AT_CLOSE):
                    if not (self.own_chat and self._used_up_for(name) <= 0 and self.extract_batch(name, self.own_chat)):
                        break
        except ThreadkeepError as error:
            log.warning("%s Facts are extracted after the next message instead.", error)

    def _when_allowed(self, name: str, chat: "Chat") -> float | None:
        if (wait := max(self._used_up_for(name), self._last_call + SECONDS_BETWEEN - time.monotonic())) > 0:
            return wait
        return SECONDS_BETWEEN if self.extract_batch(name, chat, 1 if chat is self.own_chat else _LEAST_BATCH) else None

    def _used_up_for(self, name: str) -> float:
        """The seconds until this user has a batch again."""
        calls = self._calls[name]
        return calls[0] + _DAY - time.monotonic() if len(calls) == BATCHES_A_DAY else 0

    def extract_batch(self, name: str, chat: "Chat", least: int = 1) -> bool:
        """Have the model read the next messages. False if there were too few."""
        if (user := self.archive.user(name)) is None:
            return False
        batch, reached = self._next_batch(user)
        if len(batch) < least and reached >= user.last_seq and not (batch and self._failures[name]):
            return False
        if self._failures[name] > 1 and (half := batch[: max(1, len(batch) >> (self._failures[name] - 1))]):
            batch, reached = half, half[-1].seq  # one message may be what the model chokes on
        if (found := self._ask(user, chat, batch) if batch else []) is None:
            self._failures[name] += 1
            if len(batch) > 1 or self._failures[name] < _TRIES:
                log.warning("The model's list of facts was not valid JSON. Those messages will be read again.")
                return True
            log.warning("The model gave no valid list of facts for the message %r, so it is left out.", batch[0].id)
        del self._failures[name]
        with self.archive.database.write() as session:
            current = users.lock(self.archive.database, session, name)
            if current and (current.id, current.extracted_seq) == (user.id, user.extracted_seq):
                names = self.archive.own_names(current)
                stated = [(m.seq, about_speaker(said, m, names), statements.BY_MODEL) for m, said in found or ()]
                self.archive.state(session, current, stated)
                users.update(session, current.id, extracted_seq=reached)
        return True

    def _ask(self, user: User, chat: "Chat", batch: list[Message]) -> list[tuple[Message, Statement]] | None:
        from threadkeep.memory.facts.model_reading import ask_for_facts

        self._last_call = time.monotonic()
        self._calls[user.name].append(self._last_call)
        known = self.archive.knowledge(user)
        by_rule = [(message, said) for message in batch for said in known.statements_of(message.id)]
        return ask_for_facts(chat, batch, by_rule)

    def _next_batch(self, user: User) -> tuple[list[Message], int]:
        batch: list[Message] = []
        reached, left = user.extracted_seq, BATCH_TOKENS
        while True:
            with self.archive.database.read() as session:
                page = messages.after(session, user.id, reached, _PAGE)
            if not page:
                return batch, max(reached, user.last_seq)
            for message in page:
                if _may_state_facts(message):
                    if (left := left - estimate_tokens(message.text) - 5) < 0:
                        return batch, reached
                    batch.append(message)
                reached = message.seq


def _may_state_facts(message: Message) -> bool:
    if not may_state(message) or message.aside or estimate_tokens(message.text) > _LONGEST_TOKENS:
        return False
    return len(message.text) > 4 and not only_asks(message.text)
