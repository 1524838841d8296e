"""Recognises a history that a client sends again without our IDs.

It goes by the user's turns, since clients strip a reply's Markdown, shorten it, or leave its calls to tools out.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from itertools import takewhile

from threadkeep.language.words import fold
from threadkeep.records import Message

MOST_COMPARED = 400  # messages; all before the last match are taken as known
_SURE_RUN = 8  # turns
_ALIKE = 0.8


@dataclass
class Exchange:
    question: Message
    answers: list[Message] = field(default_factory=list)

    @property
    def reply(self) -> str:
        """Without what a client may have changed in it."""
        return "".join(_bare(message) for message in self.answers if message.role == "assistant")


@dataclass(frozen=True)
class Match:
    sent: Exchange  # the last that is stored already
    stored: Exchange
    changed: list[tuple[Message, Message]]  # stored questions, each with the text that now stands before its reply


def exchanges(messages: Sequence[Message]) -> list[Exchange]:
    listed: list[Exchange] = []
    for message in messages:
        if message.role == "user":
            listed.append(Exchange(message))
        elif listed and message.role != "system":
            listed[-1].answers.append(message)
    return listed


def match(history: Sequence[Message], path: Sequence[Message]) -> Match | None:
    sent, stored = exchanges(history[-MOST_COMPARED:]), exchanges(path)
    theirs, ours = ([each.question.text.strip() for each in side] for side in (sent, stored))

    def same_reply(there: int, here: int) -> bool:
        return sent[there].reply == stored[here].reply != ""

    def evidence(there: int, here: int) -> tuple[int, bool, bool, int]:
        back = range(min(there, here, _SURE_RUN) + 1)
        run = next((step for step in back if theirs[there - step] != ours[here - step]), len(back))
        return run, same_reply(there, here), there == here, here

    for there in reversed(range(len(sent))):
        candidates = [evidence(there, here) for here, text in enumerate(ours) if text == theirs[there]]
        run, has_reply, is_in_place, here = max(candidates, default=(0, False, False, -1))
        if run > 1 or has_reply or is_in_place or (run and here == len(stored) - 1):  # one "ok" is like any other
            break
    else:
        return None
    while there + 1 < len(sent) and here + 1 < len(stored) and same_reply(there + 1, here + 1):
        there, here = there + 1, here + 1
    changed = []
    for step in range(min(there, here) + 1):
        if theirs[there - step] != ours[here - step]:
            if not same_reply(there - step, here - step):
                break
            changed.append((stored[here - step].question, sent[there - step].question))
    return Match(sent[there], stored[here], changed)


def steps_in_common(sent: Sequence[Message], stored: Sequence[Message]) -> int:
    """How many calls and results both begin with. A client may give a call another ID."""
    pairs = takewhile(lambda pair: pair[0].role == "tool" == pair[1].role, zip(sent, stored, strict=False))
    return sum(1 for _ in takewhile(lambda pair: _step(pair[0]) == _step(pair[1]), pairs))


def _step(message: Message) -> object:
    """A client may drop the words that came with a call."""
    return [(call["name"], call["args"]) for call in message.details.get("calls", ())] or message.text


def among(sent: Sequence[Message], stored: Sequence[Message]) -> list[Message]:
    """Those of the stored messages that were sent."""
    texts = {message.text for message in sent}
    bare = {_bare(message) for message in sent} if any(m.text not in texts for m in stored) else set()
    return [message for message in stored if message.text in texts or _bare(message) in bare]


def follow_aside(
    children: Mapping[int, list[Message]], start: int, sent: Sequence[Message]
) -> tuple[Message, Message] | None:
    """A client may go back to a version that is aside. Returns the last of `sent` that is there, and that message."""
    reached = None
    for message in (message for message in sent if message.role in ("user", "assistant")):
        nodes, seen = list(children.get(start, ())), set[int]()
        while steps := [node for node in nodes if node.role == "tool" and node.seq not in seen]:
            seen.update(step.seq for step in steps)
            nodes += [child for step in steps for child in children.get(step.seq, ())]
        if not (same := [node for node in nodes if node.role == message.role and _bare(node) == _bare(message)]):
            break
        reached, start = (message, same[-1]), same[-1].seq
    return reached


def _bare(message: Message) -> str:
    return fold(message.text).replace(" ", "") or message.text


def continued(history: Sequence[Message], question: Message, paths: Mapping[str, Sequence[Message]]) -> str | None:
    """Which of these threads the history is of. Many begin with "Hi", so the replies count too."""
    sent = exchanges(history)
    if not sent:  # a first question is another conversation, unless its first try failed
        texts = [message.text for message in (*history, question)]
        return next((name for name, path in paths.items() if [m.text for m in path] == texts), None)
    ranked: list[tuple[int, float, bool, bool, int, str]] = []
    for name, path in paths.items():
        if matched := match(history, path):
            stored = exchanges(path)
            shared = {each.question.text.strip() for each in stored} & {each.question.text.strip() for each in sent}
            is_alike = SequenceMatcher(None, matched.sent.reply[:500], matched.stored.reply[:500]).ratio()
            following = [each.question.text for each in stored[stored.index(matched.stored) + 1 :]]
            has_no_reply = all(m.details.get("stock") for m in matched.stored.answers if m.role == "assistant")
            if len(shared) > 1 or is_alike >= _ALIKE or has_no_reply:
                ranked.append(
                    (len(shared), is_alike, not following, following[:1] == [question.text], -len(ranked), name)
                )
    return max(ranked)[-1] if ranked else None
