"""The earlier messages of a thread that a model gets.

Servers cache a prompt by its beginning. So the conversation grows unchanged from turn to turn, and is cut to half
when it no longer fits.
"""

from collections.abc import Sequence
from itertools import pairwise, takewhile

from threadkeep.models.tokens import clip_to_tokens, estimate_tokens
from threadkeep.records import Excerpt, Link, Message
from threadkeep.storage import messages, sources
from threadkeep.storage.database import Session
from threadkeep.storage.users import User

_TOKENS_A_MESSAGE, _TOKENS_A_PICTURE = 4, 300
_LEAST_TOKENS = 60  # a message cut shorter says nothing
_MOST_CHARS_A_TOKEN = 12
_LEAST_MESSAGES, _TOKENS_FOR_ONE_MORE = 48, 100  # how many messages a budget may hold
_ATTACHED_PASSAGES = 4  # recall finds the others
_LAST_TURN_SHARE = 1.35  # of the conversation's tokens, for a last turn with long results


def conversation_before(
    session: Session,
    user: User,
    thread_id: int,
    question: Message | None,
    unstored: Sequence[Message],
    tokens: int,
    last_whole: bool,
) -> tuple[list[Excerpt], int]:
    """With its tokens. With `last_whole`, the last question and reply are whole, whatever they take."""
    if not tokens:
        return [], 0
    most = max(_LEAST_MESSAGES, tokens // _TOKENS_FOR_ONE_MORE)
    path = [m for m in messages.dialogue(session, thread_id, most + 1, question) if m != question] if thread_id else []
    stored = {message.id for message in path}
    missing = [message for message in unstored if message.id not in stored and message.role != "system"]
    copied = [message for message in missing if message.seq and len(path) < most]  # a copied thread's window
    attached = _with_attachments(session, thread_id, [*path, *filter(None, [question])])
    dialogue = [*copied, *(m for m in attached if m != question), *(m for m in missing if not m.seq)]
    shown, was_shown = _as_last_time(session, user, dialogue, most)
    if len(shown) <= most and (size := _size(shown, tokens)) <= tokens and (was_shown or len(path) <= most):
        return shown, size
    shown = _fitted(dialogue, tokens, most, 2 if was_shown else 1, last_whole)
    return shown, _size(shown, None)


def cut(message: Message, tokens: int) -> Excerpt:
    """Its beginning and its end."""
    text = message.text
    if len(text) * 3 <= tokens or len(fits := clip_to_tokens(text, tokens)) == len(text):
        return Excerpt.of(message)
    return Excerpt.of(message, [(0, len(fits) * 2 // 3), (len(text) - len(fits) // 4, len(text))])


def _with_attachments(session: Session, thread_id: int, path: list[Message]) -> list[Message]:
    listed = []
    for message, after in pairwise([*path, None]):
        assert message is not None
        listed.append(message)
        if message.role == "user" and (after is None or after.parent_seq != message.seq):
            following = messages.following(session, thread_id, message, _ATTACHED_PASSAGES)
            listed += takewhile(lambda each: each.role == "document", following)
    return listed


def _as_last_time(session: Session, user: User, dialogue: list[Message], most: int) -> tuple[list[Excerpt], bool]:
    """What the last reply's writer saw, cut as it was, and all since. With no such record, the whole dialogue."""
    replies = [
        message.seq for message in dialogue[-most:] if "usage" in message.details and not message.details.get("stock")
    ]
    last = sources.latest(session, user.id, replies, Link.CONVERSATION)
    cuts = {source.seq: source.note for source in last[1]} if last else {}
    start = next((at for at, message in enumerate(dialogue) if message.seq in cuts), 0)
    while start and dialogue[start].role != "user":  # the question has been edited since
        start -= 1
    return [Excerpt.of(m, map(tuple, cuts[m.seq]) if cuts.get(m.seq) else None) for m in dialogue[start:]], bool(cuts)


def _fitted(dialogue: list[Message], tokens: int, most: int, divisor: int, last_whole: bool) -> list[Excerpt]:
    """The latest turns that fit into a part of the tokens and of `most` messages, with long messages cut."""
    starts = [at for at, message in enumerate(dialogue) if message.role == "user" or at == 0]
    turns = [dialogue[start:end] for start, end in pairwise([*starts, len(dialogue)])]
    whole = [m for m in turns[-1] if last_whole and m.role in ("user", "assistant")]
    room = int(tokens * _LAST_TURN_SHARE) if last_whole else tokens
    share = _share([m for m in turns[-1] if m not in whole], room - _size(list(map(Excerpt.of, whole)), tokens))
    shown = [Excerpt.of(message) if message in whole else cut(message, share) for message in turns[-1]]
    left = tokens // divisor - _size(shown, None)
    for turn in reversed(turns[:-1]):
        parts = [cut(message, min(_share(turn, left), max(_LEAST_TOKENS, tokens // 4))) for message in turn]
        if (left := left - _size(parts, None)) < 0 or len(parts) + len(shown) > most // divisor:
            break
        shown[:0] = parts
    return shown


def _share(turn: Sequence[Message], tokens: int) -> int:
    """The most that each message may take. What the short ones leave goes to the long ones."""
    sizes = sorted(_tokens_in(message.text, tokens) for message in turn)
    tokens -= _TOKENS_A_MESSAGE * len(turn)
    for left, size in zip(range(len(sizes), 0, -1), sizes, strict=True):
        if size * left > tokens:
            return max(_LEAST_TOKENS, tokens // left)
        tokens -= size
    return max([_LEAST_TOKENS, *sizes])


def _size(shown: Sequence[Excerpt], most: int | None) -> int:
    """Anything above `most` is only known to be so."""
    texts = (_tokens_in(excerpt.shown, most) + _TOKENS_A_MESSAGE for excerpt in shown)
    return sum(texts) + _TOKENS_A_PICTURE * sum(excerpt.details.get("pictures", 0) for excerpt in shown)


def _tokens_in(text: str, most: int | None) -> int:
    return estimate_tokens(text if most is None else text[: max(most, _LEAST_TOKENS) * _MOST_CHARS_A_TOKEN])
