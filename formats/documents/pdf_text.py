"""A PDF page's text, with its exponents and indices, which only their size and position tell apart."""

from collections.abc import Callable, Iterable, Iterator
from ctypes import addressof, c_double
from dataclasses import dataclass
from itertools import groupby, product
from math import hypot
from typing import Any

from pypdfium2 import PdfTextPage, raw

from threadkeep.formats.documents.notation import lowered, raised

# As shares of the size of the text that it follows.
_LARGEST_SHIFTED = 0.9
_LEAST_SHIFT, _MOST_SHIFT = 0.05, 0.7  # LibreOffice lowers an index by 0.08
_LEAST_SPACE = 0.15
_OVERPRINT = 0.1  # how far a second copy may stand from the first
_LINE_END_HYPHEN = 2  # PDFium's code for one, after which it leaves out the line break


@dataclass(frozen=True)
class _Run:
    """Text that was drawn in one go. It is measured on the page, along its own line and at right angles to that."""

    gap: str  # the space or line break that PDFium saw before it
    text: str
    size: float
    baseline: float
    start: float
    end: float


def page_text(page: PdfTextPage) -> str:
    groups = groupby(_with_notations(_drawn_once(_runs(page.raw))), key=lambda pair: pair[1])
    text = "".join(notation("".join(piece for piece, _ in group)) for notation, group in groups)
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # a character may come in two halves


def _runs(page: Any) -> Iterator[_Run]:
    def drawn_by(index: int) -> int | None:
        drawing = raw.FPDFText_GetTextObject(page, index)
        return addressof(drawing.contents) if drawing else None

    gap = ""
    for drawing, group in groupby(range(raw.FPDFText_CountChars(page)), drawn_by):
        indices = list(group)
        text = "".join(_character(raw.FPDFText_GetUnicode(page, index)) for index in indices)
        if drawing is None:
            gap += text
        elif text:
            yield _measured(page, indices[0], indices[-1], gap, text)
            gap = ""


def _character(code: int) -> str:
    if code == _LINE_END_HYPHEN:
        return "-\n"
    return "" if code in (0, ord("\r")) or code > 0x10FFFF else chr(code)


def _measured(page: Any, first: int, last: int, gap: str, text: str) -> _Run:
    matrix, x, y, box = raw.FS_MATRIX(), c_double(), c_double(), raw.FS_RECTF()
    raw.FPDFText_GetMatrix(page, first, matrix)
    raw.FPDFText_GetCharOrigin(page, first, x, y)
    raw.FPDFText_GetLooseCharBox(page, last, box)
    width = hypot(matrix.a, matrix.b) or 1
    cos, sin = matrix.a / width, matrix.b / width
    scale = cos * matrix.d - sin * matrix.c  # also right where italics are made by slanting
    return _Run(
        gap,
        text,
        size=abs(scale * raw.FPDFText_GetFontSize(page, first)),
        baseline=(cos * y.value - sin * x.value) * (1 if scale > 0 else -1),
        start=cos * x.value + sin * y.value,
        end=max(cos * across + sin * up for across, up in product((box.left, box.right), (box.top, box.bottom))),
    )


def _drawn_once(runs: Iterable[_Run]) -> Iterator[_Run]:
    """Bold and shadows are made by drawing a text again. PDFium drops a copy only if it comes soon after."""
    seen: dict[tuple[str, int, int], _Run] = {}
    for run in runs:
        near, text = _OVERPRINT * run.size or 1, run.text.strip()
        x, y = int(run.start // near), int(run.baseline // near)
        earlier = (seen.get((text, *place)) for place in product((x - 1, x, x + 1), (y - 1, y, y + 1)))
        if not (text and any(e and hypot(e.start - run.start, e.baseline - run.baseline) < near for e in earlier)):
            seen[text, x, y] = run
            yield run


def _with_notations(runs: Iterable[_Run]) -> Iterator[tuple[str, Callable[[str], str]]]:
    """Only what touches the text before it can run into that. Small text after a space may be another column."""
    base = last = None
    for run in runs:
        if gap := _gap(last, run) if last else "":
            yield gap, str
        touches = last and not (gap or last.text[-1].isspace() or run.text[0].isspace())
        notation = _notation(run, base) if base and touches else None
        yield run.text, notation or str
        base, last = base if notation else run, run


def _gap(last: _Run, run: _Run) -> str:
    """PDFium takes a step up to an exponent, or down from it, for a new line."""
    size = max(last.size, run.size)
    if "\n" not in run.gap or abs(run.baseline - last.baseline) >= _MOST_SHIFT * size or run.start < last.start:
        return run.gap
    has_space = last.text[-1].isspace() or run.text[0].isspace()
    return " " if run.start - last.end > _LEAST_SPACE * size and not has_space else ""


def _notation(run: _Run, base: _Run) -> Callable[[str], str] | None:
    shift = run.baseline - base.baseline
    if run.size <= _LARGEST_SHIFTED * base.size and _LEAST_SHIFT * base.size < abs(shift) < _MOST_SHIFT * base.size:
        return raised if shift > 0 else lowered
    return None
