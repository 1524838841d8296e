"""PDF, page by page."""

import logging
from collections.abc import Iterator
from io import BytesIO

from pypdf import PdfReader
from pypdf.errors import DependencyError, FileNotDecryptedError

from threadkeep.errors import FormatError
from threadkeep.formats import limits
from threadkeep.records import Passage

logging.getLogger("pypdf").addHandler(logging.NullHandler())  # it warns of every flaw that it reads past


def sections(data: bytes) -> Iterator[Passage]:
    has_text = False
    for number, text in enumerate(_pages(data), 1):
        has_text = has_text or bool(text.strip())
        yield Passage(text, f"page {number}")
    if not has_text:
        raise FormatError("this PDF has no text; it is probably scanned. Run OCR on it first, such as ocrmypdf.")


def _pages(data: bytes) -> Iterator[str]:
    try:
        pages = PdfReader(BytesIO(data)).pages
        if len(pages) > limits.PDF_PAGES:
            raise FormatError(f"it has over {limits.PDF_PAGES:,} pages. Split it into smaller files.")
        for page in pages:
            yield page.extract_text()
    except FormatError:
        raise
    except (FileNotDecryptedError, DependencyError) as error:
        raise FormatError("this PDF is encrypted. Save a copy without a password, and use that.") from error
    except Exception as error:  # a damaged file makes pypdf raise almost anything
        raise FormatError(f"it is damaged, or is not a PDF ({error}). Download or save it again.") from error
