"""The messages that a model is sent. What changes least comes first, as servers cache a prompt's beginning."""

from collections.abc import Sequence
from typing import Any, cast

from langchain_core.messages import AIMessage, AnyMessage, BaseMessage, HumanMessage, SystemMessage

from threadkeep.memory.archive.inputs import now
from threadkeep.memory.archive.quoting import quoted, section
from threadkeep.memory.context.conversation import cut
from threadkeep.memory.context.instructions import HOW_TO_FORGET, memory_rules, recalled_part
from threadkeep.memory.langchain_messages import SYNTHETIC, as_message, as_record, pictures_in, role_of, text_of
from threadkeep.models.tokens import estimate_tokens
from threadkeep.nodes import window
from threadkeep.nodes.state import Shown, TurnState
from threadkeep.records import Excerpt

PERSONA = "You are Threadkeep, an assistant that remembers. Reply in the user's language."
_LAST_STEP = "No more tools can be called in this turn. Answer now in words, and say what is left undone."
_OPEN_IT = "\n(Shortened. `recall` with the id {} opens it whole.)"
INSTRUCTION_TOKENS = estimate_tokens(
    PERSONA + memory_rules("Wednesday, 2000-01-01", "-", HOW_TO_FORGET) + recalled_part("-")
)


def conversation(shown: Sequence[Excerpt], held: Sequence[AnyMessage]) -> list[AnyMessage]:
    """As the archive has them, so they read the same after they have left the window, and hold no old thinking."""
    with_pictures = {message.id: message for message in held if pictures_in(message)}
    listed = (with_pictures[m.id] if m.is_whole and m.id in with_pictures else _as_shown(m) for m in shown)
    return window.paired([message for message in listed if message is not None])


def system_text(state: TurnState, shown: Shown, persona: str, how_to_forget: str = "") -> str:
    own = [message.text for message in window.systems_first(state["messages"]) if message.type == "system"]
    rules = memory_rules(shown["today"], shown["profile"], how_to_forget)
    return "\n\n".join(filter(None, [persona, *state["this_turn"]["instructions"], *own, rules]))


def recalled_message(shown: Shown) -> list[AnyMessage]:
    return [HumanMessage(recalled_part(shown["recalled"]), additional_kwargs=SYNTHETIC)] if shown["recalled"] else []


def messages_for(
    state: TurnState, persona: str | None, last_step: bool, result_tokens: int | None
) -> list[BaseMessage]:
    """One system message, as strict templates ask; the conversation; what was recalled; and the turn so far."""
    held, progress = state["messages"], state["this_turn"]
    shown = cast(Shown, progress["shown"])
    system = system_text(state, shown, PERSONA if persona is None else persona, HOW_TO_FORGET)
    so_far = window.paired(
        [m for m in held[window.question_at(held, progress["turn"]["question"]) :] if m.type != "system"]
    )
    if result_tokens is not None:
        so_far = [_cut_result(message, result_tokens) if message.type == "tool" else message for message in so_far]
    system_message = SystemMessage(f"{system}\n\n{_LAST_STEP}" if last_step else system)
    return [system_message, *shown["conversation"], *recalled_message(shown), *so_far]


def as_text(state: TurnState) -> str:
    """For the state's `memory`."""
    shown = state["this_turn"]["shown"]
    earlier = (
        shown["conversation"] if shown else [message for message in state["messages"][:-1] if message.type != "system"]
    )
    parts = [shown["profile"], shown["recalled"]] if shown else []
    parts.append(section("This conversation:", (f"{role_of(m)}: {quoted(text_of(m))}" for m in earlier)))
    return "\n\n".join(filter(None, parts))


def _as_shown(excerpt: Excerpt) -> AnyMessage | None:
    if excerpt.role == "document":
        return HumanMessage(f"(Part of the attached file {quoted(str(excerpt.document))}:)\n{excerpt.shown}")
    if (message := as_message(excerpt)) is None or excerpt.is_whole:
        return message
    if isinstance(message, AIMessage) and message.tool_calls:
        share = len(excerpt.shown) // len(message.tool_calls)
        calls = [call | {"args": _clipped(call["args"], share)} for call in message.tool_calls]
        return message.model_copy(update={"content": _clipped(message.content, share), "tool_calls": calls})
    hint = _OPEN_IT.format(quoted(excerpt.id)) if message.type == "tool" else ""
    return message.model_copy(update={"content": excerpt.shown + hint})


def _clipped(value: Any, chars: int) -> Any:
    """A call's arguments in about so many characters, still as JSON of the same shape."""
    if len(str(value)) <= chars:
        return value
    if isinstance(value, dict):
        long = max(1, sum(len(str(each)) > chars // len(value) for each in value.values()))
        return {key: _clipped(each, max(chars // long, 40)) for key, each in list(value.items())[: max(8, chars // 20)]}
    if isinstance(value, list):
        kept = value[: max(1, chars // 40)]
        return [_clipped(each, chars // len(kept)) for each in kept]
    return f"{value[:chars]}…" if isinstance(value, str) else value


def _cut_result(message: AnyMessage, tokens: int) -> AnyMessage:
    excerpt = cut(as_record(message, "", now()), tokens)
    return message if excerpt.is_whole else message.model_copy(update={"content": excerpt.shown})
