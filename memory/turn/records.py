"""A turn's messages as the archive stores them, each answer with the record of what its writer saw."""

import time
from collections.abc import Sequence
from itertools import pairwise, takewhile
from typing import cast

from langchain_core.messages import AIMessage, AnyMessage, ToolMessage

from threadkeep.details import Details, Why
from threadkeep.language.catalog import DEFAULT_LANGUAGE, say
from threadkeep.memory.archive import Archive
from threadkeep.memory.inputs import new_id, now
from threadkeep.memory.turn import editing, window
from threadkeep.memory.turn.comparing import Comparison
from threadkeep.memory.turn.converting import as_record, calls_in, recalled_in, role_of
from threadkeep.memory.turn.notes import TurnNote, TurnState
from threadkeep.records import Context, Message
from threadkeep.storage import forgotten, messages, threads, users
from threadkeep.storage.database import Session
from threadkeep.storage.moments import moment_of
from threadkeep.storage.users import User

_OUR_TOOLS = "calculator", "echo", "recall"
_MOST_PARALLEL_CALLS = 32


def seen_in(context: Context) -> Why:
    spans: dict[str, set[tuple[int, int]]] = {}  # a message may be quoted twice, as an instruction and as a hit
    shared: dict[str, list[str]] = {}
    for found in context.sources:
        if found.owner:
            shared.setdefault(found.owner, []).append(found.id)
        else:
            spans.setdefault(found.id, set()).update(found.spans)
    whole = {found.id for found in context.sources if found.is_whole}
    cuts = {key: [list(span) for span in sorted(parts)] for key, parts in spans.items() if key not in whole}
    return Why(facts=[fact.id for fact in context.facts], recalled=list(spans), cuts=cuts, shared=shared)


def joined(earlier: Why, later: Why) -> Why:
    """All that two calls of one turn saw. Of a message that both saw in part, the later's parts are named."""
    return {
        **earlier,
        **later,
        "facts": _union(earlier.get("facts", ()), later.get("facts", ())),
        "recalled": _union(earlier.get("recalled", ()), later.get("recalled", ())),
        "conversation": _union(earlier.get("conversation", ()), later.get("conversation", ())),
        "cuts": earlier.get("cuts", {}) | later.get("cuts", {}),
        "conversation_cuts": earlier.get("conversation_cuts", {}) | later.get("conversation_cuts", {}),
    }


def _union(*listed: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(key for keys in listed for key in keys))


def saw_forgotten(archive: Archive, user: User | None, state: TurnState) -> bool:
    """Whether the state holds something that has been forgotten since it was read."""
    note, why = state.get("archived_window", {}), state.get("this_turn", {}).get("why", {})
    if not note or (user and note.get("erasures") == user.erasures):
        return False
    if user is None or not user.last_seq:
        return True
    ids = {*note.get("checksums", ()), *why.get("recalled", ()), *why.get("conversation", ())}
    ids.update(key for message in state.get("messages", ()) for key in recalled_in(message) or ())
    facts = {fact.id for fact in archive.knowledge(user).ever}
    return len(archive.by_id(user, ids)) < len(ids) or not facts.issuperset(why.get("facts", ()))


def lost_its_question(session: Session, user: User, found: Comparison, state: TurnState) -> bool:
    """A failed call may have stored the question without a note of that in the state, so the marks are asked too."""
    if found.question in found.forgotten:
        return True
    if state.get("archived_window", {}).get("erasures", user.erasures) == user.erasures:
        return False
    lost = forgotten.among(session, user.name, forgotten.Kind.MESSAGE, [str(found.question)])
    return any(moment > state.get("this_turn", {}).get("began", 0) * 1e6 for moment in lost.values())


def withheld(turn: TurnNote) -> tuple[AIMessage, Details]:
    """What stands in for a reply that was written from forgotten text, and may repeat it."""
    return AIMessage(say(turn.get("language", DEFAULT_LANGUAGE), "forgotten"), id=new_id()), Details(stock=True)


