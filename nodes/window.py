"""The window: a thread's system messages and its last turns, as LangChain has them."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from zlib import crc32

from langchain_core.messages import AnyMessage, BaseMessage, ToolCall, ToolMessage

from threadkeep import limits
from threadkeep.errors import InputError
from threadkeep.memory.archive.inputs import checked_name
from threadkeep.memory.langchain_messages import SYNTHETIC, as_message, calls_in, is_synthetic, text_of, words_of
from threadkeep.memory.turn.system_messages import holding
from threadkeep.nodes.setup import Run
from threadkeep.nodes.state import WindowRecord
from threadkeep.records import Message

_NO_RESULT = "No result was recorded for this call."


def question_at(held: Sequence[BaseMessage], question: str | None = None) -> int:
    """Where the turn begins: at the message with that ID, or else at the user's last. With neither, past the end."""
    places = range(len(held) - 1, -1, -1)
    if question is not None:
        return next((at for at in places if held[at].id == question), len(held))
    return next((at for at in places if held[at].type == "human" and not is_synthetic(held[at])), len(held))


def answers_in(held: Sequence[AnyMessage], question: str) -> list[AnyMessage]:
    """What follows the question or, if a summary has taken that out of the state, the summary."""
    at = question_at(held, question)
    at = at if at < len(held) else max((at for at, message in enumerate(held) if message.type == "human"), default=-1)
    return [message for message in held[at + 1 :] if message.type != "system"]


def is_summary(message: BaseMessage) -> bool:
    return message.additional_kwargs.get("lc_source") == "summarization"


def is_storable(message: BaseMessage) -> bool:
    """What we once refused stays in another graph's checkpoint, and must not fail every later turn."""
    with suppress(InputError):
        return bool(checked_name(message.id, "")) and len(words_of(message)) <= limits.STORED_TEXT_CHARS
    return False


def reloaded(
    run: Run, held: Sequence[AnyMessage], old: WindowRecord, until: int
) -> tuple[list[AnyMessage], WindowRecord]:
    """The window as the archive has it, up to the head or the message with that number."""
    state, stored = run.turns.window(run.user, run.thread, max(run.setup.settings.window, 2), until)
    if state.user is None:
        return [], WindowRecord(user=run.user, revision=None)
    if state.row is None and old.get("erasures") == state.user.erasures:  # a copy of a thread has only its window
        return [message for message in held if message.id in old.get("checksums", ())], old | {"revision": None}
    is_at_head = not until or (state.head and (state.head.seq == until))
    record = WindowRecord(
        user=run.user,
        user_id=state.user.id,
        revision=state.revision if is_at_head else None,
        erasures=state.user.erasures,
        seqs={message.id: message.seq for message in stored},
    )
    may_be_stale = old.get("erasures") != state.user.erasures  # a summary may hold what was forgotten
    summaries = [message for message in held if is_summary(message) and not may_be_stale]
    return [*summaries, *restored(stored, held)], record


def recorded(held: Sequence[AnyMessage], record: WindowRecord) -> WindowRecord:
    """For these messages, of which those that have a number are in the archive."""
    known, earlier = record.get("seqs", {}), record.get("checksums", {})
    stored = [message for message in held if message.id in known or message.id in earlier]
    return record | {
        "checksums": {str(message.id): checksum(message) for message in stored},
        "seqs": {str(message.id): known[str(message.id)] for message in stored if message.id in known},
        "first": next((message.id for message in stored if message.type != "system"), None),
    }


def trimmed(held: Sequence[AnyMessage], size: int) -> list[AnyMessage]:
    """Whole turns only, so no reply loses its question and no result its call. The last turn always stays."""
    said = [message for message in held if message.type != "system"]
    turns = [at for at, message in enumerate(said) if message.type == "human"]
    start = next((at for at in turns if at >= len(said) - size), turns[-1] if turns else max(0, len(said) - size))
    return systems_first([*(message for message in held if message.type == "system"), *said[start:]])


def systems_first(held: Sequence[AnyMessage]) -> list[AnyMessage]:
    """Of the system messages, those that hold."""
    return [*holding([m for m in held if m.type == "system"]), *(m for m in held if m.type != "system")]


def restored(records: Iterable[Message], held: Iterable[AnyMessage] = ()) -> list[AnyMessage]:
    """A message that is held already stays as it is, with its pictures and metadata."""
    same = {message.id: message for message in held}
    found = (same[r.id] if r.id in same and text_of(same[r.id]) == r.text else as_message(r) for r in records)
    return [message for message in found if message is not None]


def paired(held: Sequence[AnyMessage], close_last: bool = True) -> list[AnyMessage]:
    """Servers refuse a call without its result, and a result without its call. Forgetting can take either."""
    kept: list[AnyMessage] = []
    waiting: dict[str, str] = {}
    for message in held:
        if isinstance(message, ToolMessage):
            if waiting.pop(message.tool_call_id, None) is not None:
                kept.append(message)
            continue
        kept += [*_stand_ins(waiting, kept), message]
        waiting = {call["id"]: call["name"] for call in calls_in(message)}
    return [*kept, *_stand_ins(waiting, kept)] if close_last else kept


def _stand_ins(waiting: dict[str, str], before: Sequence[AnyMessage]) -> Iterator[ToolMessage]:
    for call_id, name in waiting.items():
        yield ToolMessage(
            _NO_RESULT, id=f"{before[-1].id}:{call_id}", tool_call_id=call_id, name=name, additional_kwargs=SYNTHETIC
        )


def open_calls(held: Sequence[AnyMessage]) -> list[ToolCall]:
    """The calls at the end that have no result yet."""
    done = set()
    for message in reversed(held):
        if not isinstance(message, ToolMessage):
            return [call for call in calls_in(message) if call["id"] not in done]
        done.add(message.tool_call_id)
    return []


def checksum(message: BaseMessage) -> int:
    return crc32(text_of(message).encode())
