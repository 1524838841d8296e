"""The turn's `context` and `commit` on a graph's state, and the trimming of the window after it."""

import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import date, datetime
from typing import Any, cast

from langchain_core.messages import AIMessage, AnyMessage, ToolMessage

from threadkeep.details import Details
from threadkeep.language.catalog import say
from threadkeep.memory.api import after_turn
from threadkeep.memory.archive.inputs import new_id, now
from threadkeep.memory.context.gathering import Need
from threadkeep.memory.langchain_messages import (
    SYNTHETIC,
    as_record,
    calls_in,
    is_synthetic,
    recalled_in,
    role_of,
    words_of,
)
from threadkeep.memory.turn.records import Sent, Turn
from threadkeep.nodes import prompt, window
from threadkeep.nodes.setup import Run
from threadkeep.nodes.state import Progress, Shown, TurnState, Update, WindowRecord, advanced, changes
from threadkeep.records import Link, Message, Source

_OUR_TOOLS = "calculator", "echo", "recall"
_COMMAND_PAUSE_SECONDS = 1  # commands come in runs, which need no vectors meanwhile


def turn_of(state: TurnState) -> Turn:
    return Turn(**state["this_turn"]["turn"])


def question_at(state: TurnState) -> int:
    return window.question_at(state["messages"], state["this_turn"]["turn"]["question"])


def context(state: TurnState, run: Run, tokens: int, last_whole: bool = True) -> TurnState:
    """Pick what the model sees within `tokens`: the profile, the conversation, and what memory has on the question."""
    held, record, at, moment = state["messages"], state["archived_window"], question_at(state), now()
    before = [m for m in held[:at] if m.type != "system" and not is_synthetic(m)] if at < len(held) else []
    seqs, pending = record.get("seqs", {}), record.get("pending", {})
    unstored = [
        replace(as_record(m, run.thread, moment), seq=seqs.get(str(m.id), 0))
        for m in before
        if m.id in seqs or m.id in pending
    ]
    earlier, text = [words_of(m) for m in before if m.type == "human"], "".join(map(words_of, held[at : at + 1]))
    left, in_view = max(0, tokens - prompt.INSTRUCTION_TOKENS), {str(message.id) for message in held[at:]}
    chosen = run.turns.context(
        turn_of(state), Need(text, left, run.thread, in_view, earlier, run.setup.shared), unstored, last_whole
    )
    shown = Shown(
        today=f"{date.today():%A, %Y-%m-%d}",
        profile=chosen.profile,
        conversation=prompt.conversation(chosen.conversation, held),
        recalled=chosen.recalled,
        has_cut_results=any(not m.is_whole and m.role == "tool" for m in chosen.conversation),
    )
    return with_sources(advanced(state, shown=shown), chosen.sources)


def with_sources(state: TurnState, more: Iterable[Source]) -> TurnState:
    """Of a message that two calls of one turn saw in part, the later's parts are named."""
    rows = [*state["this_turn"]["sources"], *([s.link.value, s.id, s.seq, s.note] for s in more)]
    distinct = {
        (link, key, str(note) * (link in (Link.FACT, Link.SHARED))): [link, key, seq, note]
        for link, key, seq, note in rows
    }
    quoted = state["archived_window"].get("quoted", {}) | {key: seq for _, key, seq, _ in rows if seq}
    return advanced(
        {**state, "archived_window": state["archived_window"] | {"quoted": quoted}}, sources=list(distinct.values())
    )


def with_cost(state: TurnState, message: AIMessage, model: str) -> TurnState:
    usage = state["this_turn"]["usage"] | {"model": model}
    if spent := message.usage_metadata:
        usage["input_tokens"] = usage.get("input_tokens", 0) + spent["input_tokens"]
        usage["output_tokens"] = usage.get("output_tokens", 0) + spent["output_tokens"]
    return advanced(state, usage=usage)


def sources_in(progress: Progress) -> list[Source]:
    return [Source(Link(link), *rest) for link, *rest in progress["sources"]]


def commit(state: TurnState, run: Run) -> tuple[TurnState, bool]:
    """Store what is new in the state. Also returns whether the turn saw something that was forgotten meanwhile.

    Its answers are then gone from the state, and a reply has made way for one that says so.
    """
    held, record, progress = state["messages"], state["archived_window"], state["this_turn"]
    checksums, present = record.get("checksums", {}), {message.id for message in held}
    if progress["phase"] == "forgotten":
        return state, False
    if removed := [key for key in checksums if key not in present]:  # by a middleware that summarises, say
        run.turns.update(run.user, run.thread, Sent(removed=removed, trims=record.get("first") in removed))
    if not (new := [m for m in held if checksums.get(str(m.id)) != window.checksum(m) and not is_synthetic(m)]):
        return {**state, "archived_window": window.recorded(held, record)} if removed else state, False
    answers, at = {message.id for message in window.answers_in(held, progress["turn"]["question"])}, now()
    given = [_as_record(message, state, run, message.id in answers, message is new[-1], at) for message in new]
    stand_in = _stand_in(state, run, new[-1], given[-1]) if new[-1].id in answers else None
    done = run.turns.commit(turn_of(state), given, _seen(state), stand_in and stand_in[1], progress["command"])
    run.log.is_stored = True
    if done.refused:
        held = [message for message in held if message.id not in answers or message.id in checksums]
        held += [stand_in[0]] if stand_in else []
    seqs = record.get("seqs", {}) | {key: stored.seq for key, stored in done.stored.items()}
    revision = None if done.overtaken or record.get("revision") != progress["turn"]["revision"] else done.turn.revision
    record = window.recorded(held, record | {"seqs": seqs, "revision": revision, "pending": {}})
    committed = advanced({**state, "messages": held, "archived_window": record}, turn=dict(vars(done.turn)))
    return advanced(committed, sources=[], shown=None) if done.refused else committed, done.refused


