"""The request that `route` sends to the model."""

from threadkeep.memory.turn import prompt, records, window
from threadkeep.memory.turn.converting import calls_in
from threadkeep.memory.turn.notes import TurnState
from threadkeep.models.chat.model import Request
from threadkeep.models.chat.tool_calls import Tool
from threadkeep.nodes.calculator import CALCULATOR
from threadkeep.nodes.echo import ECHO
from threadkeep.nodes.recall import RECALL
from threadkeep.nodes.setup import Run

BUILTIN_TOOLS = {"calculator": CALCULATOR, "echo": ECHO, "recall": RECALL}
_STEPS_FOR_RECALL = 3  # without max_steps
# While the model refuses the size: the share of the prompt's tokens, and whether the last exchange stays whole.
_TRIES = (1, True), (1 / 2, True), (1 / 2, False), (1 / 8, False)
LAST_TRY = len(_TRIES) - 1
_LEAST_REPLY_TOKENS = 512


def steps_taken(state: TurnState) -> int:
    held = state["messages"]
    return sum(bool(calls_in(m)) for m in held[window.question_at(held, state["this_turn"]["question"]) :])


def request_for(state: TurnState, run: Run, attempt: int) -> tuple[TurnState, Request]:
    """Each further attempt is smaller. The state that is returned records what this one shows."""
    setup, settings, (share, whole) = run.setup, run.setup.settings, _TRIES[attempt]
    tokens, steps = int(setup.prompt_tokens * share), steps_taken(state)
    if attempt or "recalled" not in state["this_turn"]:
        earlier, state = state["this_turn"]["why"], run.turn.context(state, tokens, whole)
        if steps:  # an earlier step has seen the larger one
            state["this_turn"]["why"] = records.joined(earlier, state["this_turn"]["why"])
    reply_tokens = settings.reply_tokens or run.chat.habits.reply_tokens
    is_last = steps + 1 >= (settings.max_steps or _STEPS_FOR_RECALL)
    tools: list[Tool] = [*(BUILTIN_TOOLS[name] for name in setup.builtin_tools), *setup.tools.values()]
    return state, Request(
        prompt.messages_for(state, settings.system_prompt, is_last and bool(steps), None if whole else tokens),
        () if is_last else tools,
        max(reply_tokens >> attempt, min(reply_tokens, _LEAST_REPLY_TOKENS)),
        keeps_bad_calls=bool(settings.max_steps),
    )
