"""Jupyter notebooks: their text, their code, and the beginning of what that printed."""

import json
import re
from collections.abc import Iterator
from typing import Any

from threadkeep.errors import FormatError
from threadkeep.formats.documents.markdown import sections_of
from threadkeep.formats.documents.sections import Section, check_length, fence_for

_OUTPUT_CHARS = 2_000
_COLOUR = re.compile(r"\x1b\[[\d;]*m")


def sections(data: bytes) -> Iterator[Section]:
    try:
        text = "\n\n".join(part for cell in json.loads(data)["cells"] for part in _parts(cell))
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise FormatError("it is damaged, or is not a notebook of format 4. Save it again in Jupyter.") from error
    check_length(len(text))
    return sections_of(text.replace("\r\n", "\n").replace("\r", "\n"))


def _parts(cell: dict[str, Any]) -> Iterator[str]:
    source = "".join(cell["source"])
    yield source if cell["cell_type"] == "markdown" else _fenced(source, "")
    for output in cell.get("outputs", ()):
        printed = _COLOUR.sub("", "".join(output.get("text") or output.get("data", {}).get("text/plain", "")))
        yield _fenced(printed[:_OUTPUT_CHARS] + "…" * (len(printed) > _OUTPUT_CHARS), "output")


def _fenced(code: str, label: str) -> str:
    return f"{fence_for(code)}{label}\n{code.rstrip()}\n{fence_for(code)}" if code.strip() else ""
