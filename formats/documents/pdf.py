"""PDF, page by page."""

import threading
from collections.abc import Iterator
from contextlib import closing
from math import degrees

import pypdfium2
from pypdfium2 import raw

from threadkeep.errors import FormatError
from threadkeep.formats import limits
from threadkeep.formats.documents.hyphens import rejoined
from threadkeep.formats.documents.pdf_forms import filled_in
from threadkeep.formats.documents.pdf_text import page_text
from threadkeep.formats.documents.sections import check_length
from threadkeep.records import Passage

_PDFIUM = threading.Lock()  # it may not be called from two threads, even for two documents


def sections(data: bytes) -> Iterator[Passage]:
    """One for each page, whether it has text or not."""
    try:
        with _PDFIUM, closing(pypdfium2.PdfDocument(data)) as document:
            pages, forms = _read(document)
        for number, lines in filled_in(data, forms).items() if forms else ():
            pages[number] = "\n".join([pages[number], *lines])
    except FormatError:
        raise
    except Exception as error:  # a damaged form makes pypdf raise almost anything
        if getattr(error, "err_code", None) in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise FormatError("this PDF is encrypted. Save a copy without a password, and use that.") from error
        raise FormatError("it is damaged, or is not a PDF. Download or save it again.") from error
    if not any(text.strip() for text in pages):
        raise FormatError("this PDF has no text; it is probably scanned. Save a copy with text recognition (OCR).")
    return (Passage(text, f"page {number}") for number, text in enumerate(rejoined(pages), 1))


def _read(document: pypdfium2.PdfDocument) -> tuple[list[str], list[int]]:
    """Each page's text, and which pages may have been filled in."""
    if len(document) > limits.PDF_PAGES:
        raise FormatError(f"it has over {limits.PDF_PAGES:,} pages. Split it into smaller files.")
    pages, forms, size = [], [], 0
    for number in range(len(document)):
        with closing(document[number]) as page, closing(_upright(page)) as characters:
            check_length(size := size + characters.count_chars())
            pages.append(page_text(characters))
            if not {raw.FPDF_ANNOT_WIDGET, raw.FPDF_ANNOT_FREETEXT}.isdisjoint(_annotation_kinds(page)):
                forms.append(number)
    return pages, forms


def _upright(page: pypdfium2.PdfPage) -> pypdfium2.PdfTextPage:
    """PDFium puts a line's pieces in order only if the line runs from left to right."""
    characters = page.get_textpage()
    angle = degrees(max(0, raw.FPDFText_GetCharAngle(characters, characters.count_chars() // 2)))
    if (rotation := -90 * round(angle / 90) % 360) == page.get_rotation():
        return characters
    characters.close()
    page.set_rotation(rotation)
    return page.get_textpage()


def _annotation_kinds(page: pypdfium2.PdfPage) -> Iterator[int]:
    for number in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation = raw.FPDFPage_GetAnnot(page, number)
        kind = raw.FPDFAnnot_GetSubtype(annotation)
        raw.FPDFPage_CloseAnnot(annotation)
        yield kind
