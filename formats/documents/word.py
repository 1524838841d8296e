"""Word's .docx, with its headings, tables, notes, equations and links.

Elements are known by their local names, which the Transitional and the Strict variant share. python-docx opens only
the first, and skips tracked insertions, form fields, text boxes and equations.
"""

import re
from collections.abc import Callable, Iterator
from itertools import groupby
from typing import Any

from threadkeep.errors import FormatError
from threadkeep.formats.documents.notation import lowered, raised, struck
from threadkeep.formats.documents.packages import COMPOUND_FILE, Package, attribute, local_name, opened, value
from threadkeep.formats.documents.sections import Block, Heading, under_headings
from threadkeep.formats.documents.tables import Cell, Row, Table
from threadkeep.formats.documents.word_equations import linear
from threadkeep.formats.documents.word_styles import Numbering, Styles
from threadkeep.records import Passage

_LINK_FIELD = re.compile(r'\s*HYPERLINK\s+"([^"]+)"')
_MARKS = {"tab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_UNREAD = {"pPr", "rPr", "del", "moveFrom", "Fallback"}  # the last is a text box's second copy
_OFF = "0", "false", "off"


def sections(data: bytes) -> Iterator[Passage]:
    if data.startswith(COMPOUND_FILE):
        raise FormatError("it is an old .doc file, or has a password. In Word, save it as .docx with no password.")
    with opened(data, "it is damaged, or is not a Word file. Save it again as .docx.") as package:
        main = package.related("")["officeDocument"]
        parts = package.related(main)
        styles = Styles(package.parsed(parts["styles"]) if "styles" in parts else None)
        numbering = Numbering(package.parsed(parts["numbering"]) if parts.get("numbering") in package else None, styles)
        [body] = package.parsed(main).iterfind("{*}body")
        yield from under_headings(_Part(package, main, styles, numbering).blocks(body))
        for kind in ("footnotes", "endnotes"):
            if kind in parts:
                yield Passage(_Part(package, parts[kind], styles, numbering).text(package.parsed(parts[kind])), kind)


class _Part:
    """The text of one XML file of the package."""

    def __init__(self, package: Package, name: str, styles: Styles, numbering: Numbering) -> None:
        self._styles, self._numbering = styles, numbering
        self._addresses = {link.get("Id"): link.get("Target") for link in package.relationships(name)}
        self._fields: list[str] = []  # the instructions of the fields that have begun

    def blocks(self, parent: Any) -> Iterator[Block]:
        for element in parent:
            if local_name(element) == "p":
                text, level = self.text(element), self._styles.heading_level(element)
                yield text if level is None else Heading(text, level)
            elif local_name(element) == "tbl":
                yield Table(list(self._rows(element)))
            else:
                yield from self.blocks(element)

    def _rows(self, table: Any) -> Iterator[Row]:
        above: dict[int, str] = {}  # by column
        for row in _within(table, "tr"):
            column = int(value(row, "{*}trPr/{*}gridBefore") or 0)
            cells = [Cell("", column)] if column else []
            for cell in _within(row, "tc"):
                text, merge = self.text(cell).removesuffix(" | "), cell.find("{*}tcPr/{*}vMerge")
                if merge is None or attribute(merge, "val") == "restart":
                    above[column] = text
                cells.append(Cell(above.get(column, text), int(value(cell, "{*}tcPr/{*}gridSpan") or 1)))
                column += cells[-1].columns
            header = row.find("{*}trPr/{*}tblHeader")
            yield Row(cells, header is not None and attribute(header, "val") not in _OFF)

    def text(self, element: Any) -> str:
        name = local_name(element)
        if name == "t":
            return element.text or ""
        if name in _UNREAD:
            return ""
        if name in ("oMath", "oMathPara"):
            return linear(element)
        if name in ("fldChar", "instrText"):
            return self._field(element)
        # Word splits a run wherever it likes, even within an exponent.
        inner = "".join(shown("".join(map(self.text, runs))) for shown, runs in groupby(element, self._formatting))
        match name:
            case "hyperlink":
                return inner + _address(self._addresses.get(attribute(element, "id")), inner)
            case "fldSimple":
                return inner + _address(_linked(attribute(element, "instr")), inner)
            case "tc":
                return " ".join(inner.split()) + " | "
            case "p":
                is_deleted = element.find("{*}pPr/{*}rPr/{*}del") is not None
                marker = "" if is_deleted else self._numbering.next_marker(element)
                return f"{marker}{inner}\n" if inner.strip() else "\n"
        return inner + _MARKS.get(name, "")

    def _field(self, element: Any) -> str:
        kind = attribute(element, "fldCharType")
        if kind == "begin":
            self._fields.append("")
        elif kind == "end" and self._fields:
            return _address(_linked(self._fields.pop()), "")
        elif self._fields:
            self._fields[-1] += element.text or ""
        return ""

    def _formatting(self, run: Any) -> Callable[[str], str]:
        if local_name(run) != "r" or (own := run.find("{*}rPr")) is None:
            return str
        style = self._styles.by_id.get(value(own, "{*}rStyle"))
        inherited = () if style is None else style.iterfind("{*}rPr/*")
        settings = {local_name(each): attribute(each, "val") for each in (*inherited, *own)}
        if settings.get("vanish", "off") not in _OFF:
            return _hidden
        if any(settings.get(line, "off") not in _OFF for line in ("strike", "dstrike")):
            return struck
        shifts: dict[str, Callable[[str], str]] = {"superscript": raised, "subscript": lowered}
        return shifts.get(settings.get("vertAlign", ""), str)


def _within(parent: Any, name: str) -> Iterator[Any]:
    """Its rows or cells, which content controls may wrap."""
    for child in parent:
        yield from [child] if local_name(child) == name else _within(child, name)


def _hidden(text: str) -> str:
    return ""


def _linked(instruction: str) -> str | None:
    return found[1] if (found := _LINK_FIELD.match(instruction)) else None


def _address(address: str | None, label: str) -> str:
    return f" ({address})" if address and address.removeprefix("mailto:").rstrip("/") not in label else ""
