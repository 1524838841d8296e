"""Recognises a history that a client sends again without its IDs."""

from collections.abc import Sequence
from difflib import SequenceMatcher

from langchain_core.messages import AnyMessage

from threadkeep.memory.turn.converting import role_of, text_of
from threadkeep.records import Message

MOST_COMPARED = 200  # messages; all before the last match are taken as known
_SAID = "user", "assistant"  # such clients seldom keep the calls to tools


def matches(sent: Sequence[AnyMessage], stored: Sequence[Message]) -> dict[str, Message]:
    """The stored message that each sent one repeats or changes, by the sent one's ID."""
    # From the end, so that of two equal stretches the later is taken.
    ours = [record for record in reversed(stored) if record.role in _SAID]
    theirs = [message for message in reversed(sent) if role_of(message) in _SAID][:MOST_COMPARED]
    compared = SequenceMatcher(
        None,
        [(role_of(message), text_of(message).strip()) for message in theirs],
        [(record.role, record.text.strip()) for record in ours],
        autojunk=False,
    )
    steps = compared.get_opcodes()
    # One "ok" alone is like any other.
    sure = [(there, here, end - there) for kind, there, end, here, _ in steps if kind == "equal"]
    sure = [(there, here, size) for there, here, size in sure if size > 1 or (here == 0 and ours[0].role == "user")]
    if sure:  # then a question that differs, in its place before the same reply, has been changed
        for kind, there, end, here, our_end in steps[1:]:
            is_one_for_one = kind == "replace" and end - there == our_end - here == 1
            if is_one_for_one and role_of(theirs[there]) == ours[here].role == "user":
                sure.append((there - 1, here - 1, 2))
    return {str(theirs[there + step].id): ours[here + step] for there, here, size in sure for step in range(size)}
