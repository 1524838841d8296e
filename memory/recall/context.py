"""What a model is told of a user's memory, inside a budget that does not grow with the history."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from threadkeep.language.requests.questions import is_follow_up
from threadkeep.language.summaries import best_excerpt
from threadkeep.memory.archive import Archive
from threadkeep.memory.facts.listing import list_facts
from threadkeep.memory.prompt_text import quoted, section, source_of
from threadkeep.memory.recall.recaller import Recaller
from threadkeep.models.tokens import clip_to_tokens, estimate_tokens
from threadkeep.records import Context, Excerpt, Message
from threadkeep.storage.users import User

_RECALLED = 8
_EXCERPT_TOKENS = 200
_LEAST_EXCERPT_TOKENS = 40


@dataclass(frozen=True)
class Need:
    """What a context is for."""

    text: str  # the user's message, or a search of the model's
    tokens: int
    thread: str | None = None
    in_view: Collection[str] = ()  # the IDs of the messages that the model has whole already
    earlier: Sequence[str] = ()  # the user's last messages in this thread, oldest first


def gather(archive: Archive, recaller: Recaller, user: User, need: Need) -> Context:
    listed, facts = list_facts(archive.knowledge(user), need.text, need.tokens // 4)
    count = _RECALLED + len(need.in_view)
    recalled = recaller.find(user, need.text, count, None, followed(need.text, need.earlier), need.in_view)
    hits = [hit for hit, _ in recalled.hits if hit.id not in need.in_view and hit.text != need.text][:_RECALLED]
    found = quote(hits, need.text, need.tokens - estimate_tokens(listed))
    return Context(f"{listed}\n\n{found.text}".strip(), found.sources, tuple(facts))


def followed(text: str, earlier: Sequence[str]) -> str:
    """What a follow-up follows: the user's last message that stands by itself."""
    found = ""
    for said in reversed(earlier):
        if not is_follow_up(found or text):
            break
        found = said
    return found


def quote(hits: Sequence[Message], question: str, tokens: int) -> Context:
    """As many of the hits as fit, dated and cut to the parts that bear on the question."""
    lines, sources, left = [], [], tokens - 10
    for hit in hits:
        label = f"{hit.at:%Y-%m-%d}, {source_of(hit)}: "
        room = min(_EXCERPT_TOKENS, left - estimate_tokens(label) - 4)
        if room < min(_LEAST_EXCERPT_TOKENS, estimate_tokens(hit.text)):
            break
        chars = len(hit.text) * room // max(1, estimate_tokens(hit.text))
        part = clip_to_tokens(best_excerpt(hit.text, question[:2_000], chars), room).strip("…")
        sources.append(Excerpt.of(hit, [(start := hit.text.find(part), start + len(part))]))
        lines.append(label + quoted(sources[-1].shown))
        left -= estimate_tokens(lines[-1]) + 1
    return Context(section("Recalled:", lines), tuple(sources))
