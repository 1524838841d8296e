"""What every route works with: one memory, one user, and the agent."""

from collections.abc import Iterable
from typing import Annotated

from fastapi import Depends, Request

from threadkeep.apps.web.turns import Turns
from threadkeep.memory.api import Memory
from threadkeep.memory.inputs import checked_name
from threadkeep.records import Message
from threadkeep.storage.users import User


class Served:
    def __init__(self, memory: Memory, user: str, model: str | None = None) -> None:
        self.memory, self.archive, self.user = memory, memory._archive, checked_name(user, "The user's ID")
        self.turns = Turns(memory, self.user, model)

    def stored_user(self) -> User | None:
        """None until something is kept, and again once everything is forgotten."""
        return self.memory._user(self.user)

    def messages(self, ids: Iterable[str]) -> list[Message]:
        """Those that still exist, in the order given."""
        wanted, user = list(dict.fromkeys(checked_name(each, "A message's ID") for each in ids)), self.stored_user()
        found = self.archive.by_id(user, wanted) if user else {}
        return [found[each] for each in wanted if each in found]


async def _served(request: Request) -> Served:
    served: Served = request.app.state.served
    return served


Serving = Annotated[Served, Depends(_served)]
