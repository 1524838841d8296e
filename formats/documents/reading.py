"""Finds documents and turns each into passages."""

import os
import re
from collections.abc import Iterable, Iterator
from importlib import import_module
from pathlib import Path
from typing import NoReturn

from threadkeep.errors import FormatError
from threadkeep.formats import limits
from threadkeep.formats.documents.passages import cut
from threadkeep.records import Document

# Each reader is a module with `sections(data)`, imported when a file needs it.
_READERS = {
    **dict.fromkeys((".txt", ".text", ".rst", ".org", ".adoc"), "plain_text"),
    **dict.fromkeys((".md", ".markdown", ".mdx"), "markdown"),
    **dict.fromkeys((".html", ".htm", ".xhtml"), "html"),
    ".pdf": "pdf",
    ".docx": "word",
}
_SIGNATURES = {
    "pdf": re.compile(rb"%PDF-"),
    "word": re.compile(rb"PK\x03\x04|\xd0\xcf\x11\xe0"),
    "html": re.compile(rb"(\xef\xbb\xbf)?\s*<(!doctype html|html)", re.IGNORECASE),
}
_HIDDEN = (".", "~$")  # Word keeps a ~$ file beside each open document
_KINDS = "text, Markdown, HTML, PDF or Word (.docx)"


def find_documents(paths: Iterable[Path | str]) -> list[Path]:
    """The files named, and those that we can read within the folders named. Each comes once."""
    found: dict[Path, Path] = {}
    for path in map(Path, paths):
        try:
            if path.is_dir():
                files = list(_within(path))
            else:
                _check_file(path)
                files = [path]
        except OSError as error:
            raise _unreadable(error.filename or path, error) from error
        if not files:
            raise FormatError(f"{path} holds no documents. Name a folder with {_KINDS} files.")
        for file in files:
            found.setdefault(file.resolve(), file)
    return list(found.values())


def read_document(path: Path) -> Document:
    try:
        _check_file(path)
        with path.open("rb") as file:
            data = file.read(limits.DOCUMENT_BYTES + 1)
    except OSError as error:
        raise _unreadable(path, error) from error
    return _read(data, path.name, str(path.resolve()))


def read_text(data: bytes, name: str) -> Document:
    """A document that has no path, such as standard input or an upload."""
    return _read(data, name, name)


def _read(data: bytes, name: str, source: str) -> Document:
    by_signature = (reader for reader, signature in _SIGNATURES.items() if signature.match(data))
    reader = _READERS.get(Path(name).suffix.lower()) or next(by_signature, "markdown")
    passages, size = [], 0
    try:
        if len(data) > limits.DOCUMENT_BYTES:
            raise FormatError(f"it is over {limits.DOCUMENT_BYTES // 10**6} MB. Split it into smaller files.")
        for passage in cut(import_module(f"threadkeep.formats.documents.{reader}").sections(data)):
            passages.append(passage)
            if (size := size + len(passage.text)) > limits.DOCUMENT_CHARS:
                raise FormatError(f"it has over {limits.DOCUMENT_CHARS:,} characters. Split it into smaller files.")
        if not passages:
            raise FormatError("it has no text. Check that it is the file you meant.")
    except FormatError as error:
        raise FormatError(f"Cannot read {source}: {error}") from error.__cause__
    return Document(name, source, tuple(passages))


def _within(folder: Path) -> Iterator[Path]:
    def refuse(error: OSError) -> NoReturn:
        raise error

    for parent, folders, names in os.walk(folder, onerror=refuse):
        folders[:] = sorted(name for name in folders if not name.startswith(_HIDDEN))
        files = (Path(parent, name) for name in sorted(names) if not name.startswith(_HIDDEN))
        yield from (file for file in files if file.suffix.lower() in _READERS and file.is_file())


def _check_file(path: Path) -> None:
    path.stat()
    suffix = path.suffix.lower()
    if suffix == ".doc":
        raise FormatError(f"Cannot read {path}: it is an old .doc file. In Word, save it as .docx.")
    # A name such as NOTES or 2401.00321 says nothing of the kind, so its content decides.
    if suffix not in _READERS and re.fullmatch(r"\.\d?[a-z]\w{0,6}", suffix):
        raise FormatError(f"Cannot read {path}: we do not read {suffix} files. Save it as {_KINDS}.")


def _unreadable(path: Path | str, error: OSError) -> FormatError:
    return FormatError(f"Cannot read {path}: {error.strerror}. Check the path and its permissions.")
