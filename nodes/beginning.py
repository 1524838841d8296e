"""The turn's `begin`, on a graph's state: what the caller has made of the window is what they send."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, cast

from langchain_core.messages import AnyMessage, HumanMessage

from threadkeep import limits
from threadkeep.language.requests.spoken import language_of
from threadkeep.memory.archive.inputs import checked_name, checked_text, now
from threadkeep.memory.langchain_messages import SYNTHETIC, as_record, is_synthetic, words_of
from threadkeep.memory.turn.records import Begun, Sent, Turn
from threadkeep.memory.turn.writing import ALL_MESSAGES
from threadkeep.nodes import window
from threadkeep.nodes.older_states import carried_over
from threadkeep.nodes.setup import Run
from threadkeep.nodes.state import Phase, Progress, TurnState, WindowRecord
from threadkeep.records import Link

_FORGOTTEN = "[forgotten]"


def begin_with(state: Mapping[str, Any], run: Run, arrived: Sequence[str], forked: bool) -> TurnState:
    """In our graph, whose guard names the input. What another run has left in the checkpoint is that run's to store."""
    held, record = state["messages"], _record(state)
    by_id, ids = {message.id: message for message in held}, set(arrived)
    given = [by_id[key] for key in dict.fromkeys(arrived) if key in by_id]
    may_fork = forked or (len(given) > 1 and not run.is_nested)  # what we only find in the checkpoint forks nothing
    if "user" not in record:  # the checkpoint is another graph's, so its messages are news to us
        given[:0] = [message for message in held if message.id not in ids]
    question = given.pop() if given and given[-1].id in arrived else None
    sent = _sent(run, record, given, question, [key for key in arrived if key not in by_id])
    has_ids = run.log.has_ids or len(given) >= len(arrived)
    checkpoint = numbers_in(run, [m for m in held if m.id not in ids], record) if forked and not run.is_nested else None
    return _begin(state, run, replace(sent, checkpoint=checkpoint, has_ids=has_ids, may_fork=may_fork))


def begin(state: Mapping[str, Any], run: Run, forked: bool) -> TurnState:
    """In any graph. The input has been merged into the window, so the record must tell them apart."""
    held, record = state["messages"], _record(state)
    checksums, at = record.get("checksums", {}), _question_at(held, record)
    if at == window.question_at(held) < len(held) and held[-1].type == "tool" and not _is_changed(held[at], record):
        return resume({"messages": held, "archived_window": record}, run)  # this graph comes by after each tool
    given = [message for message in held[:at] if checksums.get(str(message.id)) != window.checksum(message)]
    is_new = at < len(held) and held[at].id not in checksums
    given += [m for m in held[at + 1 :] if m.type == "system" and m.id not in checksums and is_new]
    present = {message.id for message in held}
    sent = _sent(run, record, given, next(iter(held[at:]), None), [key for key in checksums if key not in present])
    earlier = [message for message in held[:at] if message.id in checksums or message.id in record.get("pending", ())]
    checkpoint = numbers_in(run, earlier, record) if forked and record else None
    return _begin(state, run, replace(sent, checkpoint=checkpoint, may_fork=not checksums))


def resume(state: Mapping[str, Any], run: Run) -> TurnState:
    """The state of the running turn. One that has no record of ours, or an earlier release's, is given one."""
    held, record, old = state.get("messages", []), _record(state), state.get("this_turn") or {}
    if old.get("phase", "closed") != "closed":
        return TurnState(messages=held, archived_window=record, this_turn=cast(Progress, old))
    at = window.question_at(held, old.get("question"))
    question = old.get("question") or next((str(message.id) for message in held[at:]), "")
    if turn := run.turns.resume(run.user, run.thread, question, record.get("erasures")):
        earlier = {str(m.id): window.checksum(m) for m in held[:at] if not is_synthetic(m)}
        record = record | {"user": run.user, "revision": None, "checksums": earlier | record.get("checksums", {})}
        resumed = TurnState(messages=held, archived_window=record, this_turn=_progress(turn, held[: at + 1], "begun"))
    elif at < len(held):
        resumed = begin({"messages": held[: at + 1], "archived_window": record}, run, forked=False)
        resumed["messages"] += held[at + 1 :]
    else:  # a tool's node sees no messages, and the question is stored with its output
        turn = run.turns.unbegun(run.user, run.thread, question)
        resumed = TurnState(messages=held, archived_window=record, this_turn=_progress(turn, [], "begun"))
    resumed["this_turn"] |= carried_over(old) | {"sources": [[Link.UNKNOWN.value, "", 0, None]]}
    return resumed


