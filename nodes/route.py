"""The `route` node: a plain request goes by rule, and all else by a call to the model. Tools' results return here."""

import asyncio

from langchain_core.messages import AIMessage, ToolMessage
from langgraph.types import Overwrite

from threadkeep.details import Details
from threadkeep.errors import TooLarge
from threadkeep.language.catalog import say
from threadkeep.memory.archive.inputs import new_id
from threadkeep.memory.offline.answers import Reply
from threadkeep.models.chat.model import Answer, Request
from threadkeep.nodes import rules, steps
from threadkeep.nodes.asking import LAST_TRY, request_for
from threadkeep.nodes.beginning import resume
from threadkeep.nodes.reply import last_result
from threadkeep.nodes.setup import Run
from threadkeep.nodes.state import State, TurnState, Update, advanced, changes

_FOR_THE_MODEL = "begun", "calls"


def route(state: State, run: Run) -> Update:
    given, attempt = _prepare(state, run), 0
    while given["this_turn"]["phase"] in _FOR_THE_MODEL:
        given, request = request_for(given, run, attempt)
        try:
            return _update(state, _follow(given, run, request, run.chat.answer(request, run.config)))
        except TooLarge:
            if (attempt := attempt + 1) > LAST_TRY:
                raise
    return _update(state, given)


async def aroute(state: State, run: Run) -> Update:
    """The model is awaited, not left to a pool of threads, so any number of conversations can wait for it at once."""
    given, attempt = await asyncio.to_thread(_prepare, state, run), 0
    while given["this_turn"]["phase"] in _FOR_THE_MODEL:
        given, request = await asyncio.to_thread(request_for, given, run, attempt)
        try:
            answer = await run.chat.aanswer(request, run.config)
            return _update(state, await asyncio.to_thread(_follow, given, run, request, answer))
        except TooLarge:
            if (attempt := attempt + 1) > LAST_TRY:
                raise
    return _update(state, given)


def _prepare(state: State, run: Run) -> TurnState:
    """At the turn's beginning the rules have their say. Later, the tools' results may end it."""
    given = resume(state, run)
    match given["this_turn"]["phase"]:
        case "begun":
            return rules.by_rule(given, run) or given
        case "forgotten":
            return advanced(given, answer=steps.withheld(given["this_turn"]))
        case "calls":
            outcomes = state.get("outcomes", [])
            tools = [run.setup.tools.get(each["tool"]) if each["output"] is not None else None for each in outcomes]
            returns_directly = bool(tools) and all(tool and tool.return_direct for tool in tools)
            return _committed(advanced(given, phase="last_calls") if returns_directly else given, run)
        case _:
            return given


def _follow(given: TurnState, run: Run, request: Request, answer: Answer) -> TurnState:
    """The model's answer is the reply, or calls to tools."""
    message = answer.message
    given = steps.with_cost(given, message, run.chat.name)
    if message.tool_calls and request.tools:
        return _calling(given, run, message)
    details = Details(cut_short=True) if answer.cut_short else Details()
    if message.text.strip():
        words = message.model_copy(update={"content": message.text, "tool_calls": [], "additional_kwargs": {}})
        return advanced(given, phase="answered", answer=words, details=details)
    phrase = "only_reasoned" if answer.cut_short else "no_answer" if request.tools else "out_of_steps"
    return _canned(given, phrase, details)


def _calling(given: TurnState, run: Run, message: AIMessage) -> TurnState:
    """The calls are stored before they run."""
    known = {*run.setup.builtin_tools, *run.setup.tools}
    called = {call["name"] for call in message.tool_calls} & known
    if run.setup.settings.max_steps or called <= {"recall"}.intersection(run.setup.builtin_tools):
        given = advanced(given, phase="calls")
    else:  # the reply then carries the cost
        given, message.usage_metadata = advanced(given, phase="last_calls", answer_usage=message.usage_metadata), None
    unknown = [
        ToolMessage(f"Error: there is no tool {call['name']}.", id=new_id(), tool_call_id=call["id"], status="error")
        for call in message.tool_calls
        if call["name"] not in known
    ]
    return _committed({**given, "messages": [*given["messages"], message, *unknown]}, run)


def _committed(given: TurnState, run: Run) -> TurnState:
    committed, refused = steps.commit(given, run)
    return _canned(committed, "forgotten", {}) if refused else committed


def _canned(given: TurnState, phrase: str, details: Details) -> TurnState:
    return rules.answered(given, Reply(say(given["this_turn"]["language"], phrase), details))


def _update(state: State, given: TurnState) -> Update:
    progress, outcomes = given["this_turn"], state.get("outcomes", [])
    update = changes(state, given) | last_result([outcome for outcome in outcomes if outcome["wording"]])
    if progress["phase"] == "rule_tool":
        update["tool"] = progress["command"]["tool"]
    are_the_reply = progress["phase"] == "last_calls" and len(given["messages"]) == len(state["messages"])
    return update | ({"outcomes": Overwrite([])} if outcomes and not are_the_reply else {})
