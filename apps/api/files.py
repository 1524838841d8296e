"""The routes that take a file in or hand one out. They are the page's, for the user in the path."""

from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Request
from fastapi.responses import StreamingResponse

from threadkeep.apps.api.access import User
from threadkeep.apps.web import files
from threadkeep.apps.web.scratch import Scratch
from threadkeep.apps.web.served import Served

router = APIRouter(prefix="/users/{user}", tags=["files"])


async def _served(request: Request, user: User) -> Served:
    served: Served = request.state.pages.of(user)
    return served


Serving = Annotated[Served, Depends(_served)]


@router.post("/learn", openapi_extra=files.TAKES_A_FILE)
async def learn(served: Serving, request: Request, folder: Scratch, name: str) -> files.Learned:
    """Store a document, sent as the whole body, in place of an earlier one of that `name`."""
    return await files.learn_document(served, request, folder, name)


@router.post("/import", openapi_extra=files.TAKES_A_FILE)
async def import_file(
    served: Serving, request: Request, folder: Scratch, name: str = "export", restore_forgotten: bool = False
) -> files.Imported:
    """Import an export, ours or another assistant's, sent as the whole body."""
    return await files.import_export(served, request, folder, name, restore_forgotten)


@router.get("/export", response_class=StreamingResponse, responses={200: {"content": files.FILE}})
def export_file(
    served: Serving, folder: Scratch, format: Literal["threadkeep", "agent-memory"] = "threadkeep"
) -> StreamingResponse:
    """Everything as JSON Lines or, as `agent-memory`, the preferences and the last ten messages."""
    return files.export(served, folder, format)
