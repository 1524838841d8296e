"""The zips of XML files that office documents and e-books are."""

import posixpath
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from io import BytesIO
from typing import Any
from zipfile import ZipFile

from lxml import etree

from threadkeep.errors import FormatError
from threadkeep.formats import limits

COMPOUND_FILE = b"\xd0\xcf\x11\xe0"  # how Office's old formats begin, and its new ones with a password


class Package:
    def __init__(self, data: bytes) -> None:
        self._zip = ZipFile(BytesIO(data))
        if sum(member.file_size for member in self._zip.infolist()) > limits.DOCUMENT_BYTES:
            raise FormatError(f"it unzips to over {limits.DOCUMENT_BYTES // 10**6} MB. Split it into smaller files.")

    def __contains__(self, name: object) -> bool:
        return name in self._zip.NameToInfo

    def names(self) -> list[str]:
        return self._zip.namelist()

    def read(self, name: str) -> bytes:
        return self._zip.read(name)

    def parsed(self, name: str) -> Any:
        return etree.fromstring(self.read(name), etree.XMLParser(remove_comments=True, remove_pis=True))

    def relationships(self, part: str) -> list[Any]:
        folder, file = posixpath.split(part)
        name = posixpath.join(folder, "_rels", f"{file}.rels")
        return list(self.parsed(name)) if name in self else []

    def related(self, part: str) -> dict[str, str]:
        """The files that a part refers to, by their kind."""
        links = self.relationships(part)
        return {link.get("Type").rpartition("/")[2]: beside(part, link.get("Target")) for link in links}

    def with_parts(self, changed: Mapping[str, Any]) -> bytes:
        """A copy in which these parts have other XML."""
        with ZipFile(copy := BytesIO(), "w") as target:
            for name in self._zip.NameToInfo:
                target.writestr(
                    name, etree.tostring(changed[name], encoding="utf-8") if name in changed else self.read(name)
                )
        return copy.getvalue()


@contextmanager
def opened(data: bytes, if_damaged: str) -> Iterator[Package]:
    try:
        yield Package(data)
    except FormatError:
        raise
    except Exception as error:  # from the zip, the XML or the package's structure
        raise FormatError(if_damaged) from error


def beside(part: str, target: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(part), target)).lstrip("/")


def local_name(element: Any) -> str:
    return str(element.tag.rpartition("}")[2])


def attribute(element: Any, name: str) -> str:
    return next((value for key, value in element.items() if key.rpartition("}")[2] == name), "")


def value(parent: Any, path: str) -> str:
    found = None if parent is None else parent.find(path)
    return "" if found is None else attribute(found, "val")
