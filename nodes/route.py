"""The `route` node: a plain request goes by rule, and all else by a call to the model. Tools' results return here."""

import asyncio

from langchain_core.messages import AIMessage, ToolMessage
from langgraph.types import Overwrite

from threadkeep.details import Details, Why
from threadkeep.errors import TooLarge
from threadkeep.language.catalog import say
from threadkeep.memory.inputs import new_id
from threadkeep.memory.offline.answers import Reply
from threadkeep.memory.turn.notes import TurnState, with_turn
from threadkeep.models.chat.model import Answer, Request
from threadkeep.nodes import rules
from threadkeep.nodes.asking import LAST_TRY, request_for, steps_taken
from threadkeep.nodes.reply import last_result
from threadkeep.nodes.setup import Run
from threadkeep.nodes.state import State, Update, changes, turn_state


def route(state: State, run: Run) -> Update:
    given, attempt = _prepare(state, run), 0
    while _is_for_the_model(given):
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
    while _is_for_the_model(given):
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
    given, outcomes = turn_state(state), state.get("outcomes", [])
    if not steps_taken(given):
        return with_turn(given, rules.by_rule(given, run) or {})
    tools = [run.setup.tools.get(outcome["tool"]) if outcome["output"] is not None else None for outcome in outcomes]
    returns_directly = bool(tools) and all(tool and tool.return_direct for tool in tools)
    return _committed(with_turn(given, {"loops": not returns_directly}), run)


def _is_for_the_model(given: TurnState) -> bool:
    turn = given["this_turn"]
    return not ("answer" in turn or "tool" in turn) and turn.get("loops", True)


def _follow(given: TurnState, run: Run, request: Request, answer: Answer) -> TurnState:
    """The model's answer is the reply, or calls to tools."""
    message, why = answer.message, given["this_turn"]["why"]
    given = with_turn(given, {"why": why | _cost(why, message, run.chat.name)})
    if message.tool_calls and request.tools:
        return _calling(given, run, message)
    details = Details(cut_short=True) if answer.cut_short else Details()
    if message.text.strip():
        words = message.model_copy(update={"content": message.text, "tool_calls": [], "additional_kwargs": {}})
        return with_turn(given, {"answer": words, "details": details})
    phrase = "only_reasoned" if answer.cut_short else "no_answer" if request.tools else "out_of_steps"
    return _canned(given, phrase, details)


def _calling(given: TurnState, run: Run, message: AIMessage) -> TurnState:
    """The calls are stored before they run."""
    known = {*run.setup.builtin_tools, *run.setup.tools}
    called = {call["name"] for call in message.tool_calls} & known
    loops = bool(run.setup.settings.max_steps) or called <= {"recall"}.intersection(run.setup.builtin_tools)
    given = with_turn(given, {"loops": loops})
    if not loops:  # the tools' output will be the reply, which then carries the cost
        given["this_turn"]["usage"], message.usage_metadata = message.usage_metadata, None
    unknown = [
        ToolMessage(f"Error: there is no tool {call['name']}.", id=new_id(), tool_call_id=call["id"], status="error")
        for call in message.tool_calls
        if call["name"] not in known
    ]
    return _committed({**given, "messages": [*given["messages"], message, *unknown]}, run)


def _committed(given: TurnState, run: Run) -> TurnState:
    committed, refused = run.turn.commit(given)
    return _canned(committed, "forgotten", {}) if refused else committed


def _canned(given: TurnState, phrase: str, details: Details) -> TurnState:
    turn = given["this_turn"]
    return with_turn(given, rules.answered(turn, Reply(say(turn["language"], phrase), details)))


def _cost(so_far: Why, message: AIMessage, model: str) -> Why:
    if (usage := message.usage_metadata) is None:
        return Why(model=model)
    return Why(
        model=model,
        input_tokens=so_far.get("input_tokens", 0) + usage["input_tokens"],
        output_tokens=so_far.get("output_tokens", 0) + usage["output_tokens"],
    )


def _update(state: State, given: TurnState) -> Update:
    turn, outcomes = given["this_turn"], state.get("outcomes", [])
    update = changes(state, given) | last_result([outcome for outcome in outcomes if outcome["wording"]])
    if "tool" in turn:
        update["tool"] = turn["tool"]
    if outcomes and (turn.get("loops") or "answer" in turn or len(given["messages"]) > len(state["messages"])):
        update["outcomes"] = Overwrite([])
    return update
