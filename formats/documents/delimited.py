"""CSV and its kin, kept as they were written, with the header above each part."""

import csv
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from threadkeep.formats.documents.plain_text import decode
from threadkeep.formats.documents.sections import Lines, Section
from threadkeep.formats.documents.tables import HEADER_WITHIN, header_rows

_DELIMITERS = "\t;|,"  # the comma last, as it also stands within numbers
_LOOKED_AT = 100_000  # characters, which is less than the csv module allows a field


def sections(data: bytes) -> Iterator[Section]:
    text = decode(data)
    lines = [f"{line}\n" for line in text[:_LOOKED_AT].split("\n")]
    records = max((_first_records(lines, delimiter) for delimiter in _DELIMITERS), key=_regularity)
    if not (header := header_rows([values for values, _ in records])):
        yield Section(text)
        return
    first, end = records[header[0] - 1][1] if header[0] else 0, records[header[-1]][1]
    yield Section(text, lines=(Lines(sum(map(len, lines[:end])), len(text), "".join(lines[first:end])),))


def _first_records(lines: list[str], delimiter: str) -> list[tuple[list[str], int]]:
    """Each with the number of its last line."""
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    return [(values, reader.line_num) for values in islice(reader, HEADER_WITHIN)]


def _regularity(records: list[tuple[list[str], int]]) -> int:
    """How many have the same number of fields."""
    return max(Counter(len(values) for values, _ in records if len(values) > 1).values(), default=0)