def commit_result(state: TurnState, run: Run, result: ToolMessage, details: Details) -> None:
    """Store a tool's result at once: the tool has acted, whatever becomes of the turn."""
    record = as_record(result, run.thread, now(), details)
    run.turns.commit(turn_of(state), [record], [*_seen(state), *(source.seq for source in record.sources)])


def close(old: Mapping[str, Any], state: TurnState, run: Run) -> Update:
    """After the last `commit`: trim the window, and leave vectors and the profile to the background."""
    held, record, command = state["messages"], state["archived_window"], state["this_turn"]["command"]
    if record.get("revision") is None or state["this_turn"]["phase"] == "forgotten":
        unstored = [m for m in held[-1:] if m.type == "ai" and m.id not in record.get("seqs", ())]
        is_lost = bool(unstored) and record.get("erasures") != run.turns.erasures(run.user)
        reloaded, fresh = window.reloaded(run, held, record, 0 if is_lost else turn_of(state).last)
        unstored = [
            m.model_copy(update={"additional_kwargs": SYNTHETIC})
            for m in unstored
            if all(m.id != r.id for r in reloaded)
        ]
        quoted = {} if has_lost(state, run) else record.get("quoted", {})
        held, record = [*window.paired(reloaded, close_last=False), *unstored], fresh | {"quoted": quoted}
    held = window.trimmed(held, run.setup.settings.window)
    if command.get("tool") != "calculator":
        after_turn(
            run.setup.memory, run.user, None if command else run.setup.chat, _COMMAND_PAUSE_SECONDS * bool(command)
        )
    closed = {"messages": held, "archived_window": window.recorded(held, record), "this_turn": {"phase": "closed"}}
    is_cleared = state["archived_window"].get("quoted") and not record.get("quoted")
    return changes(old, closed) | ({"memory": ""} if is_cleared else {})


def has_lost(state: Mapping[str, Any], run: Run) -> bool:
    """Whether the state holds something that has been forgotten since it was read."""
    record = cast(WindowRecord, state.get("archived_window") or {})
    if "erasures" not in record or record["erasures"] == run.turns.erasures(run.user):
        return False
    why = (state.get("this_turn") or {}).get("why", {})  # format 2's record had IDs alone
    unnumbered = {*record.get("checksums", ()), *why.get("recalled", ())} - record.get("seqs", {}).keys()
    if len(run.turns.numbers_of(run.user, unnumbered)) < len(unnumbered) or why.get("facts"):
        return True
    return run.turns.has_lost(run.user, record["erasures"], _seen(state), record.get("user_id"))


def withheld(progress: Progress) -> AIMessage:
    """What stands in for a reply that would be written from forgotten text, and may repeat it."""
    mark = SYNTHETIC if progress["phase"] == "forgotten" else {}
    return AIMessage(say(progress["language"], "forgotten"), id=new_id(), additional_kwargs=mark)


def _seen(state: Mapping[str, Any]) -> list[int]:
    record, held = state["archived_window"], state.get("messages", ())
    recalled = (source.seq for message in held for source in recalled_in(message) or ())
    return [*record.get("seqs", {}).values(), *record.get("quoted", {}).values(), *recalled]


def _as_record(
    message: AnyMessage, state: TurnState, run: Run, is_answer: bool, is_last: bool, at: datetime
) -> Message:
    progress = state["this_turn"]
    if not (is_answer and message.type == "ai"):
        return as_record(message, run.thread, at, state["archived_window"].get("pending", {}).get(str(message.id)))
    details = Details(usage=progress["usage"] | {"ms": round((time.time() - progress["began"]) * 1e3)})
    if calls := calls_in(message):
        details |= {"stock": True} if all(call["name"] in _OUR_TOOLS for call in calls) else {}
    elif is_last:
        details |= progress["details"]
    return replace(as_record(message, run.thread, at, details), sources=tuple(sources_in(progress)))


def _stand_in(state: TurnState, run: Run, last: AnyMessage, record: Message) -> tuple[AnyMessage, Message] | None:
    """A reply in our own words stands in for itself, as it can repeat nothing."""
    if role_of(last) != "assistant":
        return None
    is_canned = record.details.get("stock") and not _quotes(record.sources)
    if is_canned or record.details.get("tool") == "calculator":
        return last, replace(record, sources=())
    reply = withheld(state["this_turn"])
    return reply, as_record(reply, run.thread, record.at, {"stock": True})


def _quotes(sources: Sequence[Source]) -> bool:
    return any(source.link == Link.QUOTE for source in sources)
