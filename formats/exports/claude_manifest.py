"""The manifest that Claude sends in place of one zip. It lists zips, each of which is downloaded on its own."""

from pathlib import Path, PureWindowsPath
from typing import Any

from threadkeep.errors import FormatError
from threadkeep.formats.exports.shapes import Shape, checked


class _DataFile(Shape):
    filename: str = "conversations-000.zip"


class _Manifest(Shape):
    data_files: list[_DataFile]


def recognises(first: dict[str, Any]) -> bool:
    return "data_files" in first


def downloads(manifest: Path, content: object) -> list[Path]:
    """The zips with conversations that lie beside the manifest, or the folders that a browser made of them."""
    listed = [PureWindowsPath(file.filename).name for file in checked(_Manifest, content, str(manifest)).data_files]
    wanted = [name for name in listed if "conversations" in name.lower()] or listed
    found = {
        name: path
        for name in wanted
        for path in (manifest.parent / name.removesuffix(".zip"), manifest.parent / name)
        if path.exists() and path.name not in ("", "..") and path != manifest
    }
    if missing := [name for name in wanted if name not in found]:
        raise FormatError(
            f"Cannot import {manifest}: it is the manifest of a Claude export, and holds no conversations. Download "
            f"{', '.join(missing)} from the export_url that it gives for each, and import the zips or their folder."
        )
    return list(found.values())
