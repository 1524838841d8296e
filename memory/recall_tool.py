"""What a model's `recall` and `remember` tools do."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

from threadkeep import limits
from threadkeep.errors import InputError
from threadkeep.memory.api import Memory
from threadkeep.memory.archive.inputs import checked_name, checked_text
from threadkeep.memory.archive.quoting import day_of, quoted, source_of
from threadkeep.memory.context.fitting import quote
from threadkeep.memory.context.gathering import links_to
from threadkeep.memory.context.sections import Section
from threadkeep.memory.context.thread_parts import with_results
from threadkeep.memory.given_messages import checked_messages
from threadkeep.records import Context, Link, Message, Source
from threadkeep.settings import whole_number
from threadkeep.storage.users import User

PURPOSE = (
    "Search your memory of this user's conversations and documents for what your prompt lacks. "
    "It also opens a shortened message whole, and lists a subject in order of time, for a summary or a sequence."
)
ARGUMENTS = {
    "query": "What to look for, in the words that would have been used. Empty, with dates, lists what was said then.",
    "since": "The first day to search, as YYYY-MM-DD.",
    "until": "The last day to search, as YYYY-MM-DD.",
    "page": "1 lists the subject from its beginning, in order of time; 2 goes on.",
    "id": "Opens the message or result with this id whole.",
}

_HITS, _LISTED_HITS, _HITS_A_PAGE = 15, 100, 25
_CHARS_A_TOKEN = 6  # of a page of an opened message, which may so take more than the prompt's tokens
_EXCERPT_TOKENS = 200
_NOBODY = "threadkeep:nobody"
_NOTHING = "Nothing was found beyond what your prompt holds. Try other words, or other dates."


def recall(
    memory: Memory,
    name: str,
    thread: str,
    arguments: Mapping[str, Any],
    prompt_tokens: int,
    shared: Sequence[str] = (),
    in_prompt: Collection[str] = (),
) -> tuple[str, list[Source]]:
    """The result and its sources. The arguments come from a model, so a bad one is an InputError to pass back."""
    query, since, until, page, message_id = (arguments.get(key) or None for key in ARGUMENTS)
    page, user = page and whole_number(page, "page", least=1), memory._archive.user(name)
    if message_id:
        return _opened(memory, user, checked_name(message_id, "id"), page or 1, prompt_tokens * _CHARS_A_TOKEN)
    name, query = name if user else _NOBODY, query or ""  # `Memory` would fall back on a thread of that name
    hits: list[Message] = []
    if isinstance(query, str) and not query.strip():
        hits += memory.history(name, since=since, until=until) if since or until else []
        page = page or 1
    else:
        count = _LISTED_HITS if page else _HITS + len(in_prompt)
        hits += memory.search(name, query, count, since=since, until=until, shared=shared)
    hits = [hit for hit in hits if _is_worth_listing(hit, thread) and (page or hit.owner or hit.id not in in_prompt)]
    known = memory._archive.knowledge(user)
    if page:
        context = _page(sorted(hits, key=lambda hit: (hit.position, hit.seq)), query, page, prompt_tokens)
    else:
        hits = with_results(memory._archive, user, hits[:_HITS]) if user else hits[:_HITS]
        context = quote(hits, query, prompt_tokens * 3 // 4, known, with_ids=True)
    sources = [replace(link, link=Link.QUOTE, note=None) for link in links_to(known, context) if link.seq]
    return context.text if context.sources else _NOTHING, sources


def keep_note(memory: Memory, user: str, text: str) -> None:
    [note] = checked_messages([{"text": checked_text(text, "The text", limits.MESSAGE_CHARS)}])
    memory._archive.add(user, [replace(note, details={"by_model": True})])
    memory._recaller.embed_later(user)


def _is_worth_listing(hit: Message, thread: str) -> bool:
    """Not the question that is being answered, nor our own phrases and the calls to this tool."""
    is_the_question = hit.thread == thread and hit.details.get("unanswered")
    calls_recall = any(call["name"] == "recall" for call in hit.details.get("calls", ()))
    return not (is_the_question or calls_recall or hit.details.get("stock") or hit.role == "system")


def _page(hits: Sequence[Message], query: str, page: int, tokens: int) -> Context:
    listed, pages = hits[(page - 1) * _HITS_A_PAGE :][:_HITS_A_PAGE], -(-len(hits) // _HITS_A_PAGE)
    part = Section(f"In order of time, page {page} of {pages}:", tokens, with_ids=True)
    for left, hit in zip(range(len(listed), 0, -1), listed, strict=True):
        part.add_part(hit, query, min(_EXCERPT_TOKENS, part.left // left * 2 // 3))
    return Context(part.text, tuple(part.sources))


def _opened(memory: Memory, user: User | None, message_id: str, page: int, chars: int) -> tuple[str, list[Source]]:
    message = memory._archive.by_id(user, [message_id]).get(message_id) if user else None
    if message is None or message.aside or message.role in ("system", "setting"):
        raise InputError(f"There is no message with the id {message_id!r:.60}. Search by words instead.")
    pages = -(-len(message.text) // chars) or 1
    if page > pages:
        raise InputError(f"That message has only {pages} pages.")
    heading = f"{day_of(message)}, {source_of(message)}" + (f", page {page} of {pages}" if pages > 1 else "")
    return f"{heading}: {quoted(message.text[(page - 1) * chars :][:chars])}", [
        Source(Link.QUOTE, message.id, message.seq)
    ]
