"""Routes that take a file in or hand one out. An upload is the request's whole body."""

import asyncio
import re
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from pathlib import Path, PureWindowsPath
from typing import BinaryIO, Literal

from fastapi import APIRouter, Request
from fastapi.responses import StreamingResponse
from pydantic import BaseModel
from starlette.requests import ClientDisconnect

from threadkeep.apps.web.scratch import Scratch
from threadkeep.apps.web.served import Serving
from threadkeep.errors import FormatError, InputError, StorageError
from threadkeep.formats import export_file, read_document
from threadkeep.formats.files import import_with_report
from threadkeep.memory.archive.inputs import checked_name

router = APIRouter(tags=["files"])

FILE = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}
TAKES_A_FILE = {"requestBody": {"required": True, "content": FILE}}
_IMPORTS_KEPT = 100
_EXPORT_NAMES = {"threadkeep": "threadkeep.jsonl", "agent-memory": "agent_memory.json"}


class Learned(BaseModel):
    passages: int
    replaced: bool = False
    pages_without_text: tuple[int, ...] = ()


class Imported(BaseModel):
    new_messages: int
    conversations: int = 0
    left_out: list[str] = []


@router.post("/documents", openapi_extra=TAKES_A_FILE, response_model_exclude_defaults=True)
async def learn_document(
    served: Serving, request: Request, folder: Scratch, name: str, replaces: str | None = None
) -> Learned:
    """Store a document of any kind that `threadkeep learn` reads, in place of an earlier upload of the same `name`.

    With `replaces`, the `source` of a stored document of that name, it takes that one's place instead.
    """
    name = _file_name(name)
    source = name if replaces is None else replaces
    replaced = source in await asyncio.to_thread(served.memory.documents, served.user)
    if source != name and not (replaced and PureWindowsPath(source).name == name):
        raise InputError(f"There is no such document called {name} to replace. Add the file again.")
    async with _uploaded(request, folder, name) as path:
        document = replace(await asyncio.to_thread(read_document, path), name=name, source=source)
    passages = await asyncio.to_thread(served.memory.learn, served.user, document)
    return Learned(passages=passages, replaced=replaced, pages_without_text=document.pages_without_text)


@router.post("/imports", openapi_extra=TAKES_A_FILE, response_model_exclude_defaults=True)
async def import_export(
    served: Serving,
    request: Request,
    folder: Scratch,
    name: str,
    restore_forgotten: bool = False,
    job: str | None = None,
) -> Imported:
    """Import what `threadkeep import` takes. Of a SqliteSaver's threads, those of other users are left out.

    `job` is any name for this import. Sent again under it, as after a reload, a file gets the first one's outcome.
    """
    async with _uploaded(request, folder, _file_name(name)) as path:
        importing = served.imports.get(job) if job else None
        if importing is None or (importing.done() and (importing.cancelled() or importing.exception())):
            work = asyncio.to_thread(
                import_with_report,
                served.memory,
                served.user,
                path,
                restore_forgotten=restore_forgotten,
                other_users=False,
            )
            importing = asyncio.create_task(work)
            if job:
                served.imports = dict([*served.imports.items(), (job, importing)][-_IMPORTS_KEPT:])
        report = await importing
    return Imported(new_messages=report.new_messages, conversations=report.conversations, left_out=report.omissions())


@router.get("/export", response_class=StreamingResponse, responses={200: {"content": FILE}})
def export(
    served: Serving, folder: Scratch, format: Literal["threadkeep", "agent-memory"] = "threadkeep"
) -> StreamingResponse:
    """Everything as JSON Lines or, as `agent-memory`, the preferences and the last ten messages."""
    path = folder / _EXPORT_NAMES[format]
    export_file(served.memory, served.user, path, format)
    headers = {"Content-Disposition": f'attachment; filename="{path.name}"', "Content-Length": str(path.stat().st_size)}
    file = path.open("rb")
    with suppress(PermissionError):  # Windows keeps an open file's name
        path.unlink()  # so that a server that is killed during the download leaves no copy
    return StreamingResponse(_chunks(file), headers=headers, media_type="application/octet-stream")


def _chunks(file: BinaryIO) -> Iterator[bytes]:
    with file:
        while chunk := file.read(1 << 20):
            yield chunk


def _file_name(given: str) -> str:
    return checked_name(PureWindowsPath(given).name, "The file's name")  # it splits at both kinds of slash


@asynccontextmanager
async def _uploaded(request: Request, folder: Path, name: str) -> AsyncIterator[Path]:
    """The body as a file. Only a plain name or suffix reaches the disk, but errors call the file by its own name."""
    plain = re.search(r"^conversations[-\d]{0,9}\.json$|\.\w{1,10}$", name, re.ASCII)
    kept = plain[0] if plain else ""
    path = folder / (kept if kept == name else f"upload{kept}")
    try:
        with path.open("wb") as file:
            async for chunk in request.stream():
                file.write(chunk)
    except ClientDisconnect:
        raise InputError(f"The upload of {name} was cut off. Send it again.") from None
    except OSError as error:
        raise StorageError(f"Cannot hold {name} in the temporary folder: {error.strerror}. Make room there.") from error
    try:
        yield path
    except FormatError as error:
        raise FormatError(str(error).replace(str(path), name)) from None
