"""Finds documents and turns each into passages."""

import os
import re
from collections.abc import Callable, Container, Iterable, Iterator
from hashlib import blake2b
from importlib import import_module
from pathlib import Path

from threadkeep.errors import FormatError
from threadkeep.formats import limits
from threadkeep.formats.documents.passages import cut
from threadkeep.formats.documents.sections import check_length
from threadkeep.records import Document

_SOURCE_CODE = (
    *(".py", ".pyi", ".js", ".mjs", ".cjs", ".jsx", ".ts", ".tsx", ".vue", ".svelte", ".css", ".scss", ".java", ".kt"),
    *(".scala", ".c", ".h", ".cc", ".cpp", ".hpp", ".cs", ".go", ".rs", ".swift", ".m", ".rb", ".php", ".pl", ".lua"),
    *(".r", ".jl", ".hs", ".ex", ".exs", ".erl", ".clj", ".dart", ".zig", ".sh", ".bash", ".zsh", ".ps1", ".bat"),
    *(".sql", ".proto", ".tf", ".tex"),
)
# Read only when named: in a folder they are mostly a machine's output, or settings with keys in them.
_DATA = ".json", ".jsonl", ".yaml", ".yml", ".toml", ".xml", ".ini", ".cfg", ".conf", ".log"
# Each reader is a module with `sections(data)`, imported when a file needs it.
_READERS = {
    **dict.fromkeys((".txt", ".text", ".rst", ".org", ".adoc", *_SOURCE_CODE, *_DATA), "plain_text"),
    **dict.fromkeys((".md", ".markdown", ".mdx"), "markdown"),
    **dict.fromkeys((".html", ".htm", ".xhtml"), "html"),
    ".pdf": "pdf",
    **dict.fromkeys((".docx", ".docm"), "word"),
    **dict.fromkeys((".csv", ".tsv"), "delimited"),
    **dict.fromkeys((".xlsx", ".xlsm", ".xls", ".ods", ".pptx", ".pptm", ".ppsx", ".odp", ".odt", ".rtf"), "office"),
    **dict.fromkeys((".eml", ".mbox"), "mail"),
    ".epub": "epub",
    ".ipynb": "notebook",
}
_SIGNATURES = {
    "pdf": re.compile(rb"%PDF-"),
    "epub": re.compile(rb"PK.{28}mimetypeapplication/epub", re.DOTALL),
    "office": re.compile(rb"\{\\rtf|PK.{28}mimetype|PK\x03\x04.*(xl/workbook|ppt/presentation)\.xml", re.DOTALL),
    "word": re.compile(rb"PK\x03\x04|\xd0\xcf\x11\xe0"),
    "html": re.compile(rb"(\xef\xbb\xbf)?\s*<(!doctype html|html)", re.IGNORECASE),
}
_HIDDEN = (".", "~$")  # Word keeps a ~$ file beside each open document
_INSTALLED = "node_modules", "site-packages"
_KINDS = "text, CSV, Markdown, HTML, PDF, Word, Excel, PowerPoint, OpenDocument, RTF, EPUB, email or notebook"
_SAVED_AS = {".doc": ("Word", ".docx"), ".ppt": ("PowerPoint", ".pptx")}
_READERS_VERSION = b"2"  # raise it when files that are learned should be read anew


def _stop(error: FormatError) -> None:
    raise error


def find_documents(
    paths: Iterable[Path | str],
    on_error: Callable[[FormatError], None] = _stop,
    on_skip: Callable[[Path], None] = lambda file: None,
    may_be_empty: Container[Path] = (),
) -> list[Path]:
    """The files named, and those that we can read within the folders named. Each comes once.

    `on_skip` is given each visible file in those folders that is left out for its kind.
    """
    found: dict[str, Path] = {}
    for path in map(Path, paths):
        try:
            if not path.is_dir():
                _check_file(path)
                files = [path]
            elif not (files := list(_within(path, on_error, on_skip))) and path not in may_be_empty:
                raise FormatError(f"{path} holds no documents. Name a folder with {_KINDS} files.")
        except (OSError, FormatError) as error:
            on_error(error if isinstance(error, FormatError) else _unreadable(path, error))
            continue
        for file in files:
            found.setdefault(os.path.realpath(file), file)
    return list(found.values())


