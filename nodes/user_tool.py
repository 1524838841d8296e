"""The node of each tool that a user passes to `build_graph`. LangGraph's ToolNode runs it."""

import asyncio
from dataclasses import dataclass
from typing import Any

from langchain_core.messages import ToolCall, ToolMessage, convert_to_messages
from langchain_core.runnables.config import ContextThreadPoolExecutor
from langchain_core.tools import BaseTool
from langgraph.prebuilt import ToolNode
from langgraph.types import Command

from threadkeep.details import Details
from threadkeep.language.catalog import say
from threadkeep.memory.langchain_messages import text_of
from threadkeep.nodes.acting import aacting, acting
from threadkeep.nodes.beginning import resume
from threadkeep.nodes.calls import call_in, outcome, reported
from threadkeep.nodes.setup import Run
from threadkeep.nodes.state import ToolInput, Update

_ERROR = "Error: "

Returned = Update | list[Command[Any]]


@dataclass(frozen=True)
class UserTool:
    tool: BaseTool
    node: ToolNode

    @classmethod
    def of(cls, tool: BaseTool, all_tools: list[BaseTool]) -> "UserTool":
        return cls(tool, ToolNode(all_tools, handle_tool_errors=_as_result))

    def run(self, given: ToolInput, run: Run) -> Returned:
        call = call_in(given, run)
        with acting(resume(given, run), run, call["id"] if "call" in given else None):
            if self._is_async:
                with ContextThreadPoolExecutor(1) as other_thread:  # this one may be running an event loop
                    output = other_thread.submit(asyncio.run, self.node.ainvoke([call], run.config)).result()
            else:
                output = self.node.invoke([call], run.config)
        return self._reported(given, run, call, output)

    async def arun(self, given: ToolInput, run: Run) -> Returned:
        if not self._can_await:  # a thread cannot be cancelled, so its result is stored whenever it comes
            return await asyncio.to_thread(self.run, given, run)
        call, state = await asyncio.to_thread(lambda: (call_in(given, run), resume(given, run)))
        async with aacting(state, run, call["id"] if "call" in given else None):
            output = await self.node.ainvoke([call], run.config)
        return await asyncio.shield(asyncio.to_thread(self._reported, given, run, call, output))

    @property
    def _is_async(self) -> bool:
        return bool(getattr(self.tool, "coroutine", None)) and not getattr(self.tool, "func", None)

    @property
    def _can_await(self) -> bool:
        return bool(getattr(self.tool, "coroutine", None)) or not getattr(self.tool, "func", None)

    def _reported(self, given: ToolInput, run: Run, call: ToolCall, output: Any) -> Returned:
        """A tool may return commands, one of which then holds its result."""
        parts = output if isinstance(output, list) else [output]
        commands = [part for part in parts if isinstance(part, Command)]
        updates = (part.update if isinstance(part, Command) else part for part in parts)
        said = (message for update in updates if isinstance(update, dict) for message in update.get("messages", ()))
        results = [m for m in convert_to_messages(said) if isinstance(m, ToolMessage) and m.tool_call_id == call["id"]]
        if not results:
            return commands
        text, language = text_of(results[0]), given["this_turn"]["language"]
        if results[0].status == "error":
            wording = say(language, "tool_failed", tool=self.tool.name, reason=text.removeprefix(_ERROR))
            came = outcome(call, None, wording, Details(stock=True))
        else:
            direct = self.tool.return_direct and text.strip()
            wording = text if direct else say(language, "tool_result", tool=self.tool.name, result=text)
            came = outcome(call, text, wording, Details())
        update = reported(given, run, came, results[0])
        return [Command(update=update), *commands] if commands else update


def _as_result(error: Exception) -> str:
    """A tool that fails has a result too. ToolNode lets an interrupt pass."""
    says_little = isinstance(error, KeyError) or not str(error)
    return _ERROR + (repr(error).removesuffix("()") if says_little else str(error))
