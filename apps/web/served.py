"""What every route works with: one memory, one user, and the agent."""

import asyncio
from collections.abc import Iterable
from typing import Annotated, Any

from fastapi import Depends, Request

from threadkeep.apps.web.turns import Turns
from threadkeep.errors import InputError
from threadkeep.graph.agent import Agent
from threadkeep.memory.api import Memory
from threadkeep.memory.archive.inputs import checked_name
from threadkeep.memory.browsing import Browser
from threadkeep.records import Message

_NOT_CONVERSATIONS = "document:", "threadkeep:"


class Served:
    def __init__(self, memory: Memory, user: str, graph: Agent) -> None:
        self.memory, self.user = memory, checked_name(user, "The user's ID")
        self.browser, self.turns = Browser(memory, self.user), Turns(graph, self.user)
        self.imports: dict[str, asyncio.Task[Any]] = {}  # the latest, by the name that their sender gave them

    def messages(self, ids: Iterable[str]) -> list[Message]:
        """Those that still exist, in the order given."""
        return self.browser.messages(list(dict.fromkeys(checked_name(each, "A message's ID") for each in ids)))


def checked_conversation(thread: str) -> str:
    if checked_name(thread, "thread").startswith(_NOT_CONVERSATIONS):
        raise InputError("That thread holds a document, notes or settings, not a conversation. Begin a new thread.")
    return thread


async def _served(request: Request) -> Served:
    served: Served = request.state.served
    return served


Serving = Annotated[Served, Depends(_served)]
