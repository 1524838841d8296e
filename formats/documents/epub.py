"""EPUB, chapter by chapter. Its pages are HTML, and our reader of that keeps exponents and equations."""

from collections.abc import Iterator
from urllib.parse import unquote

from threadkeep.errors import FormatError
from threadkeep.formats.documents import html
from threadkeep.formats.documents.packages import Package, beside, opened
from threadkeep.formats.documents.sections import Block, Heading, Section, under_headings

_ENCRYPTED = "META-INF/encryption.xml"


def sections(data: bytes) -> Iterator[Section]:
    with opened(data, "it is damaged, or is not an EPUB. Download it again.") as package:
        yield from under_headings(_blocks(package))


def _blocks(package: Package) -> Iterator[Block]:
    main = package.parsed("META-INF/container.xml").find(".//{*}rootfile").get("full-path")
    book = package.parsed(main)
    files = {item.get("id"): beside(main, unquote(item.get("href"))) for item in book.iter("{*}item")}
    references = package.parsed(_ENCRYPTED).iter("{*}CipherReference") if _ENCRYPTED in package else ()
    locked = {unquote(reference.get("URI")) for reference in references}  # often only the fonts
    sheets = (package.read(name).decode(errors="replace") for name in package.names() if name.endswith(".css"))
    styles = html.class_styles("".join(sheets))
    for number, name in enumerate(dict.fromkeys(files[each.get("idref")] for each in book.iter("{*}itemref")), 1):
        if name in locked:
            raise FormatError("this book is protected by DRM. Use a copy without it.")
        # A file's title is mostly the book's, or the file's own name.
        page = html.blocks(html.decoded(package.read(name)), styles)
        blocks = [b for b in page if not isinstance(b, Heading) or b.level]
        if blocks and not isinstance(blocks[0], Heading):
            yield Heading(f"part {number}", 1, is_shown=False)
        yield from blocks
