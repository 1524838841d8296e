"""What a model's `recall` and `remember` tools do."""

from dataclasses import replace
from typing import Any

from threadkeep import limits
from threadkeep.memory.api import Memory
from threadkeep.memory.context.gathering import quote
from threadkeep.memory.context.thread_parts import with_results
from threadkeep.memory.given_messages import checked_messages
from threadkeep.memory.inputs import checked_text
from threadkeep.records import Context, Message

PURPOSE = (
    "Search your memory of this user's earlier conversations and documents, "
    "when they refer to something that your prompt does not hold."
)
QUERY = "What to look for, in the words that would have been used. Empty, with dates, lists what was said then."
DATES = {"since": "The first day to search, as YYYY-MM-DD.", "until": "The last day to search, as YYYY-MM-DD."}

_HITS = 15
_NOBODY = "threadkeep:nobody"
_NOTHING = "Nothing was found. Try other words, or other dates."


def search(
    memory: Memory,
    user: str,
    thread: str,
    query: Any,
    since: Any,
    until: Any,
    prompt_tokens: int,
    shared: tuple[str, ...] = (),
) -> Context:
    """The arguments come from a model, so a bad one is an InputError to pass back to it."""
    query, since, until = query or "", since or None, until or None
    hits: list[Message] = []
    if (owner := memory._archive.user(user)) is None:  # `Memory` would fall back on a thread of that name
        user = _NOBODY
    if isinstance(query, str) and not query.strip():
        hits += memory.history(user, since=since, until=until, last=2 * _HITS) if since or until else []
    else:
        hits += memory.search(user, query, _HITS, since=since, until=until, shared=shared)
    hits = [hit for hit in hits if not (hit.thread == thread and hit.details.get("unanswered"))]  # the question
    hits = with_results(memory._archive, owner, hits) if owner else hits
    found = quote(hits, query, prompt_tokens // 2, memory._archive.knowledge(owner) if owner else None)
    return found if found.sources else replace(found, text=_NOTHING)


def keep_note(memory: Memory, user: str, text: str) -> None:
    [note] = checked_messages([{"text": checked_text(text, "The text", limits.MESSAGE_CHARS)}])
    memory._archive.add(user, [replace(note, details={"by_model": True})])
    memory._recaller.embed_later(user)
