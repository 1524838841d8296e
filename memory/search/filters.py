"""Which rows a search may return."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import date, datetime

import numpy as np
from numpy.typing import NDArray

from threadkeep.language.requests.operators import Condition
from threadkeep.language.words import fold, is_han, spaced, words
from threadkeep.memory.archive.inputs import checked_time
from threadkeep.memory.search.conditions import Where, passes
from threadkeep.memory.search.index import Index
from threadkeep.records import Message
from threadkeep.storage.moments import moment_of

Mask = NDArray[np.bool_]
Texts = Callable[[Sequence[int]], Iterable[tuple[int, str]]]  # the texts of some keys


@dataclass(frozen=True)
class Filters:
    thread: str | None = None
    speaker: str | None = None
    since: date | None = None  # a datetime is a moment; a bare date is the writer's day, whatever their zone
    until: date | None = None
    where: Where | None = None

    def allows(self, message: Message) -> bool:
        """For a message that is at hand, in its thread. `mask` does the same for a whole index, but for `where`."""
        since, until = (message.at if isinstance(b, datetime) else message.at.date() for b in (self.since, self.until))
        return (
            (self.speaker is None or (message.speaker or message.role).casefold() == self.speaker.casefold())
            and (self.since is None or since >= self.since)
            and (self.until is None or until <= self.until)
            and (self.where is None or passes(message.metadata, self.where))
        )

    def mask(self, index: Index) -> Mask:
        allowed = index.alive.values.copy()
        if self.thread is not None:
            allowed &= index.thread.values == index.threads.get(self.thread, -1)
        if self.speaker is not None:
            same = [number for name, number in index.speakers.items() if name.casefold() == self.speaker.casefold()]
            allowed &= np.isin(index.speaker.values, same)
        if self.since is not None:
            allowed &= _later_than(index, self.since) >= 0
        if self.until is not None:
            allowed &= _later_than(index, self.until) <= 0
        return allowed


def checked_bound(value: object, what: str) -> date:
    """A caller's `since` or `until`. A bare date stays one."""
    first, last = checked_time(value, what), checked_time(value, what, day_ends=True)
    return first if first == last else first.date()


def _later_than(index: Index, bound: date) -> NDArray[np.int64]:
    if isinstance(bound, datetime):
        return index.moment.values - moment_of(bound)
    return index.day.values - bound.toordinal()


def meeting(condition: Condition, index: Index, texts: Texts) -> Mask:
    """A word matches in any inflection; a phrase as written, but for case, accents and punctuation."""
    if condition.parts:
        masks = [meeting(part, index, texts) for part in condition.parts]
        some: Mask = np.logical_or.reduce(masks)
        return np.logical_and.reduce(masks) if condition.kind == "all" else some if condition.kind == "any" else ~some
    wanted = words(condition.text)
    if condition.kind == "word" and len(wanted) == 1 and not is_han(wanted[0]):
        return _holding(index, index.lexicon.inflections(fold(condition.text).strip(), None))
    mask: Mask = np.logical_and.reduce([_holding(index, [word]) for word in set(wanted)])
    if len(wanted) > 1:
        phrase = spaced(condition.text)
        keys = [key for key, text in texts(index.key.values[mask].tolist()) if phrase in spaced(text)]
        mask = np.isin(index.key.values, keys)
    return mask


def _holding(index: Index, forms: Iterable[str]) -> Mask:
    mask = np.zeros(len(index), np.bool_)
    for form in forms:
        mask[index.lexicon.rows(form)] = True
    return mask
