"""The `render_memory` node."""

import time
from collections.abc import Sequence
from functools import lru_cache, partial

from langchain_core.messages import AnyMessage
from langchain_core.runnables import RunnableConfig
from langgraph.types import Overwrite

from threadkeep.language.catalog import DEFAULT_LANGUAGE
from threadkeep.language.detect import detect_language
from threadkeep.language.requests.commands import find_echo
from threadkeep.language.requests.plain import plain_request
from threadkeep.language.requests.questions import is_follow_up, is_question, only_asks
from threadkeep.memory.offline import answers
from threadkeep.memory.turn import prompt
from threadkeep.models.tokens import estimate_tokens
from threadkeep.nodes import window
from threadkeep.nodes.run import Run, run_of
from threadkeep.nodes.state import MemoryState, Turn, Update
from threadkeep.storage.users import User

RECALLED = 8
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
    budget = prompt.MEMORY_TOKENS - sum(prompt.tool_tokens(tool) for tool in run.tools.values())
    context = ""
    if user and not (run.in_our_graph and plain_request(text, turn["language"])):
        context = _context(run, user, text, earlier, budget, turn)
    turn["context"], turn["window_tokens"] = (
        len(context),
        max(budget - estimate_tokens(context), prompt.WINDOW_TOKENS // 2),
    )
    shown = window.fitted(earlier, turn["window_tokens"])
    turn["why"]["window"] = len(shown)
    recent = prompt.render_window([(window.ROLES.get(m.type, "tool"), window.text_of(m)) for m in shown])
    return update | {"memory": f"{context}\n\n{recent}".strip(), "this_turn": turn}


def _context(run: Run, user: User, text: str, earlier: Sequence[AnyMessage], budget: int, turn: Turn) -> str:
    known = run.archive.knowledge(user)
    facts, fact_ids = prompt.render_facts(known, text)
    turn["why"]["facts"] = fact_ids
    in_view = window.fitted(earlier, prompt.WINDOW_TOKENS)
    seen_whole = {str(shown.id) for shown in in_view if any(shown is message for message in earlier)}
    by_quoting = run.in_our_graph and run.chat is None
    # A model reads the window itself, so only an answer by quoting waits for the vectors of the last statements.
    quotable = by_quoting and is_question(text)
    unneeded = {str(m.id) for m in earlier if not (quotable and m.type == "human" and not only_asks(window.text_of(m)))}
    recaller = run.memory._recaller
    recalled = recaller.find(user, text, RECALLED + len(earlier), None, _followed(text, earlier), unneeded)
    if quotable:
        turn["best"] = answers.best_answer(recalled, known, text, recaller.embedder, partial(recaller.find, user))
    hits = [hit for hit, _ in recalled.hits if hit.id not in seen_whole and hit.text != text][:RECALLED]
    room = budget - estimate_tokens(facts) - window.tokens_in(in_view)
    quoted, turn["why"]["recalled"] = prompt.render_recalled(hits, text, room)
    return f"{facts}\n\n{quoted}".strip()


def _followed(text: str, earlier: Sequence[AnyMessage]) -> str:
    """What a follow-up follows: the user's last message that stands by itself."""
    followed = ""
    for message in reversed(earlier):
        if message.type == "human" and is_follow_up(followed or text):
            followed = window.text_of(message)
    return followed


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
