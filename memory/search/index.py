"""One user's messages as arrays, a row each. Row 0 is empty, and stands for "no such neighbour"."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from threadkeep.memory.search.batch import ROLES, Batch, Postings
from threadkeep.memory.search.column import Column
from threadkeep.memory.search.lexicon import Lexicon
from threadkeep.storage.messages import Trait
from threadkeep.storage.moments import local_offset

Rows = NDArray[np.intp]


_DAY = 86_400_000_000
_QUARTER_HOUR = _DAY // 96
_FIRST_DAY_OF_1970 = 719_163
_EPISODE_PAUSE = _DAY // 4
_EPISODE_LENGTH = 100
_AS_IN_BATCH = (
    "key",
    "moment",
    "position",
    "traits",
    "first_day",
    "last_day",
    "role",
    "alone",
    "length",
    "wording",
    "heading_length",
)


class Index:
    def __init__(self) -> None:
        self.lexicon, self.headings = Lexicon(), Lexicon()
        self.documents: dict[int, str] = {}  # the name of each thread that is a document
        self.zone = 0  # of the user's last message, in seconds
        self.threads: dict[str, int] = {}
        self.speakers: dict[str, int] = {}
        self.key, self.moment = Column(np.int64), Column(np.int64)
        self.thread, self.speaker, self.length = Column(np.int32), Column(np.int32), Column(np.int32)
        self.day, self.first_day, self.last_day = Column(np.int32), Column(np.int32), Column(np.int32)
        self.traits, self.role = Column(np.uint16), Column(np.uint8)
        self.position, self.heading_length = Column(np.int64), Column(np.int32)
        # People who chat spread a thought over many messages. A note, a passage or a turn with an assistant is whole.
        self.alone = Column(np.bool_)
        self.wording = Column(np.int64)  # the same for two short messages or bare questions with the same words
        self.before, self.after = Column(np.intp), Column(np.intp)
        self.episode = Column(np.intp)  # the row that began this stretch of conversation
        self.depth = Column(np.int32)  # how many messages came before it since the last long pause
        self.embedded, self.alive = Column(np.bool_), Column(np.bool_)
        self.vectors: Column | None = None
        self._ends: dict[int, tuple[int, int]] = {}  # each thread's last row, and the length of its episode
        self._linked = 1

    def __len__(self) -> int:
        return len(self.key.values)

    def extend(self, batch: Batch) -> None:
        first, numbers = len(self), batch.numbers
        _add(self.lexicon, batch.words, first)
        _add(self.headings, batch.headings, first)
        threads = [self.threads.setdefault(name, len(self.threads) + 1) for name in batch.threads]
        speakers = [self.speakers.setdefault(name, len(self.speakers) + 1) for name in batch.speakers]
        self.documents |= {threads[place]: name for place, name in batch.documents}
        self.thread.extend(np.array(threads, np.int32)[numbers["thread"]])
        self.speaker.extend(np.array(speakers, np.int32)[numbers["speaker"]])
        self.day.extend(
            (numbers["moment"] + _offsets(numbers["moment"], numbers["zone"]) * 1_000_000) // _DAY + _FIRST_DAY_OF_1970
        )
        self.alive.extend(np.ones(len(numbers), np.bool_))
        for name in _AS_IN_BATCH:
            getattr(self, name).extend(numbers[name])
        if len(zones := numbers["zone"][numbers["role"] == ROLES["user"]]):
            self.zone = int(zones[-1])
        for column in (self.before, self.after, self.episode, self.depth, self.embedded):
            column.grow_to(len(self))

    def remove(self, keys: Sequence[int]) -> None:
        """Their rows stay, empty, and their neighbours are joined."""
        before, after, alive = self.before.values, self.after.values, self.alive.values
        rows = self.rows_of(keys)[0]
        for row in rows[alive[rows]].tolist():
            after[before[row]], before[after[row]] = after[row], before[row]
            if (end := self._ends.get(thread := self.thread.values.item(row))) and end[0] == row:
                self._ends[thread] = before.item(row), end[1]
            before[[0, row]] = after[[0, row]] = 0
        for column in (self.alive, self.embedded, self.traits, self.wording, self.role):
            column.values[rows] = 0
        for thread in set(self.thread.values[rows].tolist()) & self.documents.keys():
            if not alive[self.thread.values == thread].any():
                del self.documents[thread]

    def has(self, trait: Trait, rows: Rows | slice = slice(None)) -> NDArray[np.bool_]:
        return self.traits.values[rows] & trait.value > 0

    def is_from(self, role: str, rows: Rows | slice = slice(None)) -> NDArray[np.bool_]:
        return np.asarray(self.role.values[rows] == ROLES[role])

    def link(self) -> None:
        """Join the new rows to their neighbours. If one stands before its thread's end, join that thread anew."""
        if self.vectors is not None:
            self.vectors.grow_to(len(self))
        new, position = np.arange(self._linked, len(self)), self.position.values
        early = {
            thread
            for row, thread in zip(new.tolist(), self.thread.values[new].tolist(), strict=True)
            if (end := self._ends.get(thread)) and end[0] and position.item(row) < position.item(end[0])
        }
        rows = np.union1d(new, np.flatnonzero(np.isin(self.thread.values, list(early)))) if early else new
        for thread in early:
            del self._ends[thread]
        self.before.values[rows] = self.after.values[rows] = 0
        self._link(rows)
        replies = new[self.is_from("assistant", new)]
        self.alone.values[self.before.values[replies]] = True
        self._linked = len(self)

    def _link(self, rows: Rows) -> None:
        moment, before, after, episode = (c.values for c in (self.moment, self.before, self.after, self.episode))
        position, depth = self.position.values, self.depth.values
        rows = rows[np.argsort(position[rows], kind="stable")]
        rows = rows[self.alive.values[rows]]
        for row, thread in zip(rows.tolist(), self.thread.values[rows].tolist(), strict=True):
            last, length = self._ends.get(thread, (0, 0))
            pause = moment.item(row) - moment.item(last)
            goes_on = last and pause <= _EPISODE_PAUSE and length < _EPISODE_LENGTH
            episode[row] = episode[last] if goes_on else row
            depth[row] = depth.item(last) + 1 if last and pause <= _EPISODE_PAUSE else 0
            if last:
                before[row], after[last] = last, row
            self._ends[thread] = row, length + 1 if goes_on else 1

    def rows_of(self, keys: Sequence[int]) -> tuple[Rows, NDArray[np.bool_]]:
        """The rows of those keys that are here, and which of the keys those are."""
        rows = np.searchsorted(self.key.values, keys).clip(max=len(self) - 1)
        here = self.key.values[rows] == np.asarray(keys)
        return rows[here], here

    def set_vectors(self, keys: Sequence[int], vectors: NDArray[np.int8]) -> None:
        self.vectors = self.vectors or Column(np.int8, vectors.shape[1])
        self.vectors.grow_to(len(self))
        rows, here = self.rows_of(keys)
        self.vectors.values[rows] = vectors[here]
        self.embedded.values[rows] = True

    def around(self, rows: Rows, reach: int) -> Rows:
        """For each row, a column of its neighbours from `reach` before it to `reach` after it."""
        earlier, later = [rows], [rows]
        for _ in range(reach):
            earlier.append(self.before.values[earlier[-1]])
            later.append(self.after.values[later[-1]])
        return np.stack([*earlier[:0:-1], *later])


def _offsets(moments: NDArray[np.int64], zones: NDArray[np.int64]) -> NDArray[np.int64]:
    """As `written_at` has them. A zone's offset changes only on a quarter of an hour."""
    quarters, of_row = np.unique(moments[zones == 0] // _QUARTER_HOUR, return_inverse=True)
    offsets = zones.copy()
    offsets[zones == 0] = np.array([local_offset(q * _QUARTER_HOUR) for q in quarters.tolist()], np.int64)[of_row]
    return offsets


def _add(lexicon: Lexicon, postings: Postings, first_row: int) -> None:
    lexicon.add(postings.words, postings.ends.tolist(), postings.rows.astype(np.intc) + first_row)
