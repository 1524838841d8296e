"""Recognises a history that a client sends again without its IDs."""

from collections.abc import Sequence
from difflib import SequenceMatcher

from langchain_core.messages import AnyMessage

from threadkeep.memory.turn.converting import role_of, text_of
from threadkeep.records import Message

MOST_COMPARED = 200  # messages; all before the last match are taken as known
_SAID = "user", "assistant"  # such clients seldom keep the calls to tools


def matches(sent: Sequence[AnyMessage], stored: Sequence[Message]) -> dict[str, Message]:
    """The stored message that each sent one repeats, by the sent one's ID."""
    # From the end, so that of two equal stretches the later is taken.
    ours = [record for record in reversed(stored) if record.role in _SAID]
    theirs = [message for message in reversed(sent) if role_of(message) in _SAID][:MOST_COMPARED]
    compared = SequenceMatcher(
        None,
        [(role_of(message), text_of(message).strip()) for message in theirs],
        [(record.role, record.text.strip()) for record in ours],
        autojunk=False,
    )
    return {
        str(theirs[there + step].id): ours[here + step]
        for there, here, size in compared.get_matching_blocks()
        if size > 1 or (size and here == 0 and ours[0].role == "user")  # one "ok" alone is like any other
        for step in range(size)
    }
