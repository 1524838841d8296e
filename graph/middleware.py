"""`ThreadkeepMiddleware`: the same turn as our graph's, around an agent from `langchain.agents.create_agent`."""

import asyncio
import os
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from typing import Annotated, Any, NotRequired

from langchain_core.messages import LC_AUTO_PREFIX, LC_ID_PREFIX, AIMessage, ToolMessage
from langgraph.config import get_config
from langgraph.errors import GraphBubbleUp
from langgraph.prebuilt.tool_node import ToolCallRequest
from langgraph.runtime import Runtime
from langgraph.types import Command, Overwrite

from threadkeep.details import Details
from threadkeep.errors import ThreadkeepError
from threadkeep.graph.tools import memory_tools
from threadkeep.memory.api import Memory
from threadkeep.memory.archive.inputs import checked_shared, new_id
from threadkeep.memory.langchain_messages import calls_in, with_ids
from threadkeep.models.chat.finish import is_cut_short
from threadkeep.nodes import beginning, refusals, steps
from threadkeep.nodes.acting import aacting, acting, calling_turn
from threadkeep.nodes.setup import Run, Setup, is_fork
from threadkeep.nodes.state import Progress, TurnState, Update, WindowRecord, advanced, changes
from threadkeep.settings import load_settings, overridden

try:
    from langchain.agents.middleware import AgentMiddleware, AgentState, ModelRequest, ModelResponse
    from langchain.agents.middleware.types import ExtendedModelResponse, PrivateStateAttr

    from threadkeep.graph.model_requests import Requests
except ImportError as error:
    raise ThreadkeepError('The middleware needs the "langchain" extra: pip install "langchain>=1.7"') from error

Request = ModelRequest[Any]
Response = ModelResponse[Any]
Answer = Response | ExtendedModelResponse[Any]
ToolResult = ToolMessage | Command[Any]


class _State(AgentState[Any]):
    archived_window: NotRequired[Annotated[WindowRecord, PrivateStateAttr]]
    this_turn: NotRequired[Annotated[Progress, PrivateStateAttr]]