def _record(state: Mapping[str, Any]) -> WindowRecord:
    return cast(WindowRecord, state.get("archived_window") or {})


def _question_at(held: Sequence[AnyMessage], record: WindowRecord) -> int:
    """The user's last new message; else the first that they changed; else the last that they sent again."""
    checksums, pending = record.get("checksums", {}), record.get("pending", {})
    asked = [at for at, message in enumerate(held) if message.type == "human" and not is_synthetic(message)]
    new = [at for at in asked if held[at].id not in checksums and held[at].id not in pending]
    changed = [at for at in asked if _is_changed(held[at], record)]
    # A checkpointer gives a message back with every field set, which one that a caller has just made seldom has.
    resent = [at for at in asked if len(held[at].model_fields_set) < len(HumanMessage.model_fields)]
    return next(iter([*new[-1:], *changed[:1], *resent[-1:], *asked[-1:]]), len(held))


def _is_changed(message: AnyMessage, record: WindowRecord) -> bool:
    return record.get("checksums", {}).get(str(message.id)) not in (None, window.checksum(message))


def trims(record: WindowRecord, removed: Sequence[str]) -> bool:
    """Who removes the window's first message trims it, and does not want the messages before that back either."""
    return ALL_MESSAGES in removed or record.get("first") in removed


def _sent(
    run: Run, record: WindowRecord, given: Sequence[AnyMessage], question: AnyMessage | None, removed: Sequence[str]
) -> Sent:
    at = now()
    if question:
        checked_name(question.id, "A message's id")
        checked_text(words_of(question).strip() or "-", "The message", limits.STORED_TEXT_CHARS)
    storable = (m for m in given if not is_synthetic(m) and window.is_storable(m))
    return Sent(
        [as_record(message, run.thread, at) for message in storable],
        as_record(question, run.thread, at) if question else None,
        removed,
        trims(record, removed),
    )


def numbers_in(run: Run, held: Sequence[AnyMessage], record: WindowRecord) -> list[int]:
    ids, seqs = [str(message.id) for message in held if message.type != "system"], record.get("seqs", {})
    seqs = run.turns.numbers_of(run.user, [key for key in ids if key not in seqs]) | seqs
    return [seqs[key] for key in ids if key in seqs]


def _begin(state: Mapping[str, Any], run: Run, sent: Sent) -> TurnState:
    held, record = state["messages"], _record(state)
    begun = run.turns.begin(run.user, run.thread, sent, run.log.take_thread_state())
    run.log.begun = begun
    turn, originals = begun.turn, {message.id: message for message in held}
    pending = [_as_sent(originals[m.details.get("sent_as", m.id)], m.id) for m in begun.pending]
    if _is_current(record, begun):
        known = [message for message in held if message.id in record["checksums"] or window.is_summary(message)]
    else:
        known, record = window.reloaded(run, held, record, turn.last)
        record["revision"] = turn.revision if record["revision"] == turn.revision else None
    question = [] if pending or begun.was_forgotten else [known.pop()]
    if begun.was_forgotten:
        question = [HumanMessage(_FORGOTTEN, id=turn.question, additional_kwargs=SYNTHETIC)]
    messages = window.systems_first(
        [*window.paired(window.trimmed(known, run.setup.settings.window)), *pending, *question]
    )
    record = window.recorded(messages, record)
    record["pending"], record["quoted"] = {message.id: message.details for message in begun.pending}, {}
    progress = _progress(turn, messages, "forgotten" if begun.was_forgotten else "begun")
    progress["instructions"] = [message.text for message in begun.instructions]
    return TurnState(messages=messages, archived_window=record, this_turn=progress)


def _is_current(record: WindowRecord, begun: Begun) -> bool:
    turn = begun.turn
    is_unchanged = (record.get("revision"), record.get("erasures")) == (turn.revision, turn.erasures)
    return is_unchanged and "seqs" in record and not (begun.knew_some or begun.was_forgotten)


def _as_sent(message: AnyMessage, message_id: str) -> AnyMessage:
    return message if message.id == message_id else message.model_copy(update={"id": message_id})


def _progress(turn: Turn, held: Sequence[AnyMessage], phase: Phase) -> Progress:
    *earlier, text = [words_of(message) for message in held if message.type == "human"] or [""]
    return Progress(
        phase=phase,
        turn=dict(vars(turn)),
        language=language_of(text, earlier),
        began=time.time(),
        instructions=[],
        shown=None,
        sources=[],
        usage={},
        command={},
        tool_input=None,
        answer=None,
        answer_usage=None,
        details={},
    )
