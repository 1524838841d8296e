"""PDF, page by page."""

import logging
from collections.abc import Iterator
from io import BytesIO

from pypdf import PageObject, PdfReader
from pypdf.errors import DependencyError, FileNotDecryptedError
from pypdf.generic import DictionaryObject, NameObject, StreamObject, create_string_object

from threadkeep.errors import FormatError
from threadkeep.formats import limits
from threadkeep.formats.documents.hyphens import rejoined
from threadkeep.formats.documents.pdf_text import page_text
from threadkeep.records import Passage

logging.getLogger("pypdf").addHandler(logging.NullHandler())  # it warns of every flaw that it reads past


def sections(data: bytes) -> Iterator[Passage]:
    """One for each page, whether it has text or not."""
    pages = rejoined(list(_pages(data)))
    if not any(text.strip() for text in pages):
        raise FormatError("this PDF has no text; it is probably scanned. Save a copy with text recognition (OCR).")
    return (Passage(text, f"page {number}") for number, text in enumerate(pages, 1))


def _pages(data: bytes) -> Iterator[str]:
    try:
        pages = PdfReader(BytesIO(data)).pages
        if len(pages) > limits.PDF_PAGES:
            raise FormatError(f"it has over {limits.PDF_PAGES:,} pages. Split it into smaller files.")
        size = 0
        for page in pages:
            yield (text := "\n".join([page_text(page), *dict.fromkeys(_filled_in(page))]))
            if (size := size + len(text)) > limits.DOCUMENT_CHARS:
                raise FormatError(f"it has over {limits.DOCUMENT_CHARS:,} characters. Split it into smaller files.")
    except FormatError:
        raise
    except (FileNotDecryptedError, DependencyError) as error:
        raise FormatError("this PDF is encrypted. Save a copy without a password, and use that.") from error
    except Exception as error:  # a damaged file makes pypdf raise almost anything
        raise FormatError(f"it is damaged, or is not a PDF ({error}). Download or save it again.") from error


def _filled_in(page: PageObject) -> Iterator[str]:
    """A form's values, and text typed onto the page, are annotations and no part of its content."""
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
