"""`ThreadkeepMiddleware`: the same turn as our graph's, around an agent from `langchain.agents.create_agent`."""

import asyncio
import os
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from typing import Annotated, Any, NotRequired, cast

from langchain_core.messages import AnyMessage, BaseMessage, SystemMessage, ToolMessage
from langgraph.config import get_config
from langgraph.errors import GraphBubbleUp
from langgraph.prebuilt.tool_node import ToolCallRequest
from langgraph.runtime import Runtime
from langgraph.types import Command

from threadkeep.details import Details
from threadkeep.errors import ThreadkeepError
from threadkeep.memory.api import Memory
from threadkeep.memory.inputs import checked_shared, new_id
from threadkeep.memory.turn import prompt, records, refusals
from threadkeep.memory.turn.converting import calls_in
from threadkeep.memory.turn.notes import TurnNote, TurnState, WindowNote, with_turn
from threadkeep.models.chat.roles import alternating
from threadkeep.nodes.remember import remembered
from threadkeep.nodes.setup import Run, Setup, is_fork, run_in_another_graph
from threadkeep.nodes.state import Update, changes, turn_state
from threadkeep.settings import load_settings, overridden

try:
    from langchain.agents.middleware import AgentMiddleware, AgentState, ModelRequest, ModelResponse
    from langchain.agents.middleware.types import ExtendedModelResponse, PrivateStateAttr
except ImportError as error:
    raise ThreadkeepError('The middleware needs the "langchain" extra: pip install "langchain>=1.7"') from error

Request = ModelRequest[Any]
Response = ModelResponse[Any]
ToolResult = ToolMessage | Command[Any]


