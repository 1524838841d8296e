"""The requests of another agent's model, with the user's memory in them."""

import threading
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any, cast

from langchain.agents.middleware import ModelRequest
from langchain_core.messages import AIMessage, AnyMessage, SystemMessage
from langchain_core.tools import BaseTool
from langgraph.prebuilt.tool_node import ToolCallRequest

from threadkeep.memory.context.instructions import memory_rules
from threadkeep.memory.langchain_messages import with_ids, words_of
from threadkeep.models.chat.replay import without_signed_thinking
from threadkeep.models.chat.roles import alternating, may_be_strict
from threadkeep.nodes import prompt, steps, window
from threadkeep.nodes.setup import Run
from threadkeep.nodes.state import Shown, TurnState, advanced
from threadkeep.records import Source

Request = ModelRequest[Any]

_RUNNING_TURNS = 256


@dataclass(frozen=True)
class _Chosen:
    shown: Shown
    sources: list[Source]
    outdated: set[str | None]  # the turn's messages that were written under another prompt, in another process


class Requests:
    def __init__(self, recall: BaseTool) -> None:
        self._recall = recall
        # For each running turn, so that its prompt stays the same. That must not wait in the agent's state.
        self._chosen: OrderedDict[tuple[str, str, float], _Chosen] = OrderedDict()
        self._lock = threading.Lock()

    def with_memory(self, request: Request, state: TurnState, run: Run) -> tuple[TurnState, Request]:
        chosen, held = self._chosen_for(state, run), with_ids(request.messages)
        shown, said = chosen.shown, [message for message in held if message.type != "system"]
        at = window.question_at(said, state["this_turn"]["turn"]["question"])
        is_summarised = at == len(said) or any(map(window.is_summary, said))  # another middleware has fitted it
        if at == len(said):  # the summary stands for the question
            at = max((at for at, message in enumerate(said) if message.type == "human"), default=0)
        conversation = _without_thinking(said[:at], None) if is_summarised else shown["conversation"]
        so_far = _without_thinking(said[at:], None if is_summarised else chosen.outdated)
        messages = window.paired([*conversation, *prompt.recalled_message(shown), *so_far])
        has_recall = any(getattr(tool, "name", None) == self._recall.name for tool in request.tools)
        request = request.override(
            system_message=_extended(request.system_message, prompt.system_text(state, shown, persona="")),
            messages=cast(
                list[AnyMessage], alternating(messages, takes_tools=True, is_strict=may_be_strict(request.model))
            ),
            tools=[*request.tools, *[self._recall] * (shown["has_cut_results"] and not has_recall)],
        )
        return steps.with_sources(state, chosen.sources), request

    def for_subagent(self, request: Request, run: Run) -> Request:
        """It is told what memory has on its task, and nothing of it is stored."""
        task = next((words_of(message) for message in reversed(request.messages) if message.type == "human"), "")
        key = run.user, f"{run.thread}\0{task}", float(run.turns.erasures(run.user) or 0)
        if (chosen := self._chosen.get(key)) is None:
            text = run.setup.memory.context(
                run.user, task[:2_000].strip() or "-", None, run.setup.prompt_tokens // 2, run.setup.shared
            ).text
            today = f"{date.today():%A, %Y-%m-%d}"
            chosen = self._keep(
                key,
                _Chosen(
                    Shown(today=today, profile=text, conversation=[], recalled="", has_cut_results=False), [], set()
                ),
            )
        rules = memory_rules(chosen.shown["today"], chosen.shown["profile"])
        inherited = {message.id for message in request.messages[: window.question_at(request.messages)]}
        return request.override(
            system_message=_extended(request.system_message, rules),
            messages=_without_thinking(request.messages, inherited),
        )

    def with_tool(self, request: ToolCallRequest) -> ToolCallRequest:
        """The agent does not know the `recall` that we offer for results that were shortened."""
        is_ours = request.tool is None and request.tool_call["name"] == self._recall.name
        return request.override(tool=self._recall) if is_ours else request

    def _chosen_for(self, state: TurnState, run: Run) -> _Chosen:
        if chosen := self._chosen.get(key := (run.user, run.thread, state["this_turn"]["began"])):
            return chosen
        progress = steps.context(advanced(state, sources=[]), run, run.setup.prompt_tokens)["this_turn"]
        written = window.answers_in(state["messages"], progress["turn"]["question"])
        return self._keep(
            key, _Chosen(cast(Shown, progress["shown"]), steps.sources_in(progress), {m.id for m in written})
        )

    def _keep(self, key: tuple[str, str, float], chosen: _Chosen) -> _Chosen:
        with self._lock:
            self._chosen[key] = chosen
            while len(self._chosen) > _RUNNING_TURNS:
                self._chosen.popitem(last=False)
        return chosen


def _without_thinking(held: Sequence[AnyMessage], ids: set[str | None] | None) -> list[AnyMessage]:
    """Of these messages, or of all. Thinking that is signed with the prompt before it is refused once that differs."""
    return [
        without_signed_thinking(m) if isinstance(m, AIMessage) and (ids is None or m.id in ids) else m for m in held
    ]


def _extended(theirs: SystemMessage | None, ours: str) -> SystemMessage:
    """The agent's own system prompt stays first, with any marks for caching."""
    if theirs is None:
        return SystemMessage(ours)
    if isinstance(theirs.content, str):
        return theirs.model_copy(update={"content": f"{theirs.content}\n\n{ours}"})
    return theirs.model_copy(update={"content": [*theirs.content, {"type": "text", "text": ours}]})
