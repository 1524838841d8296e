"""Spreadsheets, slides, OpenDocument text and RTF, which anydoc parses. It calls no service for these."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import anydoc

from threadkeep.errors import FormatError
from threadkeep.formats.documents import office_marks
from threadkeep.formats.documents.notation import lowered, raised, struck
from threadkeep.formats.documents.numerals import numeral
from threadkeep.formats.documents.packages import COMPOUND_FILE
from threadkeep.formats.documents.sections import Block, Code, Heading, under_headings
from threadkeep.formats.documents.tables import Cell, Row, Table
from threadkeep.records import Passage


def sections(data: bytes) -> Iterator[Passage]:
    kind = anydoc.format_from_bytes(data)
    try:
        marked, sheet = office_marks.marked(data, kind)
        document = anydoc.to_document(marked, kind)
    except anydoc.ResourceLimitError as error:
        raise FormatError(f"it is too large or too deeply nested ({error}). Split it into smaller files.") from error
    except anydoc.ConvertError as error:
        if isinstance(error, anydoc.EncryptedError) or (not kind and data.startswith(COMPOUND_FILE)):
            raise FormatError("it has a password. Save a copy without one, and use that.") from error
        raise FormatError(office_marks.DAMAGED) from error
    reader = _Reader(document, shifts_as_styles=kind == "rtf")
    blocks = reader.blocks(document.blocks)
    if kind in ("pptx", "odp"):
        yield from under_headings(_slides(blocks))
    elif kind in ("xlsx", "ods"):  # anydoc names the sheets only if there are several
        for section in under_headings(blocks):
            yield replace(section, place=f"sheet {name}" if (name := section.place or sheet) else None)
    else:
        yield from under_headings(blocks)
    yield Passage(
        "\n".join(f"[{n}] {reader.text(note.blocks)}" for n, note in enumerate(document.notes, 1)), "footnotes"
    )


def _slides(blocks: Iterable[Block]) -> Iterator[Block]:
    number = 0
    for block in blocks:
        if isinstance(block, str) and office_marks.SLIDE in block:
            yield Heading(f"slide {(number := number + 1)}", 1, is_shown=False)
        else:
            yield block.text if isinstance(block, Heading) else block


class _Reader:
    def __init__(self, document: anydoc.Document, shifts_as_styles: bool) -> None:
        self._notes = {note.id: number for number, note in enumerate(document.notes, 1)}
        self._shifts_as_styles = shifts_as_styles

    def blocks(self, blocks: Iterable[anydoc.Block]) -> Iterator[Block]:
        for block in blocks:
            if table := block.table:
                yield Table([Row(self._cells(row), n < table.header_rows) for n, row in enumerate(table.grid)])
            elif listed := block.list:
                for number, item in enumerate(listed.items, listed.start):
                    label = "-" if listed.marker == "bullet" else f"{numeral(number, listed.marker)}."
                    if text := self.text(item.blocks):
                        yield f"{item.marker_label or label} {text}"
            elif block.kind == "heading":
                yield Heading(self._inline(block.content), block.level or 1)
            elif block.kind == "code_block":
                yield Code(block.text or "")
            else:
                yield from self.blocks(block.blocks) if block.blocks else [block.text or self._inline(block.content)]

    def text(self, blocks: Iterable[anydoc.Block]) -> str:
        return "\n".join(section.text for section in under_headings(self.blocks(blocks))).strip()

    def _cells(self, row: list[anydoc.CellSlot]) -> list[Cell]:
        return [Cell(self.text(cell.blocks), cell.col_span, cell.row_span) for slot in row if (cell := slot.cell)]

    def _inline(self, parts: list[anydoc.Inline] | None) -> str:
        return "".join(map(self._part, parts or ()))

    def _part(self, part: anydoc.Inline) -> str:
        text, style = part.text or part.alt or self._inline(part.content), part.style
        if part.target and part.target.kind == "external" and part.target.value not in text:
            return f"{text} ({part.target.value})"
        if style and self._shifts_as_styles and (style.bold or style.italic):
            return raised(text) if style.bold else lowered(text)
        match part.kind:
            case "line_break":
                return "\n"
            case "note_ref":
                return f"[{self._notes.get(part.note_id or '', '')}]"
            case "checkbox":
                return "[x] " if part.checked else "[ ] "
        return struck(text) if style and style.strike else text
