"""One user's thread, as the terminal talks in it."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Self
from uuid import uuid4

from langchain_core.messages import AIMessageChunk
from langchain_core.runnables import RunnableConfig

from threadkeep.apps.cli.options import user_name
from threadkeep.apps.cli.output import notice
from threadkeep.errors import InputError
from threadkeep.graph.wiring import build_graph
from threadkeep.memory.api import Memory, turns_of
from threadkeep.memory.archive.inputs import OWN_USER, checked_name

_NO_KEY = (
    "No model is set, so I calculate, echo, remember and recall, but write no answers of my own. "
    "For those, put GROQ_API_KEY into .env. Keys are free at https://console.groq.com/keys"
)


class Conversation:
    def __init__(
        self, memory: Memory, user: str | None, thread: str | None, new: bool, settings: dict[str, Any]
    ) -> None:
        if new and thread is not None:
            raise InputError("Pass either --new or --thread, not both.")
        self.memory, self.user = memory, checked_name(user_name(user), "--user")
        self._graph = build_graph(memory, **settings)
        self._chose_no_model = (settings["model"] or self._graph.setup.settings.model) == "none"
        self._runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
        self.thread = self._named(thread, user) if thread is not None else (not new and self._last()) or str(uuid4())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._runner.close()

    def _named(self, thread: str, user: str | None) -> str:
        thread = checked_name(thread, "--thread")
        owner = turns_of(self.memory).state(None, thread).owner or ""
        if user is None and owner.startswith(OWN_USER):  # begun in Studio or Python with no user
            self.user = owner
        self.user = turns_of(self.memory).admit(thread, self.user, claim=False)[0]
        return thread

    def _last(self) -> str | None:
        for thread in self.memory.threads(self.user):
            with suppress(InputError):
                if not thread.id.startswith("threadkeep:"):
                    turns_of(self.memory).admit(thread.id, self.user, claim=False)
                    return thread.id
        return None

    def begin_anew(self) -> None:
        self.thread = str(uuid4())  # Studio opens only threads whose ID is a UUID

    def mention_key(self) -> None:
        if self._graph.setup.chat is None and not self._chose_no_model:
            notice(_NO_KEY, "yellow")

    def turn(self, text: str, on_token: Callable[[str], None] | None = None) -> dict[str, Any]:
        """Async underneath, so that Ctrl-C cancels a model's call at once."""
        return self._runner.run(self._turn(text, on_token))

    async def _turn(self, text: str, on_token: Callable[[str], None] | None) -> dict[str, Any]:
        config: RunnableConfig = {"configurable": {"thread_id": self.thread, "user_id": self.user}}
        state: dict[str, Any] = {}
        modes = ["messages", "values"]
        async for mode, chunk in self._graph.astream({"messages": [("user", text)]}, config, stream_mode=modes):
            if mode == "values":
                state = chunk
            elif on_token and isinstance(chunk[0], AIMessageChunk):
                on_token(str(chunk[0].text))
        return state
