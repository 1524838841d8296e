"""The window: a thread's last messages, as LangChain has them, kept in step with the archive."""

import json
from collections.abc import Sequence
from itertools import pairwise
from zlib import crc32

from langchain_core.messages import AIMessage, AnyMessage, BaseMessage, HumanMessage

from threadkeep.memory.turn import turns
from threadkeep.models.tokens import clip_to_tokens, estimate_tokens
from threadkeep.nodes.run import Run
from threadkeep.nodes.state import Archived, MemoryState
from threadkeep.records import Message
from threadkeep.storage.users import User

ROLES = {"human": "user", "ai": "assistant", "system": "system"}
UNSCRUBBED = -1  # in place of a revision, while earlier checkpoints may hold forgotten text
_TOKENS_A_MESSAGE = 4
_LEAST_TOKENS = 40


def text_of(message: BaseMessage) -> str:
    if isinstance(message.content, str) and message.content:
        return message.content
    calls = (f"{call['name']}({json.dumps(call['args'], default=str)})" for call in getattr(message, "tool_calls", ()))
    return str(message.text) or " ".join(calls)


def question_at(messages: Sequence[BaseMessage]) -> int:
    """Where the current turn begins."""
    return next((at for at in reversed(range(len(messages))) if messages[at].type == "human"), len(messages))


def trimmed(messages: Sequence[AnyMessage], size: int) -> list[AnyMessage]:
    """Whole turns only, so no reply loses its question and no tool result its call. The last turn always stays."""
    earliest = min(max(0, len(messages) - size), question_at(messages))
    start = next((at for at in range(earliest, len(messages)) if messages[at].type == "human"), len(messages))
    return list(messages[start:])


def fitted(messages: Sequence[AnyMessage], budget: int) -> list[AnyMessage]:
    """The latest turns that fit into `budget` tokens, with the longest messages cut short."""
    if tokens_in(messages) <= budget:
        return list(messages)
    kept = trimmed(messages, budget // (_LEAST_TOKENS + _TOKENS_A_MESSAGE))
    left, cut = budget, {}
    for count, message in enumerate(sorted(kept, key=lambda message: estimate_tokens(text_of(message)))):
        text = clip_to_tokens(text_of(message), max(1, left // (len(kept) - count) - _TOKENS_A_MESSAGE))
        left -= estimate_tokens(text) + _TOKENS_A_MESSAGE
        cut[id(message)] = message if text == text_of(message) else message.model_copy(update={"content": text})
    return [cut[id(message)] for message in kept]


def tokens_in(messages: Sequence[BaseMessage]) -> int:
    return sum(estimate_tokens(text_of(message)) + _TOKENS_A_MESSAGE for message in messages)


def from_archive(stored: Sequence[Message], held: Sequence[AnyMessage]) -> list[AnyMessage]:
    """A message that the state holds already is kept as it is, with its metadata."""
    same = {message.id: message for message in held if not getattr(message, "tool_calls", None)}
    return [
        same[m.id]
        if m.id in same and text_of(same[m.id]) == m.text
        else (HumanMessage if m.role == "user" else AIMessage)(m.text, id=m.id)
        for m in stored
    ]


def noted(revision: int | None, messages: Sequence[BaseMessage]) -> Archived:
    return {"revision": revision, "checksums": {str(message.id): _checksum(message) for message in messages}}


def unarchived(state: MemoryState) -> list[AnyMessage]:
    checksums = state.get("archived_window", {}).get("checksums", {})
    return [message for message in state.get("messages", ()) if checksums.get(str(message.id)) != _checksum(message)]


def _checksum(message: BaseMessage) -> int:
    return crc32(text_of(message).encode(errors="replace"))


def caught_up(
    state: MemoryState, run: Run, user: User, answering: bool = True
) -> tuple[list[AnyMessage], Archived] | None:
    """The window anew, if its thread has changed behind it: by another writer, an import, a crash or forgetting."""
    revision, seen = turns.revision(run.archive, user, run.thread), state.get("archived_window", {}).get("revision")
    left = _left_behind(state) if run.in_our_graph else set()
    # Forgetting cannot reach into a user's saver, nor tell which of its checkpoints hold what it erased.
    out_of_reach = run.in_our_graph and not run.in_our_checkpointer
    if out_of_reach and state.get("this_turn", {}).get("rewrites", user.rewrites) != user.rewrites:
        seen = UNSCRUBBED
    if revision == seen and not left:
        return None
    held, new = state.get("messages", []), [message for message in unarchived(state) if message.id not in left]
    old = [message for message in held if all(message is not other for other in new)]
    still_there = run.archive.by_id(user, (str(message.id) for message in old))
    gone = {message.id for message in old} - still_there.keys()
    run.held_forgotten_text |= seen == UNSCRUBBED or bool(gone if out_of_reach else gone - left)
    if run.forked or revision is None:  # a fork, or a copy of a thread, has a past of its own
        window = [message for message in old if message.id in still_there]
    else:
        end = turns.end_of(run.archive, user, run.thread, max(run.window, 2))
        current = {message.id for message in new[-1:]} if run.in_our_graph and answering else set()
        # The question to answer comes last, even if an earlier try has stored it, and perhaps a reply.
        before = [message for message in end if current.isdisjoint((message.id, message.details.get("answers")))]
        window = trimmed(from_archive(before, held), run.window)
    present = {message.id for message in window}
    archived = noted(UNSCRUBBED if out_of_reach and run.held_forgotten_text else revision, window)
    return [*window, *(message for message in new if message.id not in present)], archived


def _left_behind(state: MemoryState) -> set[str | None]:
    """The IDs of an earlier turn that the checkpoint caught halfway. Storing it is up to its own run."""
    turn, messages = state.get("this_turn", {}), state.get("messages", [])
    if "question" not in turn:
        return set()
    for message, following in pairwise(messages[: question_at(messages) + 1]):
        if message.id == turn["question"]:
            replied = following.type == "ai" and ("tool" in turn or "answer" in turn)
            return {message.id, following.id} if replied else {message.id}
    return set()
