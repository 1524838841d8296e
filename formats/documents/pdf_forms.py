"""A form's values, and text typed onto a page. They are annotations, and no part of the page's content."""

import logging
from collections.abc import Iterator
from io import BytesIO

from pypdf import PageObject, PdfReader
from pypdf.generic import DictionaryObject, NameObject, StreamObject, create_string_object

logging.getLogger("pypdf").addHandler(logging.NullHandler())  # it warns of every flaw that it reads past


def filled_in(data: bytes, pages: list[int]) -> dict[int, list[str]]:
    """The lines of each of these pages. PDFium would give only the first of a list's chosen values."""
    reader = PdfReader(BytesIO(data))
    return {page: list(dict.fromkeys(_filled_in(reader.pages[page]))) for page in pages}


def _filled_in(page: PageObject) -> Iterator[str]:
    annotations = page.annotations
    for reference in annotations if isinstance(annotations, list) else ():
        if not isinstance(annotation := reference.get_object(), DictionaryObject):
            continue
        if annotation.get("/Subtype") == "/FreeText" and "/Contents" in annotation:
            yield _shown(annotation["/Contents"])
        elif annotation.get("/Subtype") == "/Widget" and (value := _shown(annotation.get_inherited("/V"))):
            label = _shown(annotation.get_inherited("/TU")) or _shown(annotation.get_inherited("/T"))
            yield f"{label}: {value}" if label else value


def _shown(value: object) -> str:
    match value:
        case NameObject():  # the state of a box or a group of buttons
            return "" if value == "/Off" else value[1:]
        case str():
            return value.replace("\r\n", "\n").replace("\r", "\n").strip()
        case list():
            return ", ".join(_shown(each.get_object()) for each in value)
        case StreamObject():
            return _shown(create_string_object(value.get_data()))
    return ""
