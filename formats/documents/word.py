"""Word's .docx, with its headings, tables, notes, equations and links.

Elements are known by their local names, which the Transitional and the Strict variant share. python-docx opens only
the first, and skips tracked insertions, form fields, text boxes and equations.
"""

import posixpath
import re
from collections.abc import Callable, Iterator
from io import BytesIO
from itertools import groupby
from typing import Any
from zipfile import ZipFile

from lxml import etree

from threadkeep.errors import FormatError
from threadkeep.formats import limits
from threadkeep.formats.documents.notation import lowered, raised, struck
from threadkeep.formats.documents.passages import under_headings
from threadkeep.formats.documents.word_equations import linear
from threadkeep.records import Passage

_OLD_OR_ENCRYPTED = b"\xd0\xcf\x11\xe0"
_HEADING_STYLE = re.compile(r"heading \d|title", re.IGNORECASE)  # built-in names are English in every language
_LINK_FIELD = re.compile(r'\s*HYPERLINK\s+"([^"]+)"')
_MARKS = {"tab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_UNREAD = {"pPr", "rPr", "del", "moveFrom", "Fallback"}  # the last is a text box's second copy
_OFF = "0", "false", "off"


def sections(data: bytes) -> Iterator[Passage]:
    if data.startswith(_OLD_OR_ENCRYPTED):
        raise FormatError("it is an old .doc file, or has a password. In Word, save it as .docx with no password.")
    try:
        package = ZipFile(BytesIO(data))
        if sum(member.file_size for member in package.infolist()) > limits.DOCUMENT_BYTES:
            raise FormatError(f"it unzips to over {limits.DOCUMENT_BYTES // 10**6} MB. Split it into smaller files.")
        main = _related(package, "")["officeDocument"]
        parts = _related(package, main)
        defined = _parsed(package, parts["styles"]).iterfind("{*}style") if "styles" in parts else ()
        styles = {_attribute(style, "styleId"): style for style in defined}
        [body] = _parsed(package, main).iterfind("{*}body")
        yield from under_headings(_Part(package, main, styles).blocks(body))
        for kind in ("footnotes", "endnotes"):
            if kind in parts:
                yield Passage(_Part(package, parts[kind], styles).text(_parsed(package, parts[kind])), kind)
    except FormatError:
        raise
    except Exception as error:  # from the zip, the XML or the package's structure
        raise FormatError("it is damaged, or is not a Word file. Save it again as .docx.") from error


class _Part:
    """The text of one XML file of the package."""

    def __init__(self, package: ZipFile, name: str, styles: dict[str, Any]) -> None:
        self._styles = styles
        self._addresses = {link.get("Id"): link.get("Target") for link in _relationships(package, name)}
        self._fields: list[str] = []  # the instructions of the fields that have begun

    def blocks(self, parent: Any) -> Iterator[tuple[str, bool]]:
        for element in parent:
            if _name(element) == "p":
                yield self.text(element), self._is_heading(element)
            elif _name(element) == "tr":
                yield self.text(element).removesuffix(" | "), False
            else:
                yield from self.blocks(element)

    def text(self, element: Any) -> str:
        name = _name(element)
        if name == "t":
            return element.text or ""
        if name in _UNREAD:
            return ""
        if name in ("oMath", "oMathPara"):
            return linear(element)
        if name in ("fldChar", "instrText"):
            return self._field(element)
        # Word splits a run wherever it likes, even within an exponent.
        inner = "".join(shown("".join(map(self.text, runs))) for shown, runs in groupby(element, self._formatting))
        match name:
            case "hyperlink":
                return inner + _address(self._addresses.get(_attribute(element, "id")), inner)
            case "fldSimple":
                return inner + _address(_linked(_attribute(element, "instr")), inner)
            case "tc":
                return " ".join(inner.split()) + " | "
        return inner + ("\n" if name == "p" else _MARKS.get(name, ""))

    def _field(self, element: Any) -> str:
        kind = _attribute(element, "fldCharType")
        if kind == "begin":
            self._fields.append("")
        elif kind == "end" and self._fields:
            return _address(_linked(self._fields.pop()), "")
        elif self._fields:
            self._fields[-1] += element.text or ""
        return ""

    def _formatting(self, run: Any) -> Callable[[str], str]:
        if _name(run) != "r" or (own := run.find("{*}rPr")) is None:
            return str
        style = self._styles.get(_value(own, "{*}rStyle"))
        inherited = () if style is None else style.iterfind("{*}rPr/*")
        settings = {_name(each): _attribute(each, "val") for each in (*inherited, *own)}
        if settings.get("vanish", "off") not in _OFF:
            return _hidden
        if any(settings.get(line, "off") not in _OFF for line in ("strike", "dstrike")):
            return struck
        shifts: dict[str, Callable[[str], str]] = {"superscript": raised, "subscript": lowered}
        return shifts.get(settings.get("vertAlign", ""), str)

    def _is_heading(self, paragraph: Any) -> bool:
        style = self._styles.get(_value(paragraph, "{*}pPr/{*}pStyle"))
        styles = style, self._styles.get(_value(style, "{*}basedOn"))
        return any(_HEADING_STYLE.fullmatch(_value(each, "{*}name")) for each in styles)


def _hidden(text: str) -> str:
    return ""


def _linked(instruction: str) -> str | None:
    return found[1] if (found := _LINK_FIELD.match(instruction)) else None


def _address(address: str | None, label: str) -> str:
    return f" ({address})" if address and address.removeprefix("mailto:").rstrip("/") not in label else ""


def _parsed(package: ZipFile, name: str) -> Any:
    return etree.fromstring(package.read(name), etree.XMLParser(remove_comments=True, remove_pis=True))


def _relationships(package: ZipFile, part: str) -> list[Any]:
    folder, file = posixpath.split(part)
    name = posixpath.join(folder, "_rels", f"{file}.rels")
    return list(_parsed(package, name)) if name in package.namelist() else []


def _related(package: ZipFile, part: str) -> dict[str, str]:
    """The files that a part refers to, by their kind."""
    folder = posixpath.dirname(part)
    return {
        link.get("Type").rpartition("/")[2]: posixpath.normpath(posixpath.join(folder, link.get("Target"))).lstrip("/")
        for link in _relationships(package, part)
    }


def _name(element: Any) -> str:
    return str(element.tag.rpartition("}")[2])


def _attribute(element: Any, name: str) -> str:
    return next((value for key, value in element.items() if key.rpartition("}")[2] == name), "")


def _value(parent: Any, path: str) -> str:
    found = None if parent is None else parent.find(path)
    return "" if found is None else _attribute(found, "val")
