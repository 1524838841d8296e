"""One user's messages as arrays, a row each. Row 0 is empty, and stands for "no such neighbour"."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from threadkeep.language.words import content_words, words
from threadkeep.memory.recall.column import Column
from threadkeep.memory.recall.lexicon import Lexicon
from threadkeep.storage.messages import Trait

Rows = NDArray[np.intp]

ROLES = {role: number for number, role in enumerate(("user", "assistant", "tool", "system", "document", "summary"), 1)}

_DAY = 86_400_000_000
_FIRST_DAY_OF_1970 = 719_163
_EPISODE_PAUSE = _DAY // 4
_EPISODE_LENGTH = 100


class Entry(NamedTuple):
    key: int  # rises from one entry to the next
    text: str
    thread: str
    speaker: str
    moment: int
    zone: int = 0
    traits: int = 0
    first_day: int = 0
    last_day: int = 0
    role: str = "user"
    position: int = 0  # its place in its thread
    document: str = ""
    heading: str = ""


class Index:
    def __init__(self) -> None:
        self.lexicon, self.headings = Lexicon(), Lexicon()
        self.documents: dict[int, str] = {}  # the name of each thread that is a document
        self.zone: int | None = None  # of the user's last message, in seconds
        self.threads: dict[str, int] = {}
        self.speakers: dict[str, int] = {}
        self.key, self.moment = Column(np.int64), Column(np.int64)
        self.thread, self.speaker, self.length = Column(np.int32), Column(np.int32), Column(np.int32)
        self.day, self.first_day, self.last_day = Column(np.int32), Column(np.int32), Column(np.int32)
        self.traits, self.role = Column(np.uint16), Column(np.uint8)
        self.position, self.heading_length = Column(np.int64), Column(np.int32)
        # People who chat spread a thought over many messages. A note, a passage or a turn with an assistant is whole.
        self.alone = Column(np.bool_)
        self.wording = Column(np.int64)  # the same for two rows with the same words
        self.before, self.after = Column(np.intp), Column(np.intp)
        self.episode = Column(np.intp)  # the row that began this stretch of conversation
        self.depth = Column(np.int32)  # how many messages came before it since the last long pause
        self.embedded = Column(np.bool_)
        self.vectors: Column | None = None
        self._ends: dict[int, tuple[int, int]] = {}  # each thread's last row, and the length of its episode
        self._linked = 1

    def __len__(self) -> int:
        return len(self.key.values)

    def extend(self, entries: Sequence[Entry]) -> None:
        keys, _, threads, speakers, moments, zones, traits, first_days, last_days, roles, positions, *_ = zip(
            *entries, strict=True
        )
        lengths, wordings, heading_lengths = zip(
            *(self._add_words(row, entry) for row, entry in enumerate(entries, len(self))), strict=True
        )
        self.wording.extend(wordings)
        self.heading_length.extend(heading_lengths)
        self.role.extend([ROLES.get(role, 0) for role in roles])
        self.alone.extend([role != "user" or speaker == role for role, speaker in zip(roles, speakers, strict=True)])
        self.position.extend(positions)
        self.key.extend(keys)
        self.moment.extend(moments)
        self.thread.extend([self.threads.setdefault(name, len(self.threads) + 1) for name in threads])
        self.speaker.extend([self.speakers.setdefault(name, len(self.speakers) + 1) for name in speakers])
        self.length.extend(lengths)
        self.day.extend((np.array(moments) + np.array(zones) * 1_000_000) // _DAY + _FIRST_DAY_OF_1970)
        self.first_day.extend(first_days)
        self.last_day.extend(last_days)
        self.traits.extend(traits)
        for column in (self.before, self.after, self.episode, self.depth, self.embedded):
            column.grow_to(len(self))

    def _add_words(self, row: int, entry: Entry) -> tuple[int, int, int]:
        """Returns the row's length, wording and heading's length. A passage is found by its document's name too."""
        distinct = frozenset(words(f"{entry.document} {entry.heading} {entry.text}" if entry.document else entry.text))
        self.lexicon.add(row, distinct)
        if entry.role == "user":
            self.zone = entry.zone
        if entry.role != "document":
            return len(distinct), hash(distinct), 0
        self.documents[self.threads.setdefault(entry.thread, len(self.threads) + 1)] = entry.document
        heading = {word for word in content_words(entry.heading, None) if not word.isdigit()}
        self.headings.add(row, heading)
        return len(distinct), hash(distinct), len(heading)

    def has(self, trait: Trait, rows: Rows | slice = slice(None)) -> NDArray[np.bool_]:
        return self.traits.values[rows] & trait.value > 0

    def is_from(self, role: str, rows: Rows | slice = slice(None)) -> NDArray[np.bool_]:
        return np.asarray(self.role.values[rows] == ROLES[role])

    def link(self) -> None:
        """Join the new rows to their neighbours. If one stands before its thread's end, join all anew."""
        if self.vectors is not None:
            self.vectors.grow_to(len(self))
        if not self._link_from(self._linked):
            self._ends.clear()
            self.before.values[:] = self.after.values[:] = 0
            self._link_from(1)
        new = np.arange(self._linked, len(self))
        replies = new[self.is_from("assistant", new)]
        self.alone.values[self.before.values[replies]] = True
        self._linked = len(self)

    def _link_from(self, start: int) -> bool:
        moment, before, after, episode = (c.values for c in (self.moment, self.before, self.after, self.episode))
        position, depth = self.position.values, self.depth.values
        rows = start + np.argsort(position[start:], kind="stable")
        for row, thread in zip(rows.tolist(), self.thread.values[rows].tolist(), strict=True):
            last, length = self._ends.get(thread, (0, 0))
            pause = moment.item(row) - moment.item(last)
            if last and position.item(row) < position.item(last):
                return False
            goes_on = last and pause <= _EPISODE_PAUSE and length < _EPISODE_LENGTH
            episode[row] = episode[last] if goes_on else row
            depth[row] = depth.item(last) + 1 if last and pause <= _EPISODE_PAUSE else 0
            if last:
                before[row], after[last] = last, row
            self._ends[thread] = row, length + 1 if goes_on else 1
        return True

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
