"""A part of a context: dated excerpts under a heading, inside a budget."""

from itertools import pairwise

from threadkeep.memory.archive.quoting import day_of, quoted, section, source_of
from threadkeep.memory.context.excerpts import excerpt
from threadkeep.models.tokens import estimate_tokens
from threadkeep.records import Excerpt, Message

LEAST_EXCERPT_TOKENS = 30
_LINE_MARKS = 3  # tokens


class Section:
    """Takes excerpts in the order of their worth, and writes them in the order of time."""

    def __init__(self, heading: str, tokens: int, with_ids: bool = False) -> None:
        """`with_ids` names each message that is cut, so that a model can ask for it whole."""
        self._heading, self._with_ids = heading, with_ids
        self._excerpts: list[Excerpt] = []
        # Each line without its day, by the excerpt's identity, as two users may share a message ID.
        self._lines: dict[int, str] = {}
        self._tokens = tokens
        self.left = tokens - estimate_tokens(heading) - _LINE_MARKS

    def add(self, found: Excerpt, mark: str = "") -> bool:
        """Returns False, and adds nothing, if it does not fit."""
        if self._with_ids and not (found.is_whole or found.owner):
            mark = "; ".join(filter(None, [mark, f"id {quoted(found.id)}"]))
        line = _label(found, mark) + quoted(found.shown)
        cost = estimate_tokens(_day(found, True) + line) + _LINE_MARKS
        if cost > self.left or not found.shown.strip("… "):
            return False
        self._excerpts.append(found)
        self._lines[id(found)] = line
        self.left -= cost
        return True

    def add_part(self, message: Message, question: str, tokens: int, mark: str = "") -> bool:
        """Add what bears on the question, in `tokens` or in what is left."""
        if self.add(excerpt(message, question, tokens), mark):
            return True
        room = (self.left - estimate_tokens(_day(message, True) + _label(message, mark)) - 2 * _LINE_MARKS) * 3 // 4
        return room >= LEAST_EXCERPT_TOKENS and self.add(excerpt(message, question, room), mark)

    @property
    def used(self) -> int:
        return self._tokens - self.left if self._excerpts else 0

    @property
    def sources(self) -> list[Excerpt]:
        """Within a thread the position gives the order, whatever the clocks said."""
        by_time = sorted(self._excerpts, key=lambda found: (found.at, found.seq))
        of_thread: dict[str, list[Excerpt]] = {}
        for found in sorted(by_time, key=lambda found: (found.position, found.seq), reverse=True):
            of_thread.setdefault(found.thread, []).append(found)
        return [of_thread[found.thread].pop() for found in by_time]

    @property
    def text(self) -> str:
        lines = (
            _day(found, before is not None and day_of(before) == day_of(found)) + self._lines[id(found)]
            for before, found in pairwise([None, *self.sources])
            if found
        )
        return section(self._heading, lines)


def _day(message: Message, is_same_day: bool) -> str:
    """A date alone would leave open which of a day's entries came last."""
    return f"{day_of(message)}, {'then ' if is_same_day and not message.document else ''}"


def _label(message: Message, mark: str) -> str:
    return f"{source_of(message)}{f' ({mark})' if mark else ''}: "
