"""The requests of another agent's model, with the user's memory in them."""

import threading
from collections import OrderedDict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from itertools import takewhile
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
from threadkeep.records import Link, Source

Request = ModelRequest[Any]

_RUNNING_TURNS = 256
_WORTH_CARRYING = 10  # times as long as what was recalled for it: such a turn costs more to send anew than that to keep


@dataclass(frozen=True)
class _Chosen:
    shown: Shown
    sources: list[Source] = field(default_factory=list)
    outdated: set[str | None] = field(default_factory=set)  # messages that were written under another prompt
    recalled_for: dict[str, list[AnyMessage]] = field(default_factory=dict)  # by the question's ID
    archive_as_of: tuple[int, int] = (0, 0)


class Requests:
    def __init__(self, recall: BaseTool) -> None:
        self._recall = recall
        # For each recent turn, so that its prompt stays the same. That must not wait in the agent's state.
        self._chosen: OrderedDict[Hashable, _Chosen] = OrderedDict()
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
        if (chosen := self._chosen.get(key := (run.user, run.thread, task, _archive_as_of(run)))) is None:
            tokens, today = run.setup.prompt_tokens // 2, f"{date.today():%A, %Y-%m-%d}"
            text = run.setup.memory.context(run.user, task[:2_000].strip() or "-", None, tokens, run.setup.shared).text
            shown = Shown(today=today, profile=text, conversation=[], recalled="", has_cut_results=False)
            chosen = self._keep(key, _Chosen(shown))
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
        as_of, earlier = _archive_as_of(run), self._chosen.get((run.user, run.thread))
        progress = steps.context(advanced(state, sources=[]), run, run.setup.prompt_tokens)["this_turn"]
        shown, question = cast(Shown, progress["shown"]), progress["turn"]["question"]
        written = {message.id for message in window.answers_in(state["messages"], question)}
        chosen = _Chosen(shown, steps.sources_in(progress), written, {question: prompt.recalled_message(shown)}, as_of)
        if earlier and earlier.archive_as_of == as_of and not shown["has_cut_results"]:
            chosen = _with_earlier_recalls(chosen, earlier)
        return self._keep(key, self._keep((run.user, run.thread), chosen))

    def _keep(self, key: Hashable, chosen: _Chosen) -> _Chosen:
        with self._lock:
            self._chosen[key] = chosen
            self._chosen.move_to_end(key)
            while len(self._chosen) > _RUNNING_TURNS:
                self._chosen.popitem(last=False)
        return chosen


def _archive_as_of(run: Run) -> tuple[int, int]:
    """It changes when a message is edited or forgotten."""
    user = run.turns.archive.user(run.user)
    return (user.erasures, user.rewrites) if user else (0, 0)


def _with_earlier_recalls(chosen: _Chosen, earlier: _Chosen) -> _Chosen:
    """A long turn keeps what was recalled for it, so that the provider's cache of its results still holds."""
    listed, conversation, carried = chosen.shown["conversation"], list[AnyMessage](), dict[str, list[AnyMessage]]()
    for at, message in enumerate(listed):
        if recalled := earlier.recalled_for.get(str(message.id)):
            answers = takewhile(lambda each: each.type != "human", listed[at + 1 :])
            if sum(len(answer.text) for answer in answers) > _WORTH_CARRYING * len(recalled[0].text):
                conversation += carried.setdefault(str(message.id), recalled)
        conversation.append(message)
    sources = [
        source for source in earlier.sources if carried and source.link in (Link.RECALLED, Link.FACT, Link.SHARED)
    ]
    shown = chosen.shown | {"conversation": conversation}
    return replace(chosen, shown=shown, sources=[*sources, *chosen.sources], recalled_for=carried | chosen.recalled_for)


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
