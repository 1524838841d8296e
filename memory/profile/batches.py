"""Which messages and entries the model gets in its next call."""

import re
from collections.abc import Sequence

from threadkeep.language.requests.scope import is_small_talk
from threadkeep.language.words import content_words
from threadkeep.memory.facts.archive import Archive
from threadkeep.memory.profile import entries
from threadkeep.memory.profile.reading import Batch
from threadkeep.models.tokens import clip_to_tokens, estimate_tokens
from threadkeep.records import Message
from threadkeep.storage import messages
from threadkeep.storage.jobs import Priority
from threadkeep.storage.users import User

_MOST_MESSAGES = 40
_MESSAGE_TOKENS = 450  # of a longer one, mostly pasted text, the beginning and the end
_PROMPT_CHARS = 200
_SHORT_ANSWER = 300  # characters; a longer message is clear without the question before it
_TOKENS_A_LINE = 14
_STEM = 5  # letters
_CODE = re.compile(r"```.*?```", re.DOTALL)


def next_batch(archive: Archive, user: User, tokens: int, failures: int) -> tuple[Batch, list[Message]]:
    """Also returns all the messages that it settles, with those that are not worth reading.

    It is halved after each failure but the first, since one message may be what the model chokes on.
    """
    most = max(1, _MOST_MESSAGES >> 3 * max(0, failures - 1))
    with archive.database.read() as session:
        waiting = messages.unread(session, user.id, Priority.LIVE, most)
        waiting = waiting or messages.unread(session, user.id, Priority.BACKLOG, most)
        parents = messages.by_seq(session, user.id, (m.parent_seq for m in waiting if len(m.text) < _SHORT_ANSWER))
        current = entries.stored(session, user)
    settled, shown, prompts, left = list[Message](), dict[int, str](), dict[int, str](), tokens
    for message in waiting:
        before = parents.get(message.parent_seq)
        prompt = before.text[-_PROMPT_CHARS:] if before and before.role == "assistant" else ""
        prompt = prompt if any(mark in prompt for mark in "?？") else ""
        if prompt or not is_small_talk(message.text):
            text = _shortened(message.text)
            if (left := left - estimate_tokens(text + prompt) - _TOKENS_A_LINE) < 0 and shown:
                break
            shown[message.seq] = text
            prompts |= {message.seq: prompt} if prompt else {}
        settled.append(message)
    read, known = [message for message in settled if message.seq in shown], archive.knowledge(user)
    by_rule = [(message, statement) for message in read for statement in known.statements_of(message.id)]
    return Batch(_bearing_on(current, " ".join(shown.values()), tokens // 2), read, by_rule, shown, prompts), settled


def _shortened(text: str) -> str:
    text = _CODE.sub("[code]", text)
    fits = len(clip_to_tokens(text, _MESSAGE_TOKENS))
    return text if fits == len(text) else f"{text[: fits * 2 // 3]} … {text[-fits // 3 :]}"


def _bearing_on(current: Sequence[Message], text: str, tokens: int) -> list[Message]:
    """All that fit: first those that share most of their words with the messages, then tasks and the newest."""
    stems = _stems(text)

    def bearing(entry: Message) -> tuple[float, bool, int]:
        own = _stems(entry.text)
        return round(len(own & stems) / (len(own) or 1), 1), entry.details.get("kind") != "about", entry.seq

    chosen = set()
    for entry in sorted(current, key=bearing, reverse=True):
        if (tokens := tokens - estimate_tokens(entry.text) - _TOKENS_A_LINE) < 0:
            break
        chosen.add(entry.seq)
    return [entry for entry in current if entry.seq in chosen]


def _stems(text: str) -> set[str]:
    return {word[:_STEM] for word in content_words(text, None)}
