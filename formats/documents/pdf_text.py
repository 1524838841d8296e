"""A PDF page's text, with its exponents and indices, which only their size and position tell apart."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from math import hypot
from typing import Any

from pypdf import PageObject, Transformation

from threadkeep.formats.documents.notation import lowered, raised

# As shares of the size of the text that it follows.
_LARGEST_SHIFTED = 0.9
_LEAST_SHIFT, _MOST_SHIFT = 0.1, 0.7
_SHOWS_TEXT = b"Tj", b"TJ", b"'", b'"'


@dataclass(frozen=True)
class _Run:
    """Text of one size on one baseline. Both are measured on the page, in the text's own upward direction."""

    text: str
    size: float
    baseline: float


def page_text(page: PageObject) -> str:
    listener = _Listener()
    text = page.extract_text(visitor_text=listener.on_text, visitor_operand_after=listener.on_operator)
    if "".join(run.text for run in listener.runs) != text:  # some versions of pypdf report a run twice, or not at all
        return text
    groups = groupby(_with_notations(listener.runs), key=lambda pair: pair[1])
    return "".join(notation("".join(piece for piece, _ in group)) for notation, group in groups)


def _with_notations(runs: Sequence[_Run]) -> Iterator[tuple[str, Callable[[str], str]]]:
    """Only what touches the text before it can run into that. Small text after a space may be another column."""
    base: _Run | None = None
    for run in runs:
        notation = _notation(run, base) if base and not run.text[0].isspace() else None
        yield run.text, notation or str
        if run.text[-1].isspace():
            base = None
        elif notation is None:
            base = run


def _notation(run: _Run, base: _Run) -> Callable[[str], str] | None:
    shift = run.baseline - base.baseline
    if run.size <= _LARGEST_SHIFTED * base.size and _LEAST_SHIFT * base.size < abs(shift) < _MOST_SHIFT * base.size:
        return raised if shift > 0 else lowered
    return None


class _Listener:
    """Collects the runs. pypdf's positions leave out the rise that the Ts operator sets, so this follows it."""

    def __init__(self) -> None:
        self.runs: list[_Run] = []
        self._rises = [0.0]  # one for each saved graphics state
        self._shown_rise = 0.0  # a run is reported late, when the rise may be that of the next

    def on_operator(self, operator: bytes, operands: list[Any], *_: object) -> None:
        if operator in _SHOWS_TEXT:
            self._shown_rise = self._rises[-1]
        elif operator == b"Ts" and operands and isinstance(operands[0], int | float):
            self._rises[-1] = float(operands[0])
        elif operator == b"q":
            self._rises.append(self._rises[-1])
        elif operator == b"Q" and len(self._rises) > 1:
            self._rises.pop()

    def on_text(self, text: str, page_matrix: Any, text_matrix: Any, _font: object, font_size: float) -> None:
        if not text:
            return
        a, b, c, d, x, y = Transformation(text_matrix).transform(Transformation(page_matrix)).ctm
        width = hypot(a, b) or 1
        scale = (a * d - b * c) / width  # at right angles to the line, also where italics are made by slanting
        baseline = (a * y - b * x) / width * (1 if scale > 0 else -1)
        self.runs.append(_Run(text, abs(scale * font_size), baseline + abs(scale) * self._shown_rise))
