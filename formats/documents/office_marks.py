"""Writes into an office file what anydoc would lose: raised and lowered text, and where each slide begins."""

import re
from typing import Any

from lxml import etree

from threadkeep.errors import FormatError
from threadkeep.formats.documents.notation import lowered, raised
from threadkeep.formats.documents.packages import COMPOUND_FILE, Package, attribute, opened, value

DAMAGED = "it is damaged, or is not what its name says. Open it and save it again."
SLIDE = "\ue0f1slide\ue0f1"
# Bold and italics mean nothing to us, so they carry the shifts, and anydoc works out how far each reaches.
_RTF_WORD = re.compile(rb"\\[\\{}]|\\(b|i|super|sub|nosupersub)(?![a-zA-Z])\d*")
_RTF_SHIFTS = {b"super": rb"\b\i0", b"sub": rb"\b0\i", b"nosupersub": rb"\b0\i0"}


def marked(data: bytes, kind: str | None) -> tuple[bytes, str]:
    """With the name of the first visible sheet, if it has one."""
    if kind in ("doc", "ppt"):
        raise FormatError(f"it is an old .{kind} file. Save it as .{kind}x.")
    if kind == "pdf":
        raise FormatError("it is a PDF. Give it a name that ends in .pdf.")
    if kind == "rtf":
        return _RTF_WORD.sub(lambda word: _RTF_SHIFTS.get(word[1], rb"\cf0") if word[1] else word[0], data), ""
    if kind is None or data.startswith(COMPOUND_FILE):
        return data, ""
    with opened(data, DAMAGED) as package:
        parts, sheet = _open_document(package) if kind.startswith("od") else _open_xml(package)
        return package.with_parts(parts), sheet


def _open_xml(package: Package) -> tuple[dict[str, Any], str]:
    names = filter(re.compile(r".*/(sharedStrings|(slides|notesSlides)/[^/]*)\.xml").fullmatch, package.names())
    parts = {name: package.parsed(name) for name in names}
    for root in parts.values():
        for run in root.iter("{*}r"):
            style = run.find("{*}rPr")
            _shift(run.find("{*}t"), "" if style is None else style.get("baseline") or value(style, "{*}vertAlign"))
        if root.tag.endswith("}sld"):
            drawing = next((name for name in root.nsmap.values() if name.endswith("/main") and "drawingml" in name), "")
            own = etree.QName(root).namespace
            shape = f'<sp xmlns="{own}"><txBody><p xmlns="{drawing}"><r><t>{SLIDE}</t></r></p></txBody></sp>'
            root.find("{*}cSld/{*}spTree").insert(0, etree.fromstring(shape))
    sheets = package.parsed("xl/workbook.xml").iter("{*}sheet") if "xl/workbook.xml" in package else ()
    return parts, next((sheet.get("name") for sheet in sheets if sheet.get("state", "visible") == "visible"), "")


def _open_document(package: Package) -> tuple[dict[str, Any], str]:
    root = package.parsed("content.xml")
    styled = [root, package.parsed("styles.xml")] if "styles.xml" in package else [root]
    styles = (each for part in styled for each in part.iter("{*}text-properties"))
    positions = {attribute(each.getparent(), "name"): attribute(each, "text-position") for each in styles}
    for span in root.iter("{*}span"):
        _shift(span, positions.get(attribute(span, "style-name"), ""))
    for page in root.findall("{*}body/{*}presentation/{*}page"):
        own, text = etree.QName(page).namespace, root.nsmap["text"]
        # On a page of its own, as anydoc puts a slide's title before all else.
        page.addprevious(etree.fromstring(f'<page xmlns="{own}"><rect><p xmlns="{text}">{SLIDE}</p></rect></page>'))
    sheet = root.find("{*}body/{*}spreadsheet/{*}table")
    return {"content.xml": root}, "" if sheet is None else attribute(sheet, "name")


def _shift(element: Any, position: str) -> None:
    """Each format gives the position as a word, or as a height above the line."""
    if element is not None and element.text and re.match(r"su|-?[1-9]", position):
        element.text = (lowered if position.startswith(("sub", "-")) else raised)(element.text)
