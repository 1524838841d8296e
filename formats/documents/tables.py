"""A table as lines of text, with each value in its column and each row known to its header."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import NamedTuple

from threadkeep.errors import FormatError
from threadkeep.formats import limits

HEADER_WITHIN = 20  # rows, as titles and notes may stand above it
_MOST_HEADER_ROWS = 3
_COPIED_CHARS = 200  # of a merged cell, in the other places that it covers


class Cell(NamedTuple):
    text: str
    columns: int = 1
    rows: int = 1


class Row(NamedTuple):
    cells: Sequence[Cell]  # without those that a cell from above covers
    is_header: bool = False  # the file says so


@dataclass
class Table:
    rows: list[Row] = field(default_factory=list)

    def lines(self) -> Iterator[tuple[str, str]]:
        """Each row that has text, with the header that it stands under."""
        grid = zip(self.rows, self._grid(), strict=True)
        first = list(islice(grid, HEADER_WITHIN))
        is_declared = any(row.is_header and len(values) > 1 for row, values in first)
        guessed = range(0) if is_declared else header_rows([values for _, values in first])
        header, in_header = list[str](), False
        for number, (row, values) in enumerate(chain(first, grid)):
            if not any(values):
                continue
            line = " ".join(" | ".join(values).split())
            is_header = (row.is_header and len(values) > 1) or number in guessed
            if is_header:
                header = [*header, line][-_MOST_HEADER_ROWS:] if in_header else [line]
            in_header = is_header
            yield line, "" if is_header else "\n\n".join(header)

    def continued(self) -> "Table":
        """For the rows that follow something that was no row."""
        return Table([row for row in self.rows[:_MOST_HEADER_ROWS] if row.is_header])

    def _grid(self) -> Iterator[list[str]]:
        """A merged cell's text stands in each place that it covers, unless it is all of its row."""
        above: dict[int, tuple[str, int]] = {}  # by column: the text, and the last row that it covers
        size = 0
        for number, row in enumerate(self.rows):
            above = {column: merged for column, merged in above.items() if merged[1] >= number}
            values = {column: text for column, (text, _) in above.items()}
            is_banner, column = len(row.cells) == 1 and not values, 0
            for cell in row.cells:
                while column in values:
                    column += 1
                text = " ".join(cell.text.split())
                covered = range(column, column + max(cell.columns, 1))
                _check_cells(size + covered.stop)
                values |= dict.fromkeys(covered, text[:_COPIED_CHARS]) | {column: text}
                if cell.rows > 1:
                    above |= dict.fromkeys(covered, (text[:_COPIED_CHARS], number + cell.rows - 1))
            _check_cells(size := size + (width := max(values, default=-1) + 1))
            yield [values.get(column, "") for column in range(1 if is_banner else width)]


def header_rows(rows: Sequence[Sequence[str]]) -> range:
    """It begins at the first row that is no title or note. Those fill little of the width; it may lack its corner."""
    filled = [[column for column, value in enumerate(row) if value.strip()] for row in rows]
    widest = max(filled, key=len, default=[])
    for number, columns in enumerate(filled if len(widest) > 1 else ()):
        if columns and (2 * len(columns) > len(widest) or columns == widest[1:]):
            names_groups = len({rows[number][column] for column in columns}) < len(widest)
            digits_below = [any(map(str.isdigit, "".join(row))) for row in rows[number + 1 : number + 3]]
            return range(number, number + (2 if names_groups and digits_below == [False, True] else 1))
    return range(0)


def _check_cells(count: int) -> None:
    if count > limits.TABLE_CELLS:
        raise FormatError(f"a table has over {limits.TABLE_CELLS:,} cells. Split it into smaller files.")
