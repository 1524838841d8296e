"""The `remember` node."""

import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from langchain_core.messages import AnyMessage, BaseMessage
from langchain_core.runnables import RunnableConfig
from langgraph.types import Overwrite

from threadkeep.memory.inputs import now
from threadkeep.memory.turn import turns
from threadkeep.nodes import window
from threadkeep.nodes.run import Run, run_of
from threadkeep.nodes.state import MemoryState, Turn, Update
from threadkeep.records import Message

_COMMAND_PAUSE_SECONDS = 1  # commands come in runs, which need no vectors meanwhile


def remember(state: MemoryState, config: RunnableConfig) -> Update:
    """Store the turn in one transaction, then trim the window."""
    run, turn = run_of(config), state.get("this_turn", Turn())
    messages, archived = state["messages"], state.get("archived_window")
    said = _with_details(as_records(window.unarchived(state), run.thread), turn)
    if not said:
        return {}
    shown = turns.Shown(turn.get("rewrites"), list(archived["checksums"]) if archived else [], turn.get("why", {}))
    seen = archived["revision"] if archived else None
    stored = turns.store(run.archive, run.user, said, seen, run.window, shown)
    run.stored = True
    run.held_forgotten_text |= stored.saw_forgotten or seen == window.UNSCRUBBED
    _catch_up_later(run, turn)
    kept = window.trimmed(messages if stored.end is None else window.from_archive(stored.end, messages), run.window)
    update: Update = {"archived_window": window.noted(stored.revision, kept), "this_turn": _ids_shown(turn)}
    if stored.end is not None or len(kept) < len(messages):
        update["messages"] = Overwrite(kept)
    return update | ({"memory": ""} if stored.saw_forgotten else {})


def as_records(messages: Sequence[AnyMessage], thread: str) -> list[Message]:
    at = now()
    return [
        Message(id=str(message.id), text=text, role=_role(message), speaker=None, thread=thread, at=at)
        for message in messages
        if (text := window.text_of(message).encode(errors="replace").decode()).strip()
    ]


def _role(message: BaseMessage) -> str:
    return "tool" if getattr(message, "tool_calls", None) else window.ROLES.get(message.type, "tool")


def _with_details(said: list[Message], turn: Turn) -> list[Message]:
    """The reply records what it was made from, so that it can be explained, and forgotten with its sources."""
    if "question" not in turn or not said or said[-1].role != "assistant":
        return said
    tool = {"tool": turn["tool"]} if "tool" in turn else {}
    of_question: Any = {"command": True, **tool} if turn.get("command") else {}
    why = {name: value for name, value in turn["why"].items() if value} | {
        "ms": round((time.time() - turn["began"]) * 1e3)
    }
    of_reply: Any = {"answers": turn["question"], "why": why, **tool, **turn.get("details", {})}
    if tool.get("tool") == "echo" or "problem" in turn:
        of_reply["stock"] = True
    earlier = [replace(m, details=of_question) if m.id == turn["question"] else m for m in said[:-1]]
    return [*earlier, replace(said[-1], details=of_reply)]


def _ids_shown(turn: Turn) -> Turn:
    """The checkpoint keeps the IDs of what `memory` quotes, by which forgetting finds it, and as of when."""
    return Turn(why=turn.get("why", {}), rewrites=turn.get("rewrites", 0))


def _catch_up_later(run: Run, turn: Turn) -> None:
    if not turn.get("command"):
        run.memory._recaller.embed_later(run.user)
        if run.chat is not None:
            run.memory._extractor.later(run.user, run.chat)
    elif turn.get("tool") != "calculator":
        run.memory._recaller.embed_later(run.user, _COMMAND_PAUSE_SECONDS)
