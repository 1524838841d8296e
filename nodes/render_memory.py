"""The `render_memory` node."""

import time
from collections.abc import Sequence
from functools import lru_cache

from langchain_core.messages import AnyMessage
from langchain_core.runnables import RunnableConfig
from langgraph.types import Overwrite

from threadkeep.language.catalog import DEFAULT_LANGUAGE
from threadkeep.language.detect import detect_language
from threadkeep.language.requests.commands import find_echo
from threadkeep.language.requests.plain import plain_request
from threadkeep.memory.prompt_text import quoted, section
from threadkeep.memory.recall.context import Need, gather
from threadkeep.models.tokens import estimate_tokens
from threadkeep.nodes import window
from threadkeep.nodes.run import Run, run_of
from threadkeep.nodes.state import MemoryState, Turn, Update
from threadkeep.settings import DEFAULT_PROMPT_TOKENS
from threadkeep.storage.users import User

_TELLING_CHARS = 2_000


def render_memory(state: MemoryState, config: RunnableConfig) -> Update:
    """Turn the window, the user's facts and what recall finds into the text that the model sees."""
    began, run = time.time(), run_of(config)
    update: Update = {"tool": "none", "result": None} if run.in_our_graph else {}
    with run.archive.database.read():
        messages, user = state["messages"], run.archive.user(run.user)
        anew = window.caught_up(state, run, user) if user else None
    if anew:
        messages = anew[0]
        update |= {"messages": Overwrite(messages), "archived_window": anew[1]}
    at = window.question_at(messages)
    earlier, text = messages[:at], "".join(map(window.text_of, messages[at : at + 1]))
    turn = Turn(began=began, language=_language(text, earlier), rewrites=user.rewrites if user else 0, why={})
    turn["question"] = "".join(str(message.id) for message in messages[at : at + 1])
    budget = DEFAULT_PROMPT_TOKENS - 250
    context = ""
    if user and not (run.in_our_graph and plain_request(text, turn["language"])):
        context = _context(run, user, text, earlier, budget, turn)
    turn["context"], turn["window_tokens"] = (
        len(context),
        max(budget - estimate_tokens(context), 250),
    )
    shown = window.fitted(earlier, turn["window_tokens"])
    turn["why"]["window"] = len(shown)
    lines = (f"{window.ROLES.get(m.type, 'tool')}: {quoted(window.text_of(m))}" for m in shown)
    recent = section("This conversation:", lines)
    return update | {"memory": f"{context}\n\n{recent}".strip(), "this_turn": turn}


def _context(run: Run, user: User, text: str, earlier: Sequence[AnyMessage], budget: int, turn: Turn) -> str:
    in_view = window.fitted(earlier, 500)
    whole = {str(shown.id) for shown in in_view if any(shown is message for message in earlier)}
    asked = [window.text_of(message) for message in earlier if message.type == "human"]
    need = Need(text, budget - window.tokens_in(in_view), run.thread, whole, asked)
    context = gather(run.archive, run.memory._recaller, user, need)
    turn["why"] |= {"facts": [fact.id for fact in context.facts], "recalled": [found.id for found in context.sources]}
    return context.text


def _language(text: str, earlier: Sequence[AnyMessage]) -> str:
    """A message that gives no sign of its language is in that of the one before it."""
    asked = [text, *(window.text_of(message) for message in reversed(earlier) if message.type == "human")]
    if language := next(filter(None, (_sign_of_language(candidate[:_TELLING_CHARS]) for candidate in asked)), None):
        return language
    echo = find_echo(text)
    return (detect_language(echo.text) if echo else None) or DEFAULT_LANGUAGE


@lru_cache(maxsize=64)
def _sign_of_language(text: str) -> str | None:
    """What is to be echoed is no sign: the word that asks for it is."""
    echo = find_echo(text)
    return echo.language if echo else detect_language(text)
