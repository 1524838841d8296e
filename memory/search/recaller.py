"""Search over a user's archive."""

import logging
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from threadkeep.errors import ModelError, StorageError
from threadkeep.language.catalog import DEFAULT_LANGUAGE, say
from threadkeep.language.detect import detect_language
from threadkeep.memory.archive.background import Background
from threadkeep.memory.search import embedding, segments, stages
from threadkeep.memory.search.cache import Cached, IndexCache, Slot, catch_up, meeting_where
from threadkeep.memory.search.filters import Filters
from threadkeep.memory.search.question import Question
from threadkeep.memory.search.search import Match, Result, search
from threadkeep.models.embedding.embedder import Embedder
from threadkeep.records import Hit, Message
from threadkeep.storage import messages, users
from threadkeep.storage.database import Database
from threadkeep.storage.users import User

log = logging.getLogger("threadkeep")

MOST_EMBEDDED_AT_ONCE = 2_000  # a longer backlog goes on in the background
_BACKGROUND_BATCH = 64
_PAUSE_SECONDS = 0.003  # until the turn has returned
_SPARE_HITS = 2
_EARLIER_QUESTIONS = 200
_PAGE = 2_000


@dataclass(frozen=True)
class Recalled:
    result: Result
    hits: list[tuple[Hit, Match]]


class Recaller:
    def __init__(self, database: Database, embedder: Embedder | None) -> None:
        self.database, self.embedder = database, embedder
        self.indexes = IndexCache(Cached)
        self.background = Background()
        self.pipeline: Sequence[stages.Stage] = stages.ALL
        self._complained = self._mentioned = False

    def find(
        self,
        user: User,
        query: str,
        k: int,
        filters: Filters | None = None,
        earlier: str = "",
        unneeded: Collection[str] = (),
        shared: Sequence[str] = (),
    ) -> Recalled:
        """`unneeded` names messages that are no hits, as the caller has them. `shared` names other users."""
        found = self._find(user, query, k, filters, earlier, unneeded)
        self._mention_multilingual(user, found.result.question)
        hits = found.hits
        for other in self.others(user, shared):
            theirs = self._find(other, query, k, filters, earlier, ()).hits
            hits = [*hits, *((replace(hit, owner=other.name), match) for hit, match in theirs)]
        return Recalled(found.result, sorted(hits, key=lambda pair: -pair[0].score)[:k]) if shared else found

    def others(self, user: User, shared: Sequence[str]) -> list[User]:
        if not shared:
            return []
        with self.database.read() as session:
            return [other for name in shared if name != user.name and (other := users.find(session, name))]

    def _find(
        self, user: User, query: str, k: int, filters: Filters | None, earlier: str, unneeded: Collection[str]
    ) -> Recalled:
        user = self.embed(user, MOST_EMBEDDED_AT_ONCE, unneeded)
        embedder = self.embedder
        if not (embedder and embedder.loaded and embedder.made(user.embedder, user.embedder_probe)):
            embedder = None
        with self.indexes.holding(user.id) as slot:
            index, allowed = (cached := self._caught_up(slot, user)).index, (filters or Filters()).mask(cached.index)
            if filters and filters.where:
                allowed &= meeting_where(cached, self.database, user, filters.where)
            given = partial(self._texts, user), query, allowed, k + len(unneeded) + _SPARE_HITS, earlier
            try:
                result = search(index, embedder, *given, self.pipeline)
            except ModelError as error:
                self._complain(error)
                result = search(index, None, *given, self.pipeline)
        with self.database.read() as session:  # a message that is gone by now is no hit
            had = set(messages.seqs_of(session, user.id, unneeded).values())
            matches = [match for match in result.matches if match.key not in had][: k + _SPARE_HITS]
            found = messages.by_seq(session, user.id, (match.key for match in matches))
        hits = [(Hit(**vars(found[m.key]), score=m.score), m) for m in matches if m.key in found]
        return Recalled(result, hits[:k])

    def with_trait(self, user: User, trait: messages.Trait, most: int) -> list[Message]:
        """The last `most` that were stored."""
        with self.indexes.holding(user.id) as slot:
            index = self._caught_up(slot, user).index
            keys = index.key.values[index.has(trait)][-most:].tolist()
        if not keys:
            return []
        with self.database.read() as session:
            return list(messages.by_seq(session, user.id, keys).values())

    def save_segments(self, user: User, new: int) -> None:
        """After a bulk of messages, so that the next process starts quickly."""
        with suppress(StorageError):  # the messages are stored, and a search can do without
            segments.save_new(self.database, user, new)

    def _caught_up(self, slot: Slot[Cached], user: User) -> Cached:
        cached = catch_up(slot, self.database, user)
        while cached.unsaved:  # in the background, as a search must not wait for a writer
            number, batch = cached.unsaved.popitem()
            self.background.later((user.id, number), 0, partial(segments.save, self.database, user, number, batch))
        return cached

    def embed(
        self, user: User, most: int | None, unneeded: Collection[str] = (), progress: embedding.Progress | None = None
    ) -> User:
        """Words find a message without its vector, so a failure here fails neither a write nor a search."""
        if not user.last_seq or self.embedder is None or not self.embedder.available():
            return user
        if embedding.is_filled(self.embedder, user):
            return user
        try:
            filled = embedding.fill(self.database, self.embedder, user, most, unneeded, progress) or user
        except (ModelError, StorageError) as error:
            self._complain(error)
            return user
        if filled.embedded_seq < user.last_seq:
            self.embed_later(user.name)
        return filled

    def embed_later(self, name: str, seconds: float = _PAUSE_SECONDS) -> None:
        if self.embedder is not None and self.embedder.loaded:
            self.background.later(name, seconds, partial(self._embed_some, self.embedder, name))

    def _embed_some(self, embedder: Embedder, name: str) -> float | None:
        with self.database.read() as session:
            user = users.find(session, name)
        if user is None or not embedder.made(user.embedder, user.embedder_probe):
            return None  # two processes with two models must not undo each other's work without end
        user = embedding.fill(self.database, embedder, user, _BACKGROUND_BATCH)
        if user and user.id in self.indexes:  # so that the next turn finds it up to date
            with self.indexes.holding(user.id) as slot:
                self._caught_up(slot, user)
        return _PAUSE_SECONDS if user and user.embedded_seq < user.last_seq else None

    def _texts(self, user: User, keys: Sequence[int]) -> Iterator[tuple[int, str]]:
        for start in range(0, len(keys), _PAGE):
            with self.database.read() as session:
                found = messages.by_seq(session, user.id, keys[start : start + _PAGE])
            yield from ((seq, message.text) for seq, message in found.items())

    def _mention_multilingual(self, user: User, question: Question) -> None:
        """Once: not again in this process, nor in a later one that finds such a question stored."""
        embedder = self.embedder
        if self._mentioned or embedder is None or not question.asks or embedder.reads(question.language):
            return
        self._mentioned = True
        asked = [m.text for m in self.with_trait(user, messages.Trait.ONLY_ASKS, _EARLIER_QUESTIONS)]
        if all(embedder.reads(detect_language(text)) for text in asked):
            log.warning("%s", say(question.language or DEFAULT_LANGUAGE, "try_multilingual"))

    def _complain(self, error: Exception) -> None:
        if not self._complained:
            log.warning("%s Searching by words meanwhile; vectors are filled in later.", error)
        self._complained = True
