"""Finds and opens the JSON files of an export: one file, a zip, a zip of zips, or a folder of any of them."""

import io
import json
import re
import shutil
import tempfile
import weakref
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import IO, TextIO
from zipfile import BadZipFile, ZipFile, ZipInfo

import zstandard

from threadkeep.errors import FormatError
from threadkeep.formats import limits

_CONVERSATIONS = re.compile(r"conversations(-\d+)?\.json")
_ZIP_OF_CONVERSATIONS = re.compile(r"conversations.*\.zip", re.IGNORECASE)
_ENCRYPTED = 0x1
_LOGS = ".jsonl", ".jsonl.zst"  # Codex compresses its older transcripts


class _InnerZip:
    """Unpacked once into a temporary file without a name, as each step back within a zip would unzip it again."""

    def __init__(self, outer: ZipFile, member: ZipInfo) -> None:
        self.name = member.filename
        self.file = tempfile.TemporaryFile()  # noqa: SIM115 (it lives as long as the export)
        weakref.finalize(self, self.file.close)
        with outer.open(member) as content:
            shutil.copyfileobj(content, self.file)


@dataclass(frozen=True)
class ExportFile:
    path: Path
    member: ZipInfo | None = None
    inner: _InnerZip | None = None  # what holds the member, if not the file itself
    is_found_log: bool = False  # it lay in a folder, and counts only if it is a transcript

    def __str__(self) -> str:
        names = self.member and self.member.filename, self.inner and self.inner.name, str(self.path)
        return " in ".join(name for name in names if name)

    @property
    def is_conversations(self) -> bool:
        """Whether it is named as ChatGPT and Claude name the files that hold conversations."""
        name = PureWindowsPath(self.member.filename).name if self.member else self.path.name
        return bool(_CONVERSATIONS.fullmatch(name))

    @contextmanager
    def open(self, errors: str = "strict") -> Iterator[TextIO]:
        """Whatever goes wrong while it is open becomes an error that names it."""
        with naming(self), ExitStack() as stack:
            data: IO[bytes] = self.inner.file if self.inner else stack.enter_context(self.path.open("rb"))
            if self.member:
                data = stack.enter_context(stack.enter_context(ZipFile(data)).open(self.member))
            elif self.path.suffix == ".zst":
                data = _decompressed(data, stack.enter_context(tempfile.TemporaryFile()), self.path.stat().st_size)
            encoding = json.detect_encoding(data.read(4))
            data.seek(0)
            yield stack.enter_context(io.TextIOWrapper(data, encoding, errors))


def _decompressed(source: IO[bytes], target: IO[bytes], size: int) -> IO[bytes]:
    for chunk in zstandard.ZstdDecompressor().read_to_iter(source):
        target.write(chunk)
        if target.tell() > max(limits.UNZIPPED_BYTES, limits.UNZIPPED_GROWTH * size):
            raise FormatError(f"it would unzip to over {limits.UNZIPPED_GROWTH} times its size")
    target.seek(0)
    return target


def export_files(path: Path) -> list[ExportFile]:
    with naming(path):
        files = _in_folder(path) if path.is_dir() else [path]
        if not files:
            logs = (file for file in sorted(path.rglob("*.jsonl*")) if file.name.endswith(_LOGS) and file.is_file())
            return [ExportFile(file, is_found_log=True) for file in logs]
    return [found for file in files for found in _in_file(file)]


def _in_folder(folder: Path) -> list[Path]:
    def wanted(*patterns: str) -> list[Path]:
        found = (file for pattern in patterns for file in sorted(folder.glob(pattern)))
        return [f for f in found if _CONVERSATIONS.fullmatch(f.name) or _ZIP_OF_CONVERSATIONS.fullmatch(f.name)]

    # Below an unzipped export lie files that the user once attached.
    is_unzipped = any(_CONVERSATIONS.fullmatch(file.name) for file in folder.iterdir())
    files = wanted("*") if is_unzipped else wanted("*", "*/*", "*/*/*")
    return files or sorted(folder.glob("manifest*.json"))


def _in_file(path: Path) -> list[ExportFile]:
    with naming(path):
        if path.exists() and not path.is_file():
            raise FormatError("it is a pipe or a device, and an export is read twice")
        with path.open("rb") as file:
            if file.read(4) != b"PK\x03\x04":
                return [ExportFile(path)]
            with ZipFile(file) as archive:
                return _in_zip(path, archive)


def _in_zip(path: Path, archive: ZipFile) -> list[ExportFile]:
    members, found = _members(archive), []
    _check_size(members, zipped := sum(member.compress_size for member in members))
    for member in members:
        if _ZIP_OF_CONVERSATIONS.fullmatch(PureWindowsPath(member.filename).name):
            inner = _InnerZip(archive, member)
            with ZipFile(inner.file) as nested:
                found += [ExportFile(path, each, inner) for each in _members(nested)]
        else:
            found.append(ExportFile(path, member))
    _check_size([file.member for file in found if file.member], zipped)
    return found


def _members(archive: ZipFile) -> list[ZipInfo]:
    names = {member: PureWindowsPath(member.filename).name for member in archive.infolist() if not member.is_dir()}
    # Beside the conversations lie files that the user once attached, which must not be taken for exports.
    members = (
        [member for member, name in names.items() if _CONVERSATIONS.fullmatch(name)]
        or [member for member, name in names.items() if _ZIP_OF_CONVERSATIONS.fullmatch(name)]
        or [member for member, name in names.items() if not name.startswith(".")]
    )
    if any(member.flag_bits & _ENCRYPTED for member in members):
        raise FormatError("the zip has a password, so it must be unzipped first")
    return sorted(members, key=lambda member: member.filename)


def _check_size(members: list[ZipInfo], zipped: int) -> None:
    if (size := sum(member.file_size for member in members)) > max(
        limits.UNZIPPED_BYTES, limits.UNZIPPED_GROWTH * zipped
    ):
        raise FormatError(f"it would unzip to {size // 10**6:,} MB, over {limits.UNZIPPED_GROWTH} times its size")


@contextmanager
def naming(file: object) -> Iterator[None]:
    try:
        yield
    except FormatError as error:
        raise FormatError(f"Cannot import {file}: {error}. Correct that, or export it again.") from None
    except UnicodeError:
        raise FormatError(f"Cannot import {file}: it is not UTF-8 text. Save it as UTF-8.") from None
    except (BadZipFile, zlib.error, zstandard.ZstdError, EOFError, NotImplementedError) as error:
        raise FormatError(f"Cannot import {file}: the zip is damaged ({error}). Download it again.") from None
    except OSError as error:
        cause = error.strerror or error
        raise FormatError(f"Cannot import {file}: {cause}. Check the path and its permissions.") from None
