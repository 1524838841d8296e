"""Some messages, read for an index. Reading is the slow part, so a batch can be saved as bytes."""

import json
import zlib
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from io import BytesIO
from itertools import chain, count
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from threadkeep.language.words import camel_case_names, content_words, words
from threadkeep.storage.messages import Trait

LAYOUT = 4  # raise it when a saved batch would come out differently, as with another way to split words
_SHORT_MESSAGE = 12  # distinct words
_ROLE_NAMES = "user", "assistant", "tool", "system", "document", "summary", "profile"
ROLES = {role: number for number, role in enumerate(_ROLE_NAMES, 1)}
_NUMBERS = np.dtype(
    [(name, "<i8") for name in ("key", "moment", "zone", "position", "wording")]
    + [(name, "<i4") for name in ("thread", "speaker", "first_day", "last_day", "length", "heading_length")]
    + [("traits", "<u2"), ("role", "u1"), ("alone", "?")]
)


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


class Postings(NamedTuple):
    words: list[str]
    ends: NDArray[np.int32]  # where each word's rows end
    rows: NDArray[np.uint16]  # within the batch

    @classmethod
    def of(cls, texts: Sequence[Collection[str]]) -> Self:
        """Each text is its distinct words."""
        numbers: defaultdict[str, int] = defaultdict(count().__next__)
        used = np.fromiter(map(numbers.__getitem__, chain.from_iterable(texts)), np.int64)
        rows = np.repeat(np.arange(len(texts)), [len(distinct) for distinct in texts])
        return cls._sorted(list(numbers), used, rows)

    def followed_by(self, later: Self, first_row: int) -> Self:
        words, places = _united(self.words, later.words)
        own, theirs = (np.diff(each.ends, prepend=0) for each in (self, later))
        used = np.concatenate([np.repeat(np.arange(len(self.words)), own), np.repeat(places, theirs)])
        return self._sorted(words, used, np.concatenate([self.rows, later.rows + first_row]))

    @classmethod
    def _sorted(cls, words: list[str], used: NDArray[np.int64], rows: NDArray[Any]) -> Self:
        by_word = np.sort(used << 16 | rows).astype(np.uint16)  # the row is the lower half
        return cls(words, np.cumsum(np.bincount(used), dtype=np.int32), by_word)


@dataclass(frozen=True)
class Batch:
    numbers: NDArray[Any]  # a record a message
    words: Postings
    headings: Postings
    threads: list[str]
    speakers: list[str]
    documents: list[tuple[int, str]]  # a thread's place in `threads`, and its document's name
    last_key: int = 0  # it has every searched message up to here

    @classmethod
    def of(cls, entries: Sequence[Entry], last_key: int = 0) -> Self:
        """Up to 65,536 entries."""
        threads = {name: place for place, name in enumerate(dict.fromkeys(entry.thread for entry in entries))}
        speakers = {name: place for place, name in enumerate(dict.fromkeys(entry.speaker for entry in entries))}
        said = [dict.fromkeys(words(_searched_text(entry))) for entry in entries]
        headings = [
            {w for w in content_words(e.heading, None) if not w.isdigit()} if e.heading else () for e in entries
        ]
        records = [
            (
                *(e.key, e.moment, e.zone, e.position, _wording(e, distinct), threads[e.thread], speakers[e.speaker]),
                *(e.first_day, e.last_day, len(distinct), len(heading), e.traits, ROLES.get(e.role, 0)),
                e.role != "user" or e.speaker == e.role,
            )
            for e, distinct, heading in zip(entries, said, headings, strict=True)
        ]
        documents = {threads[entry.thread]: entry.document for entry in entries if entry.role == "document"}
        postings = Postings.of(said), Postings.of(headings)
        numbers = np.array(records, _NUMBERS)
        return cls(numbers, *postings, list(threads), list(speakers), list(documents.items()), last_key)

    def followed_by(self, later: "Batch") -> "Batch":
        threads, thread_places = _united(self.threads, later.threads)
        speakers, speaker_places = _united(self.speakers, later.speakers)
        added = later.numbers.copy()
        added["thread"], added["speaker"] = thread_places[added["thread"]], speaker_places[added["speaker"]]
        documents = dict(self.documents) | {thread_places.item(place): name for place, name in later.documents}
        return Batch(
            np.concatenate([self.numbers, added]),
            self.words.followed_by(later.words, len(self.numbers)),
            self.headings.followed_by(later.headings, len(self.numbers)),
            *(threads, speakers, list(documents.items()), later.last_key),
        )

    def to_bytes(self) -> bytes:
        listed = self.words.words, self.headings.words, self.threads, self.speakers, self.documents, self.last_key
        names = json.dumps(listed, ensure_ascii=False)
        saved = BytesIO()
        for part in (np.frombuffer(names.encode(), np.uint8), self.numbers, *self.words[1:], *self.headings[1:]):
            np.save(saved, part, allow_pickle=False)
        return saved.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        saved = BytesIO(data)
        names, numbers, *parts = (np.load(saved, allow_pickle=False) for _ in range(6))
        said, headings, *others = json.loads(names.tobytes())
        return cls(numbers, Postings(said, *parts[:2]), Postings(headings, *parts[2:]), *others)


def _united(names: list[str], later: list[str]) -> tuple[list[str], NDArray[np.int64]]:
    """Both lists as one, and the place in it of each of the later names."""
    places = dict(zip(names, count()))
    found = np.array([places.setdefault(name, len(places)) for name in later], np.int64)
    return list(places), found


def _searched_text(entry: Entry) -> str:
    """A passage is found by its document's name and its heading too, and a name in code by its words."""
    text = f"{entry.document} {entry.heading} {entry.text}" if entry.document else entry.text
    return " ".join([text, *camel_case_names(text).values()])


def _wording(entry: Entry, distinct: Collection[str]) -> int:
    is_short = entry.role == "user" and entry.traits and len(distinct) <= _SHORT_MESSAGE  # a store's item has no traits
    if not (is_short or entry.traits & Trait.ONLY_ASKS.value):
        return 0
    text = " ".join([entry.speaker, *sorted(distinct)]).encode()
    return zlib.crc32(text) << 31 ^ zlib.adler32(text)
