"""Word's .docx, with its headings, tables and notes."""

import re
from collections.abc import Iterator
from io import BytesIO
from typing import Any
from zipfile import ZipFile

import docx
from docx.oxml.ns import qn
from docx.oxml.parser import parse_xml

from threadkeep.errors import FormatError
from threadkeep.formats import limits
from threadkeep.formats.documents.passages import under_headings
from threadkeep.records import Passage

_OLD_OR_ENCRYPTED = b"\xd0\xcf\x11\xe0"
_HEADING_STYLE = re.compile(r"heading \d|title", re.IGNORECASE)  # built-in names are English in every language
_PARAGRAPH, _ROW, _CELL, _TEXT = qn("w:p"), qn("w:tr"), qn("w:tc"), qn("w:t")
_MARKS = {qn("w:tab"): "\t", qn("w:br"): "\n", qn("w:cr"): "\n", qn("w:noBreakHyphen"): "-"}
_FALLBACK = "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback"  # a text box's second copy
_UNREAD = {qn("w:pPr"), qn("w:del"), qn("w:moveFrom"), _FALLBACK}


def sections(data: bytes) -> Iterator[Passage]:
    if data.startswith(_OLD_OR_ENCRYPTED):
        raise FormatError("it is an old .doc file, or has a password. In Word, save it as .docx with no password.")
    try:
        if sum(member.file_size for member in ZipFile(BytesIO(data)).infolist()) > limits.DOCUMENT_BYTES:
            raise FormatError(f"it unzips to over {limits.DOCUMENT_BYTES // 10**6} MB. Split it into smaller files.")
        document = docx.Document(BytesIO(data))
        headings = {style.style_id for style in document.styles if _is_heading(style)}
        yield from under_headings(_blocks(document.element.body, headings))
        for link in document.part.rels.values():
            if (kind := link.reltype.rpartition("/")[2]) in ("footnotes", "endnotes"):
                yield Passage(_text(parse_xml(link.target_part.blob)), kind)
    except FormatError:
        raise
    except Exception as error:  # from the zip, the XML or the package's structure
        raise FormatError("it is damaged, or is not a Word file. Save it again as .docx.") from error


def _is_heading(style: Any) -> bool:
    styles = (style, getattr(style, "base_style", None))
    return any(each is not None and _HEADING_STYLE.fullmatch(each.name or "") for each in styles)


def _blocks(parent: Any, headings: set[str]) -> Iterator[tuple[str, bool]]:
    """Walks the XML, because python-docx's paragraphs skip tracked insertions, form fields and text boxes."""
    for element in parent:
        if element.tag == _PARAGRAPH:
            yield _text(element), element.style in headings
        elif element.tag == _ROW:
            yield _text(element).removesuffix(" | "), False
        else:
            yield from _blocks(element, headings)


def _text(element: Any) -> str:
    if element.tag == _TEXT:
        return element.text or ""
    if element.tag in _UNREAD:
        return ""
    inner = "".join(map(_text, element))
    if element.tag == _CELL:
        return " ".join(inner.split()) + " | "
    return inner + ("\n" if element.tag == _PARAGRAPH else _MARKS.get(element.tag, ""))
