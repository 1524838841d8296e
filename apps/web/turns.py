"""The turns that are running. Each outlives its request, so closing the page loses no reply."""

import asyncio
import logging
from collections.abc import AsyncIterator
from typing import Any

from langchain_core.messages import AIMessage, AIMessageChunk, HumanMessage
from langchain_core.runnables import RunnableConfig

from threadkeep.apps.web import stopped_reply
from threadkeep.apps.web.problems import for_the_page
from threadkeep.errors import ThreadkeepError
from threadkeep.graph.agent import Agent
from threadkeep.models.chat.model import Chat
from threadkeep.nodes.setup import Run

log = logging.getLogger("threadkeep")

_DRAFT_SECONDS = 0.05  # each draft is rendered whole, so not one for every token


class RunningTurn:
    def __init__(self, thread: str, question: str, text: str) -> None:
        self.thread, self.question, self.text = thread, question, text
        self.draft = ""
        self.keeps_draft = True  # if it is stopped
        self.state: dict[str, Any] = {}  # the graph's, after its latest step
        self.reply: AIMessage | None = None
        self.problem: str | None = None  # with neither a reply nor a problem, an ended turn was stopped
        self.ended = asyncio.Event()

    async def drafts(self) -> AsyncIterator[str]:
        """The reply so far, whenever it has grown, until the turn ends."""
        shown = ""
        while not self.ended.is_set():
            if self.draft != shown:
                yield (shown := self.draft)
            try:
                await asyncio.wait_for(self.ended.wait(), _DRAFT_SECONDS)
            except TimeoutError:
                continue


class Turns:
    def __init__(self, graph: Agent, user: str) -> None:
        self._graph, self._user = graph, user
        self._running: dict[RunningTurn, asyncio.Task[None]] = {}

    @property
    def chat(self) -> Chat | None:
        return self._graph.setup.chat

    @property
    def model(self) -> str | None:
        chat = self._graph.setup.chat
        return chat.name if chat else None

    @property
    def running(self) -> dict[str, RunningTurn]:
        """The latest turn of each thread that has one."""
        return {turn.thread: turn for turn in list(self._running)}

    def begin(self, thread: str, question: str, text: str) -> RunningTurn:
        """`question` is an ID. Under that of a stored question, the graph asks that again, or edits it."""
        turn = RunningTurn(thread, question, text)
        self._running[turn] = asyncio.create_task(self._run(turn))
        self._running[turn].add_done_callback(lambda _: self._end(turn))
        return turn

    async def stop(self, thread: str | None = None, keep_drafts: bool = True) -> None:
        """Stop a thread's turns, or all. When this returns, their questions are in the archive."""
        tasks = {turn: task for turn, task in self._running.items() if thread in (None, turn.thread)}
        for turn, task in tasks.items():
            turn.keeps_draft &= keep_drafts
            if not task.cancelling():
                task.cancel()
        if tasks:
            await asyncio.wait(tasks.values())

    async def finish(self, seconds: float) -> None:
        """At shutdown: wait so long for the running turns, and stop those that are left."""
        if self._running and seconds:
            await asyncio.wait(self._running.values(), timeout=seconds)
        for turn in self._running:
            turn.problem = "Threadkeep was shut down during this reply. Start it again to go on."
        await self.stop()  # which keeps their questions, and ends their streams

    async def _run(self, turn: RunningTurn) -> None:
        try:
            await self._answer(turn)
        except ThreadkeepError as error:
            turn.problem = for_the_page(error)
        except Exception:
            log.exception("A turn failed.")
            turn.problem = "The turn failed unexpectedly. The server's terminal has the details."

    async def _answer(self, turn: RunningTurn) -> None:
        config: RunnableConfig = {"configurable": {"thread_id": turn.thread, "user_id": self._user}}
        asked = {"messages": [HumanMessage(turn.text, id=turn.question)]}
        try:
            async for mode, chunk in self._graph.astream(asked, config, stream_mode=["messages", "values"]):
                if mode == "values":
                    turn.state = chunk
                    if chunk["messages"][-1].type == "tool":  # the words so far came with a call
                        turn.draft = ""
                elif isinstance(chunk[0], AIMessageChunk):
                    turn.draft += chunk[0].text
        except asyncio.CancelledError:
            if turn.keeps_draft and turn.draft.strip() and self.model:
                stopped = Run(self._graph.setup, self._user, turn.thread)
                await asyncio.to_thread(stopped_reply.keep, stopped, turn.state, turn.draft, self.model)
            raise
        turn.reply = turn.state["messages"][-1]

    def _end(self, turn: RunningTurn) -> None:
        del self._running[turn]
        turn.ended.set()