def _is_our_own_words(details: Details) -> bool:
    return bool(details.get("stock") and not details.get("quotes")) or details.get("tool") == "calculator"


def without_answer(found: Comparison, last: AnyMessage, turn: TurnNote) -> tuple[list[AnyMessage], TurnNote]:
    at = window.question_at(found.held, found.question)
    kept = [message for place, message in enumerate(found.held) if place <= at or message.id in found.stored]
    if role_of(last) != "assistant":
        return kept, turn
    reply, details = last, turn.get("details", {})
    if not _is_our_own_words(details):
        reply, details = withheld(turn)
    return [*kept, reply], turn | {"details": details, "why": {}}


def store(archive: Archive, session: Session, user: User, found: Comparison, turn: TurnNote) -> bool:
    """True if a failed try of the same question made way."""
    if found.thread is None:  # the thread may have been forgotten, and released, during the turn
        threads.claim(session, user.id, found.name)
    tried = editing.earlier_try(session, found)
    if tried := tried if tried and tried.details.get("unanswered") else None:
        archive.remove(session, user, [tried])
    for asked in messages.by_id(session, user.id, [str(found.question)] * is_answered(found.answer)).values():
        if asked.details.pop("unanswered", False):
            messages.set_details(session, user.id, asked.seq, asked.details)
    if new := [message for message in found.held if found.is_new(message)]:
        drop_broken_tries(archive, session, user, found.name, new)
        archive.append(session, user.name, _records(found, new, turn))
        users.update(session, user.id, last_seen=moment_of(now()))
    return tried is not None


def drop_broken_tries(archive: Archive, session: Session, user: User, name: str, new: Sequence[AnyMessage]) -> None:
    """A tool that raised may be run again, or have its error worded by the caller. Its call keeps one result."""
    called = {message.tool_call_id for message in new if isinstance(message, ToolMessage)}
    if called and (thread := threads.find(session, user.id, name)):
        end = reversed(messages.in_thread(session, thread.id, _MOST_PARALLEL_CALLS))
        results = takewhile(lambda message: "call_id" in message.details, end)
        if broken := [m for m in results if m.details.get("raised") and m.details["call_id"] in called]:
            archive.remove(session, user, broken)


def _records(found: Comparison, new: Sequence[AnyMessage], turn: TurnNote) -> list[Message]:
    at, of_turn = now(), {message.id for message in found.answer}
    said = [message for message in new if message.type != "system"]
    unanswered = {
        m.id for m, following in pairwise([*said, None]) if m and (not following or following.type == "human")
    }
    if found.turn and not is_answered(found.turn):
        unanswered.add(found.question)
    records = []
    for message in new:
        details = Details()
        if message.type == "human":
            details |= {"unanswered": True} if message.id in unanswered else {}
            if message.id == found.question and turn.get("command"):
                details |= {"command": True, "tool": turn["tool"]} if "tool" in turn else {"command": True}
        elif message.id in of_turn and message.type != "system":
            details = _of_answer(message, turn, is_last=message is new[-1]) | {"answers": str(found.question)}
        records.append(as_record(message, found.name, at, details))
    return records


def is_answered(turn: Sequence[AnyMessage]) -> bool:
    return any(role_of(message) == "assistant" for message in turn)


def _of_answer(message: AnyMessage, turn: TurnNote, is_last: bool) -> Details:
    details = Details()
    if message.type == "ai" and "why" in turn:
        why = cast(Why, {name: value for name, value in turn["why"].items() if value})
        details["why"] = why | {"ms": round((time.time() - turn["began"]) * 1e3)} if "began" in turn else why
    if calls := calls_in(message):
        return details | {"stock": True} if all(call["name"] in _OUR_TOOLS for call in calls) else details
    return details | turn.get("details", {}) if is_last else details
