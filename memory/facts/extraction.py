"""Further facts from a model: in batches, off the reply's path, and only as far as their sources bear them out."""

import time
from collections import deque
from functools import partial
from typing import TYPE_CHECKING

from threadkeep.language.requests.questions import only_asks
from threadkeep.memory.archive import Archive, own_names
from threadkeep.memory.background import Background
from threadkeep.memory.deriving import about_speaker
from threadkeep.models.tokens import estimate_tokens
from threadkeep.records import Message
from threadkeep.storage import messages, statements, users
from threadkeep.storage.users import User

if TYPE_CHECKING:
    from threadkeep.models.chat.model import Chat

# A batch reserves about 2,500 tokens. These keep it to a third of a free minute, and a quarter of a free day.
QUIET_SECONDS = 20
SECONDS_BETWEEN = 60
BATCHES_A_DAY = 20
BATCH_TOKENS = 1_100
_LEAST_BATCH = 4  # messages; fewer wait for more
_LONGEST_TOKENS = 400  # a longer message is a pasted text, whose "I" is someone else
_PAGE = 200
_DAY = 86_400


class Extractor:
    def __init__(self, archive: Archive) -> None:
        self.archive = archive
        self.background = Background()
        self._calls: deque[float] = deque(maxlen=BATCHES_A_DAY)

    def later(self, name: str, chat: "Chat") -> None:
        """Once the user has been quiet for a while. How far it has come is in the database, so it resumes."""
        self.background.later(name, QUIET_SECONDS, partial(self._when_allowed, name, chat), postpone=True)

    def _when_allowed(self, name: str, chat: "Chat") -> float | None:
        if len(self._calls) == BATCHES_A_DAY and time.monotonic() - self._calls[0] < _DAY:
            return None
        if self._calls and (wait := self._calls[-1] + SECONDS_BETWEEN - time.monotonic()) > 0:
            return wait
        return SECONDS_BETWEEN if self.extract_batch(name, chat, _LEAST_BATCH) else None

    def extract_batch(self, name: str, chat: "Chat", least: int = 1) -> bool:
        """Have the model read the next messages. False if there were too few."""
        from threadkeep.memory.facts.claims import ask_for_claims

        if (user := self.archive.user(name)) is None:
            return False
        batch, reached = self._next_batch(user)
        if len(batch) < least and reached >= user.last_seq:
            return False
        self._calls.append(time.monotonic())
        claimed = ask_for_claims(chat, batch)
        with self.archive.database.write() as session:
            current = users.lock(self.archive.database, session, name)
            if current and (current.id, current.extracted_seq) == (user.id, user.extracted_seq):
                names = own_names(current, self.archive.knowledge(current))
                stated = [(m.seq, about_speaker(statement, m, names), statements.BY_MODEL) for m, statement in claimed]
                self.archive.state(session, current, stated)
                users.update(session, current.id, extracted_seq=reached)
        return True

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
    if message.role != "user" or message.details.get("command") or estimate_tokens(message.text) > _LONGEST_TOKENS:
        return False
    return len(message.text) > 4 and not only_asks(message.text)
