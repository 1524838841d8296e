"""The `route` node: plain requests by rule, the rest by one model call."""

import asyncio
from typing import Any

from langchain_core.messages import BaseMessage, SystemMessage
from langchain_core.runnables import RunnableConfig

from threadkeep.language.calculator.sums import SumRequest
from threadkeep.language.catalog import say
from threadkeep.language.requests.commands import EchoRequest, ForgetRequest, SummaryRequest
from threadkeep.language.requests.plain import plain_request
from threadkeep.memory.offline import answers
from threadkeep.memory.recall.context import Need
from threadkeep.memory.turn import commands, prompt, turns
from threadkeep.models.chat.model import Answer
from threadkeep.nodes import window
from threadkeep.nodes.run import Run, run_of
from threadkeep.nodes.state import State, Turn, Update


def _tool(name: str, description: str, argument: str, meaning: str) -> dict[str, Any]:
    parameters = {
        "type": "object",
        "properties": {argument: {"type": "string", "description": meaning}},
        "required": [argument],
    }
    return {"type": "function", "function": {"name": name, "description": description, "parameters": parameters}}


OUR_TOOLS = {
    "calculator": _tool(
        "calculator", "Exact arithmetic.", "expression", "Numbers as the user wrote them; ans is the last result."
    ),
    "echo": _tool("echo", "Repeat a text unchanged.", "text", "The text."),
}


def route(state: State, config: RunnableConfig) -> Update:
    run = run_of(config)
    if decided := _by_rule(state, run):
        return decided
    assert run.chat is not None
    return _by_model(state, run, run.chat.answer(_prompt(state), _tools(run), config))


async def aroute(state: State, config: RunnableConfig) -> Update:
    """The model is awaited, not left to a pool of threads, so any number of conversations can wait for it at once."""
    run = run_of(config)
    if decided := await asyncio.to_thread(_by_rule, state, run):
        return decided
    assert run.chat is not None
    answer = await run.chat.aanswer(_prompt(state), _tools(run), config)
    return await asyncio.to_thread(_by_model, state, run, answer)


def _by_rule(state: State, run: Run) -> Update | None:
    turn = state["this_turn"]
    text, language = window.text_of(state["messages"][window.question_at(state["messages"])]), turn["language"]
    asking = commands.Asking(run.memory, run.user, run.thread, turn["question"], language)
    match request := plain_request(text, language):
        case EchoRequest():
            return _routed(turn, "echo", request.text, command=True)
        case SumRequest():
            previous = _previous_result(state, run) if request.follows_up else None
            if previous or request.explicit or not request.follows_up or run.chat is None:
                return _routed(turn, "calculator", {"expression": request.expression, "ans": previous}, command=True)
        case SummaryRequest():
            return _answered(turn, commands.summarize(asking, request, run.chat))
        case ForgetRequest():
            return _answered(turn, commands.propose_forgetting(asking, request))
    if confirmed := commands.confirm_forgetting(asking, text):
        return _answered(turn, confirmed)
    if run.chat is not None:
        return None
    name, _, argument = text.strip().partition(" ")
    if (tool := run.tools.get(name.removesuffix(":"))) and len(tool.args) == bool(argument):
        return _routed(turn, tool.name, dict.fromkeys(tool.args, argument.strip()), command=True)
    asked = [window.text_of(message) for message in state["messages"] if message.type == "human"][:-1]
    need = Need(text, 0, run.thread, (), asked)
    return _answered(turn, answers.without_model(run.archive, run.memory._recaller, run.user, need, language))


def _by_model(state: State, run: Run, answer: Answer) -> Update:
    turn = state["this_turn"]
    assert run.chat is not None
    turn = turn | {"answer_id": answer.id, "why": turn["why"] | {"model": run.chat.name} | answer.usage}
    if answer.tool == "calculator":
        given = {"expression": str(answer.arguments["expression"]), "ans": _previous_result(state, run)}
        return _routed(turn, answer.tool, given)
    if answer.tool == "echo":
        return _routed(turn, answer.tool, str(answer.arguments["text"]))
    if answer.tool:
        return _routed(turn, answer.tool, answer.arguments)
    if not answer.text.strip():
        return _answered(turn, answers.Reply(say(turn["language"], "no_answer")))
    return _answered(turn, answers.Reply(answer.text, {"cut_short": True} if answer.cut_short else {}, stock=False))


def _routed(turn: Turn, tool: str, tool_input: object, command: bool = False) -> Update:
    return {"tool": tool, "this_turn": turn | {"tool": tool, "tool_input": tool_input, "command": command}}


def _answered(turn: Turn, reply: answers.Reply) -> Update:
    details = {**reply.details, **({"stock": True} if reply.stock else {})}
    return {"tool": "none", "this_turn": turn | {"answer": reply.text, "details": details, "command": reply.to_command}}


def _previous_result(state: State, run: Run) -> str | None:
    return turns.last_result(run.archive, run.user, run.thread, [str(message.id) for message in state["messages"]])


def _prompt(state: State) -> list[BaseMessage]:
    messages, turn = state["messages"], state["this_turn"]
    at = window.question_at(messages)
    earlier = messages[:at]
    if earlier and earlier[-1].type == "human" and earlier[-1].content == messages[at].content:
        earlier = earlier[:-1]  # the same question, whose call failed
    system = SystemMessage(prompt.system_prompt(state["memory"][: turn["context"]]))
    return [system, *window.fitted(earlier, turn["window_tokens"]), messages[at]]


def _tools(run: Run) -> list[Any]:
    return [*OUR_TOOLS.values(), *run.tools.values()]