def is_unsupported(path: Path) -> bool:
    """False for a name such as NOTES or 2401.00321, which says nothing of the kind: there the content decides."""
    suffix = path.suffix.lower()
    return suffix not in _READERS and re.fullmatch(r"\.\d?[a-z]\w{0,6}", suffix) is not None


def read_document(path: str | os.PathLike[str]) -> Document:
    path = Path(path)
    return _read(_content(path), path.name, str(path.resolve()))


def source_of_file(path: Path) -> str:
    return _storable(os.path.realpath(path))


def digest_of_file(path: Path) -> str:
    """That of the document which it would give."""
    return _digest(_content(path))


def _digest(data: bytes) -> str:
    return blake2b(data, digest_size=12, person=_READERS_VERSION).hexdigest()


def _content(path: Path) -> bytes:
    try:
        _check_file(path)
        with path.open("rb") as file:
            return file.read(limits.DOCUMENT_BYTES + 1)
    except OSError as error:
        raise _unreadable(path, error) from error


def read_text(data: bytes, name: str) -> Document:
    """A document that has no path, such as standard input or an upload."""
    return _read(data, name, name)


def _read(data: bytes, name: str, source: str) -> Document:
    by_signature = (reader for reader, signature in _SIGNATURES.items() if signature.match(data))
    reader = _READERS.get(Path(name).suffix.lower()) or next(by_signature, "markdown")
    name, source = _storable(name), _storable(source)
    try:
        if len(data) > limits.DOCUMENT_BYTES:
            raise FormatError(f"it is over {limits.DOCUMENT_BYTES // 10**6} MB. Split it into smaller files.")
        sections, size = [], 0
        for section in import_module(f"threadkeep.formats.documents.{reader}").sections(data):
            check_length(size := size + len(section.text))
            sections.append(section)
        if not (passages := tuple(cut(sections))):
            raise FormatError("it has no text. Check that it is the file you meant.")
    except FormatError as error:
        raise FormatError(f"Cannot read {source}: {error}") from error.__cause__
    pages = enumerate(sections if reader == "pdf" else (), 1)
    blank = tuple(number for number, page in pages if not page.text.strip())
    return Document(name, source, passages, blank, _digest(data))


def _storable(name: str) -> str:
    """A byte of a file's name that is not UTF-8 is written as \\xe9, so that such names stay apart."""
    return os.fsencode(name).decode(errors="backslashreplace")


def _within(folder: Path, on_error: Callable[[FormatError], None], on_skip: Callable[[Path], None]) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder, onerror=lambda error: on_error(_unreadable(error.filename, error))):
        folders[:] = sorted(name for name in folders if not name.startswith(_HIDDEN) and name not in _INSTALLED)
        for file in (Path(parent, name) for name in sorted(names) if not name.startswith(_HIDDEN)):
            try:
                if (suffix := file.suffix.lower()) not in _READERS or suffix in _DATA:
                    on_skip(file)
                elif _has_content(file):
                    yield file
            except OSError as error:
                on_error(_unreadable(file, error))


def _has_content(file: Path) -> bool:
    size = file.stat().st_size  # raises for a link that leads nowhere
    return file.is_file() and (size > 0 or file.suffix.lower() not in _SOURCE_CODE)  # many an __init__.py is empty


def _check_file(path: Path) -> None:
    path.stat()
    suffix = path.suffix.lower()
    if suffix in _SAVED_AS:
        program, newer = _SAVED_AS[suffix]
        raise FormatError(f"Cannot read {path}: it is an old {suffix} file. In {program}, save it as {newer}.")
    if is_unsupported(path):
        raise FormatError(f"Cannot read {path}: we do not read {suffix} files. Save it as a {_KINDS} file.")


def _unreadable(path: Path | str, error: OSError) -> FormatError:
    return FormatError(f"Cannot read {path}: {error.strerror}. Check the path and its permissions.")
