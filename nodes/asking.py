"""The request that `route` sends to the model."""

from threadkeep.language.requests.commands import may_ask_for_echo
from threadkeep.memory.langchain_messages import calls_in, words_of
from threadkeep.models.chat.model import Request
from threadkeep.models.chat.tool_calls import Tool
from threadkeep.nodes import prompt, steps
from threadkeep.nodes.calculator import CALCULATOR
from threadkeep.nodes.echo import ECHO
from threadkeep.nodes.recall import RECALL
from threadkeep.nodes.setup import Run
from threadkeep.nodes.state import TurnState, advanced

BUILTIN_TOOLS = {"calculator": CALCULATOR, "echo": ECHO, "recall": RECALL}
_STEPS_FOR_RECALL = 3  # without max_steps
# While the model refuses the size: the share of the prompt's tokens, and whether the last exchange stays whole.
_TRIES = (1, True), (1 / 2, True), (1 / 2, False), (1 / 8, False)
LAST_TRY = len(_TRIES) - 1
_LEAST_REPLY_TOKENS = 512


def request_for(state: TurnState, run: Run, attempt: int) -> tuple[TurnState, Request]:
    """Each further attempt is smaller. The state that is returned records what this one shows."""
    setup, settings, (share, whole) = run.setup, run.setup.settings, _TRIES[attempt]
    question, *answers = state["messages"][steps.question_at(state) :]
    tokens, taken = int(setup.prompt_tokens * share), sum(bool(calls_in(message)) for message in answers)
    if attempt or state["this_turn"]["shown"] is None:
        state = steps.context(state if taken else advanced(state, sources=[]), run, tokens, whole)
    reply_tokens = settings.reply_tokens or run.chat.habits.reply_tokens
    is_last = taken + 1 >= (settings.max_steps or _STEPS_FOR_RECALL)
    # A small model takes `echo` for a way to answer.
    ours = [name for name in setup.builtin_tools if name != "echo" or may_ask_for_echo(words_of(question))]
    tools: list[Tool] = [*(BUILTIN_TOOLS[name] for name in ours), *setup.tools.values()]
    return state, Request(
        prompt.messages_for(state, settings.system_prompt, is_last and bool(taken), None if whole else tokens),
        () if is_last else tools,
        max(reply_tokens >> attempt, min(reply_tokens, _LEAST_REPLY_TOKENS)),
        keeps_bad_calls=bool(settings.max_steps),
    )
