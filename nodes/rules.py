"""The turns that need no model: plain requests, and every turn when there is none."""

from langchain_core.messages import AIMessage

from threadkeep.language.calculator.sums import SumRequest
from threadkeep.language.requests.commands import EchoRequest, ForgetRequest, SummaryRequest
from threadkeep.language.requests.plain import Request, is_unmistakable, plain_request
from threadkeep.memory import chat_commands as commands
from threadkeep.memory.archive.inputs import new_id
from threadkeep.memory.langchain_messages import pictures_in, words_of
from threadkeep.memory.offline.answers import Reply
from threadkeep.nodes import steps
from threadkeep.nodes.setup import Run
from threadkeep.nodes.state import TurnState, advanced

_TOOL_OF = {EchoRequest: "echo", SumRequest: "calculator"}


def needs_no_memory(state: TurnState, run: Run) -> bool:
    is_forgotten = state["this_turn"]["phase"] == "forgotten"
    return is_forgotten or isinstance(_request(state, run), EchoRequest | SumRequest | ForgetRequest)


def by_rule(state: TurnState, run: Run) -> TurnState | None:
    """None leaves the turn to the model."""
    chat, question = run.setup.chat, state["messages"][steps.question_at(state)]
    text, answer = words_of(question), None
    asking = asking_in(run, str(question.id), state["this_turn"]["language"])
    match request := _request(state, run):
        case EchoRequest():
            return _routed(state, "echo", request.text)
        case SumRequest():
            previous = (
                commands.last_result(asking, state["archived_window"]["checksums"]) if request.follows_up else None
            )
            if previous or not request.follows_up or chat is None:
                return _routed(state, "calculator", {"expression": request.expression, "ans": previous})
        case SummaryRequest():
            answer = commands.summarize(asking, request, chat)
        case ForgetRequest():
            answer = commands.propose_forgetting(asking, request, has_model=chat is not None)
    if answer := answer or commands.confirm_forgetting(asking, text):
        return answered(advanced(state, sources=[]), answer)  # it owes nothing to what was recalled
    if chat is not None:
        return None
    name, _, argument = text.strip().partition(" ")
    if (tool := run.setup.tools.get(name.removesuffix(":"))) and len(tool.args) == bool(argument):
        return _routed(state, tool.name, dict.fromkeys(tool.args, argument.strip()))
    earlier = [words_of(message) for message in state["messages"][:-1] if message.type == "human"]
    return answered(state, commands.answer_offline(asking, text, earlier))


def asking_in(run: Run, question: str, language: str) -> commands.Asking:
    return commands.Asking(run.setup.memory, run.user, run.thread, question, language, run.setup.shared)


def answered(state: TurnState, reply: Reply) -> TurnState:
    return advanced(
        steps.with_sources(state, reply.sources),
        phase="answered",
        answer=AIMessage(reply.text.encode(errors="replace").decode(), id=new_id()),
        details=reply.details | ({"stock": True} if reply.stock else {}),
        usage=state["this_turn"]["usage"] | reply.usage,
        command={"command": True} if reply.to_command else {},
    )


def _routed(state: TurnState, tool: str, tool_input: object) -> TurnState:
    return advanced(state, phase="rule_tool", command={"command": True, "tool": tool}, tool_input=tool_input)


def _request(state: TurnState, run: Run) -> Request | None:
    """With a model, only a request that can mean nothing else."""
    held, turn, at = state["messages"], state["this_turn"], steps.question_at(state)
    text = words_of(held[at])
    request = plain_request(text, turn["language"])
    if request is None or _TOOL_OF.get(type(request)) not in (None, *run.setup.builtin_tools):
        return None
    if run.setup.chat is None:
        return request
    follows = held[at - 1] if at and isinstance(request, SumRequest) and held[at - 1].type == "ai" else None
    is_by_model = follows and commands.is_by_model(run.setup.memory, run.user, str(follows.id))
    models_reply = words_of(follows) if follows and is_by_model else ""
    sure = not pictures_in(held[at]) and is_unmistakable(request, text, turn["language"], models_reply)
    return request if sure else None
