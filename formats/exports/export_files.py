"""Finds and opens the JSON files of an export: one file, a zip, or the folder that a browser made of the zip."""

import io
import json
import re
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import IO, TextIO
from zipfile import BadZipFile, ZipFile, ZipInfo

from threadkeep.errors import FormatError
from threadkeep.formats import limits

_CONVERSATIONS = re.compile(r"conversations(-\d+)?\.json")
_ENCRYPTED = 0x1


@dataclass(frozen=True)
class ExportFile:
    path: Path
    member: ZipInfo | None = None

    def __str__(self) -> str:
        return f"{self.member.filename} in {self.path}" if self.member else str(self.path)

    @property
    def is_conversations(self) -> bool:
        """Whether it is named as ChatGPT and Claude name the files that hold conversations."""
        name = PureWindowsPath(self.member.filename).name if self.member else self.path.name
        return bool(_CONVERSATIONS.fullmatch(name))

    @contextmanager
    def open(self) -> Iterator[TextIO]:
        """Whatever goes wrong while it is open becomes an error that names it."""
        with _naming(self), ExitStack() as stack:
            data: IO[bytes] = stack.enter_context(self.path.open("rb"))
            if self.member:
                data = stack.enter_context(stack.enter_context(ZipFile(data)).open(self.member))
            encoding = json.detect_encoding(data.read(4))
            data.seek(0)
            yield stack.enter_context(io.TextIOWrapper(data, encoding))


def export_files(path: Path) -> list[ExportFile]:
    with _naming(path):
        if path.is_dir():
            return [ExportFile(file) for file in sorted(path.iterdir()) if _CONVERSATIONS.fullmatch(file.name)]
        if path.exists() and not path.is_file():
            raise FormatError("it is a pipe or a device, and an export is read twice")
        with path.open("rb") as file:
            if file.read(4) != b"PK\x03\x04":
                return [ExportFile(path)]
            with ZipFile(file) as archive:
                return [ExportFile(path, member) for member in _members(archive)]


def _members(archive: ZipFile) -> list[ZipInfo]:
    names = {member: PureWindowsPath(member.filename).name for member in archive.infolist()}
    # Beside the conversations lie files that the user once attached, which must not be taken for exports.
    members = [member for member, name in names.items() if _CONVERSATIONS.fullmatch(name)]
    members = members or [member for member, name in names.items() if not (member.is_dir() or name.startswith("."))]
    size, zipped = sum(each.file_size for each in members), sum(each.compress_size for each in members)
    if size > max(limits.UNZIPPED_BYTES, limits.UNZIPPED_GROWTH * zipped):
        raise FormatError(f"it would unzip to {size // 10**6:,} MB, over {limits.UNZIPPED_GROWTH} times its size")
    if any(member.flag_bits & _ENCRYPTED for member in members):
        raise FormatError("the zip has a password, so it must be unzipped first")
    return sorted(members, key=lambda member: member.filename)


@contextmanager
def _naming(file: object) -> Iterator[None]:
    try:
        yield
    except FormatError as error:
        raise FormatError(f"Cannot import {file}: {error}. Correct that, or export it again.") from None
    except UnicodeError:
        raise FormatError(f"Cannot import {file}: it is not UTF-8 text. Save it as UTF-8.") from None
    except (BadZipFile, zlib.error, EOFError, NotImplementedError) as error:
        raise FormatError(f"Cannot import {file}: the zip is damaged ({error}). Download it again.") from None
    except OSError as error:
        cause = error.strerror or error
        raise FormatError(f"Cannot import {file}: {cause}. Check the path and its permissions.") from None