class ThreadkeepMiddleware(AgentMiddleware[_State, Any]):
    """Recalled text goes into each request and never into the state, as we cannot clear the agent's checkpoints."""

    state_schema = _State

    def __init__(
        self,
        db: str | os.PathLike[str] | Memory | None = None,
        *,
        window: int | None = None,
        prompt_tokens: int | None = None,
        shared: Sequence[str] = (),
    ) -> None:
        settings = overridden(load_settings(), window=window, prompt_tokens=prompt_tokens)
        others = checked_shared(shared)
        self._setup = Setup(db if isinstance(db, Memory) else Memory(db), settings, shared=others)
        self._requests = Requests(memory_tools(self._setup.memory, shared=others)[0])

    def before_agent(self, state: _State, runtime: Runtime[Any]) -> Update | None:
        run = refusals.admitted(state, get_config(), self._setup, is_first=True)
        if _is_subagent(run):
            return None
        had_ids = all(message.id for message in state["messages"])
        given = refusals.without_refused({**state, "messages": with_ids(state["messages"])}, run)
        begun = beginning.begin(given, run, is_fork(run.config))
        return changes(state, begun) | ({} if had_ids else {"messages": Overwrite(begun["messages"])})

    def wrap_model_call(self, request: Request, handler: Callable[[Request], Response]) -> Answer:
        run, state, request, may_ask = self._with_context(request)
        try:
            response = handler(request) if may_ask else None
        except BaseException:
            self._keep_question(run, state)
            raise
        return self._followed(run, state, response)

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], ToolResult]) -> ToolResult:
        run, state, refusal = self._before_tool(request)
        if state is None or refusal:
            return self._recorded(run, state, request, refusal or handler(self._requests.with_tool(request)))
        try:
            with acting(state, run, request.tool_call["id"]):
                result = handler(self._requests.with_tool(request))
        except Exception as error:
            self._note_failure(run, state, request, error)
            raise
        return self._recorded(run, state, request, result)

    def after_agent(self, state: _State, runtime: Runtime[Any]) -> Update | None:
        run, given = self._resumed(state)
        if given is None:
            return None
        if given["this_turn"]["phase"] != "answered":  # no model wrote it, but a middleware that gave up, say
            given = advanced(given, details={"stock": True})
        update = steps.close(state, steps.commit(given, run)[0], run)
        update.pop("memory", None)
        return update

    async def abefore_agent(self, state: _State, runtime: Runtime[Any]) -> Update | None:
        return await asyncio.to_thread(self.before_agent, state, runtime)

    async def awrap_model_call(self, request: Request, handler: Callable[[Request], Awaitable[Response]]) -> Answer:
        run, state, request, may_ask = await asyncio.to_thread(self._with_context, request)
        try:
            response = await handler(request) if may_ask else None
        except BaseException:
            await asyncio.shield(asyncio.to_thread(self._keep_question, run, state))
            raise
        return await asyncio.to_thread(self._followed, run, state, response)

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[ToolResult]]
    ) -> ToolResult:
        run, state, refusal = await asyncio.to_thread(self._before_tool, request)
        result: ToolResult
        if state is None or refusal:
            result = refusal or await handler(self._requests.with_tool(request))
        else:
            try:
                async with aacting(state, run, request.tool_call["id"]):
                    result = await handler(self._requests.with_tool(request))
            except Exception as error:
                await asyncio.to_thread(self._note_failure, run, state, request, error)
                raise
        return await asyncio.shield(asyncio.to_thread(self._recorded, run, state, request, result))

    async def aafter_agent(self, state: _State, runtime: Runtime[Any]) -> Update | None:
        return await asyncio.to_thread(self.after_agent, state, runtime)

    def _resumed(self, state: Mapping[str, Any]) -> tuple[Run, TurnState | None]:
        """A resumed run has passed none of our hooks, so each admits its user. A sub-agent has no turn."""
        run = refusals.admitted(state, get_config(), self._setup)
        given = {**state, "messages": with_ids(state["messages"])}
        return run, None if _is_subagent(run) else beginning.resume(given, run)

    def _with_context(self, request: Request) -> tuple[Run, TurnState | None, Request, bool]:
        """The model is not asked if the turn has seen something that was forgotten since."""
        run, state = self._resumed(request.state)
        if state is None:
            return run, None, self._requests.for_subagent(request, run), True
        if state["this_turn"]["phase"] == "forgotten" or steps.has_lost(state, run):
            return run, state, request, False
        return run, *self._requests.with_memory(request, state, run), True

    def _followed(self, run: Run, state: TurnState | None, response: Response | None) -> Answer:
        """Calls are stored before they run, or wait for approval. A reply is stored last, as others may change it."""
        if state is None:
            assert response is not None
            return response
        written = [m for m in response.result if isinstance(m, AIMessage) and _is_by_model(m)] if response else []
        for message in written:
            state = steps.with_cost(state, message, str(message.response_metadata.get("model_name", "model")))
        if response and any(map(calls_in, response.result)):
            state, refused = steps.commit({**state, "messages": [*state["messages"], *with_ids(response.result)]}, run)
            state, response = advanced(state, phase="calls"), None if refused else response
        elif written:
            state = advanced(state, phase="answered", details={"cut_short": True} if is_cut_short(written[-1]) else {})
        response = response or ModelResponse([steps.withheld(state["this_turn"])])
        update = {"archived_window": state["archived_window"], "this_turn": state["this_turn"]}
        return ExtendedModelResponse(response, Command(update=update))

    def _keep_question(self, run: Run, state: TurnState | None) -> None:
        if state:
            steps.commit(state, run)

    def _before_tool(self, request: ToolCallRequest) -> tuple[Run, TurnState | None, ToolMessage | None]:
        run, state = self._resumed(request.state)
        is_refused = state is not None and refusals.approved_by_another(request.state, run, request.tool_call["id"])
        if state is not None and state["this_turn"]["phase"] != "calls":  # it paused before the agent had us
            state = steps.commit(state, run)[0]
        return run, state, _failed(request, refusals.NOT_RUN) if is_refused else None

    def _note_failure(self, run: Run, state: TurnState, request: ToolCallRequest, error: Exception) -> None:
        """The error's own text may hold a key."""
        if not isinstance(error, GraphBubbleUp):
            with suppress(ThreadkeepError):
                text = f"Error: the tool raised {type(error).__name__}. It may have acted before that."
                self._recorded(run, state, request, _failed(request, text), Details(raised=True))

    def _recorded(
        self,
        run: Run,
        state: TurnState | None,
        request: ToolCallRequest,
        result: ToolResult,
        details: Details | None = None,
    ) -> ToolResult:
        update = result.update if isinstance(result, Command) else {"messages": [result]}
        for message in update.get("messages", ()) if isinstance(update, dict) and state else ():
            if state and isinstance(message, ToolMessage) and message.tool_call_id == request.tool_call["id"]:
                message.id = message.id or new_id()
                steps.commit_result(state, run, message, details or {})
        return result


def _is_subagent(run: Run) -> bool:
    """An agent that a tool of this very thread runs. Its task is a model's words, not the user's."""
    turn = calling_turn.get()
    return turn is not None and (turn.user, turn.thread) == (run.user, run.thread)


def _is_by_model(message: AIMessage) -> bool:
    """A model gives its message an ID. One that a middleware makes has none, or the one that LangChain makes up."""
    return bool(message.id) and (
        not str(message.id).startswith(LC_AUTO_PREFIX) or str(message.id).startswith(LC_ID_PREFIX)
    )


def _failed(request: ToolCallRequest, text: str) -> ToolMessage:
    return ToolMessage(text, name=request.tool_call["name"], tool_call_id=request.tool_call["id"], status="error")