class _State(AgentState[Any]):
    archived_window: NotRequired[Annotated[WindowNote, PrivateStateAttr]]
    this_turn: NotRequired[Annotated[TurnNote, PrivateStateAttr]]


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
        settings, others = (
            overridden(load_settings(), window=window, prompt_tokens=prompt_tokens),
            checked_shared(shared),
        )
        self._setup = Setup(db if isinstance(db, Memory) else Memory(db), settings, shared=others)

    def before_agent(self, state: _State, runtime: Runtime[Any]) -> Update:
        given, run = turn_state(state), self._run(state, is_first=True)
        return changes(state, run.turn.begin(given, forked=is_fork(run.config) and "archived_window" in given))

    def wrap_model_call(self, request: Request, handler: Callable[[Request], Response]) -> ExtendedModelResponse[Any]:
        run, shown, request = self._with_context(request)
        try:
            response = handler(request) if shown else None
        except BaseException:
            self._abort(run, request)
            raise
        return self._followed(run, shown or turn_state(request.state), response)

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], ToolResult]) -> ToolResult:
        try:
            result = self._instead_of(request) or handler(request)
        except Exception as error:
            self._note_failure(request, error)
            raise
        return self._recorded(request, result)

    def after_agent(self, state: _State, runtime: Runtime[Any]) -> Update:
        update = remembered(cast(Any, state), self._run(state))
        update.pop("memory", None)
        return update

    async def abefore_agent(self, state: _State, runtime: Runtime[Any]) -> Update:
        return await asyncio.to_thread(self.before_agent, state, runtime)

    async def awrap_model_call(
        self, request: Request, handler: Callable[[Request], Awaitable[Response]]
    ) -> ExtendedModelResponse[Any]:
        run, shown, request = await asyncio.to_thread(self._with_context, request)
        try:
            response = await handler(request) if shown else None
        except BaseException:
            await asyncio.shield(asyncio.to_thread(self._abort, run, request))
            raise
        return await asyncio.to_thread(self._followed, run, shown or turn_state(request.state), response)

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[ToolResult]]
    ) -> ToolResult:
        try:
            result = await asyncio.to_thread(self._instead_of, request) or await handler(request)
        except Exception as error:
            await asyncio.to_thread(self._note_failure, request, error)
            raise
        return await asyncio.to_thread(self._recorded, request, result)

    async def aafter_agent(self, state: _State, runtime: Runtime[Any]) -> Update:
        return await asyncio.to_thread(self.after_agent, state, runtime)

    def _run(self, state: Any, is_first: bool = False) -> Run:
        return run_in_another_graph(turn_state(state), get_config(), self._setup, is_first)

    def _with_context(self, request: Request) -> tuple[Run, TurnState | None, Request]:
        """The state is None if the turn has seen something that was forgotten since."""
        run, state = self._run(request.state), turn_state(request.state)
        if "question" not in state.get("this_turn", {}):  # the run paused before the agent had this middleware
            state = run.turn.begin(state) | {"messages": state["messages"]}
        if run.turn.saw_forgotten(state):
            return run, None, request
        shown = run.turn.context({**state, "messages": list(request.messages)}, run.setup.prompt_tokens)
        ours, *dialogue = prompt.messages_for(shown, persona="", takes_commands=False)
        why = records.joined(state["this_turn"].get("why", {}), shown["this_turn"]["why"])
        messages = cast(list[AnyMessage], alternating(dialogue, takes_tools=True))
        request = request.override(system_message=_extended(request.system_message, ours), messages=messages)
        return run, with_turn(state, {"why": why}), request

    def _followed(self, run: Run, state: TurnState, response: Response | None) -> ExtendedModelResponse[Any]:
        """Calls are stored before they run, or wait for approval. A reply is stored last, as others may change it."""
        refused = response is None
        if response and any(map(calls_in, response.result)):
            for message in response.result:
                message.id = message.id or new_id()
            state, refused = run.turn.commit({**state, "messages": [*state["messages"], *cast(Any, response.result)]})
        if refused or response is None:
            reply, details = records.withheld(state["this_turn"])
            response, state = ModelResponse([reply]), with_turn(state, {"details": details})
        notes = {"archived_window": state["archived_window"], "this_turn": state["this_turn"]}
        return ExtendedModelResponse(response, Command(update=notes))

    def _abort(self, run: Run, request: Request) -> None:
        run.turn.commit(turn_state(request.state))

    def _instead_of(self, request: ToolCallRequest) -> ToolMessage | None:
        """A resumed run has passed none of our hooks, so its user is admitted here, before the tool acts."""
        turn, call = self._run(request.state).turn, request.tool_call
        if refusals.approved_by_another(turn.memory, turn.user, turn_state(request.state), call["id"]):
            return _failed(request, refusals.NOT_RUN)
        return None

    def _note_failure(self, request: ToolCallRequest, error: Exception) -> None:
        """Or the call would later be taken for one that never ran. The error's own text may hold a key."""
        if not isinstance(error, GraphBubbleUp):
            with suppress(ThreadkeepError):
                text = f"Error: the tool raised {type(error).__name__}. It may have acted before that."
                self._recorded(request, _failed(request, text), Details(raised=True))

    def _recorded(self, request: ToolCallRequest, result: ToolResult, details: Details | None = None) -> ToolResult:
        state = turn_state(request.state)
        if isinstance(result, ToolMessage) and "question" in state.get("this_turn", {}):
            result.id = result.id or new_id()
            self._run(state).turn.record(state, result, details or {})
        return result


def _failed(request: ToolCallRequest, text: str) -> ToolMessage:
    return ToolMessage(text, name=request.tool_call["name"], tool_call_id=request.tool_call["id"], status="error")


def _extended(theirs: SystemMessage | None, ours: BaseMessage) -> SystemMessage:
    """The agent's own system prompt stays first, with any marks for caching."""
    if theirs is None:
        return SystemMessage(ours.text)
    if isinstance(theirs.content, str):
        return theirs.model_copy(update={"content": f"{theirs.content}\n\n{ours.text}"})
    return theirs.model_copy(update={"content": [*theirs.content, {"type": "text", "text": ours.text}]})
