"""The turns that need no model: plain requests, and every turn when there is none."""

from langchain_core.messages import AIMessage

from threadkeep.language.calculator.sums import SumRequest
from threadkeep.language.requests.commands import EchoRequest, ForgetRequest, SummaryRequest
from threadkeep.language.requests.plain import Request, is_unmistakable, plain_request
from threadkeep.memory.inputs import new_id
from threadkeep.memory.offline.answers import Reply
from threadkeep.memory.turn import commands, window
from threadkeep.memory.turn.converting import pictures_in, words_of
from threadkeep.memory.turn.notes import TurnNote, TurnState
from threadkeep.nodes.setup import Run

_TOOL_OF = {EchoRequest: "echo", SumRequest: "calculator"}


def needs_no_memory(state: TurnState, run: Run) -> bool:
    return isinstance(_request(state, run), EchoRequest | SumRequest | ForgetRequest)


def by_rule(state: TurnState, run: Run) -> TurnNote | None:
    """None leaves the turn to the model."""
    turn, chat = state["this_turn"], run.setup.chat
    text = words_of(state["messages"][window.question_at(state["messages"], turn["question"])])
    asking = commands.Asking(run.turn, turn["question"], turn["language"])
    answer = None
    match request := _request(state, run):
        case EchoRequest():
            return _routed(turn, "echo", request.text)
        case SumRequest():
            previous = commands.last_result(run.turn, state["archived_window"]) if request.follows_up else None
            if previous or not request.follows_up or chat is None:
                return _routed(turn, "calculator", {"expression": request.expression, "ans": previous})
        case SummaryRequest():
            answer = commands.summarize(asking, request, chat)
        case ForgetRequest():
            answer = commands.propose_forgetting(asking, request, has_model=chat is not None)
    if answer := answer or commands.confirm_forgetting(asking, text):
        return answered(turn, answer)
    if chat is not None:
        return None
    name, _, argument = text.strip().partition(" ")
    if (tool := run.setup.tools.get(name.removesuffix(":"))) and len(tool.args) == bool(argument):
        return _routed(turn, tool.name, dict.fromkeys(tool.args, argument.strip()))
    earlier = [words_of(message) for message in state["messages"][:-1] if message.type == "human"]
    return answered(turn, commands.answer_offline(asking, text, earlier))


def answered(turn: TurnNote, reply: Reply) -> TurnNote:
    details = reply.details | ({"stock": True} if reply.stock else {})
    answer = AIMessage(reply.text.encode(errors="replace").decode(), id=new_id())
    return turn | {"answer": answer, "details": details, "command": reply.to_command}


def _routed(turn: TurnNote, tool: str, tool_input: object) -> TurnNote:
    return turn | {"tool": tool, "tool_input": tool_input, "command": True}


def _request(state: TurnState, run: Run) -> Request | None:
    """With a model, only a request that can mean nothing else."""
    held, turn = state["messages"], state["this_turn"]
    at = window.question_at(held, turn["question"])
    text = words_of(held[at])
    request = plain_request(text, turn["language"])
    if request is None or _TOOL_OF.get(type(request)) not in (None, *run.setup.builtin_tools):
        return None
    if run.setup.chat is None:
        return request
    follows = held[at - 1] if at and isinstance(request, SumRequest) else None
    models_reply = words_of(follows) if follows and commands.is_by_model(run.turn, follows) else ""
    sure = not pictures_in(held[at]) and is_unmistakable(request, text, turn["language"], models_reply)
    return request if sure else None
