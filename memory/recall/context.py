"""What a model is told of a user's memory, inside a budget that does not grow with the history."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from threadkeep.language.requests.questions import is_follow_up
from threadkeep.language.requests.scope import Scope, scope_of
from threadkeep.memory.archive import Archive, own_names
from threadkeep.memory.facts.knowledge import Knowledge
from threadkeep.memory.facts.listing import list_facts
from threadkeep.memory.recall import changes
from threadkeep.memory.recall.choosing import worth_quoting
from threadkeep.memory.recall.recaller import Recaller
from threadkeep.memory.recall.sections import LEAST_EXCERPT_TOKENS, Section
from threadkeep.memory.recall.standing import always_applies, by_bearing, standing
from threadkeep.memory.recall.thread_parts import last_thread, outline
from threadkeep.models.tokens import estimate_tokens
from threadkeep.records import Context, Excerpt, Hit, Message
from threadkeep.storage.messages import Trait
from threadkeep.storage.users import User

_HITS, _BROAD_HITS = 36, 120
_MOST_INSTRUCTIONS = 500
# The most that each part may take of the budget. What is recalled gets all that the others leave.
_FACTS_SHARE, _INSTRUCTIONS_SHARE, _THREAD_SHARE, _LAST_THREAD_SHARE = 0.25, 0.25, 0.35, 0.7
# The tokens of an excerpt. Many short ones hold more of the answers than a few long ones.
_BEST_HITS, _BEST_TOKENS, _EXCERPT_TOKENS, _PASSAGE_TOKENS, _TASK_TOKENS = 5, 160, 85, 320, 200
_PARTIAL = "This list is partial: more entries match than fit here."
_SEARCHED = "These are the entries that a search found; one in other words may be missing."


@dataclass(frozen=True)
class Need:
    """What a context is for."""

    text: str  # the user's message, or a search of the model's
    tokens: int
    thread: str | None = None
    in_view: Collection[str] = ()  # the IDs of the messages that the model has whole already
    earlier: Sequence[str] = ()  # the user's last messages in this thread, oldest first
    shared: Sequence[str] = ()  # other users, whose messages are ranked with the user's


def gather(archive: Archive, recaller: Recaller, user: User, need: Need) -> Context:
    scope, known = scope_of(need.text), archive.knowledge(user)
    hits = [] if scope.small_talk else _recall(recaller, user, need, scope)
    listed, facts = list_facts(known, need.text, int(need.tokens * _FACTS_SHARE))
    wishes = standing(recaller.with_trait(user, Trait.INSTRUCTS, _MOST_INSTRUCTIONS), own_names(user, known))
    sections = [_instructions(wishes.in_force, hits, need, scope)]
    marks = dict.fromkeys(wishes.withdrawn, changes.WITHDRAWN)

    def left() -> int:
        return need.tokens - sum(estimate_tokens(text) + 2 for text in [listed, *(s.text for s in sections)] if text)

    def unquoted(said: Sequence[Message]) -> list[Message]:
        shown = {found.id for found in sections[0].sources if found.is_whole}
        shown |= {found.id for part in sections[1:] for found in part.sources}
        return [message for message in said if message.owner or message.id not in shown]

    if need.thread:
        said = unquoted(outline(archive, user, need.thread, need.in_view))
        tokens = min(left(), int(need.tokens * _THREAD_SHARE))
        sections.append(_thread("Earlier in this conversation:", said, need.text, tokens, marks))
    if scope.last_thread and (thread := last_thread(archive, user, need.thread)):
        said = unquoted(outline(archive, user, thread))
        sections.append(_thread("The last conversation:", said, need.text, int(left() * _LAST_THREAD_SHARE), marks))
    recalled, note = _recalled(unquoted(hits), need.text, left(), scope, known, marks)
    texts = [sections[0].text, listed, f"{recalled.text}\n{note}".strip(), *(part.text for part in sections[:0:-1])]
    sources = [found for part in [sections[0], recalled, *sections[:0:-1]] for found in part.sources]
    return Context("\n\n".join(filter(None, texts)), tuple(sources), tuple(facts))


def _recall(recaller: Recaller, user: User, need: Need, scope: Scope) -> list[Hit]:
    count = (_BROAD_HITS if scope.count or scope.overview else _HITS) + len(need.in_view)
    earlier = followed(need.text, need.earlier)
    recalled = recaller.find(user, need.text, count, None, earlier, need.in_view, need.shared)
    question = recalled.result.question
    is_personal = scope.personal or bool(question.names or question.days or question.documents)
    is_personal = (is_personal or recalled.result.strict or scope_of(earlier).personal) and not scope.last_thread
    return worth_quoting(
        [pair for pair in recalled.hits if pair[0].owner or pair[0].id not in need.in_view],
        need.text,
        scope,
        is_personal,
    )


def _instructions(in_force: Sequence[Excerpt], hits: Sequence[Hit], need: Need, scope: Scope) -> Section:
    part = Section(
        "Standing instructions (of two that conflict, the newer holds):", int(need.tokens * _INSTRUCTIONS_SHARE)
    )
    for found in by_bearing(in_force, need.text, [hit.id for hit in hits[:10]]):
        if always_applies(found.shown) or not scope.small_talk:
            part.add(found)
    return part


def _thread(heading: str, said: Sequence[Message], question: str, tokens: int, marks: Mapping[str, str]) -> Section:
    part = Section(heading, tokens)
    for rank, message in enumerate(said):
        if part.left < LEAST_EXCERPT_TOKENS // 2:
            break
        size = min(_TASK_TOKENS, tokens // 4) if rank < _BEST_HITS else _EXCERPT_TOKENS
        part.add_part(message, question, size, marks.get(message.id, ""))
    return part


def _recalled(
    hits: Sequence[Message], question: str, tokens: int, scope: Scope, known: Knowledge, marks: Mapping[str, str]
) -> tuple[Section, str]:
    """The section, and for a question that needs every instance, a note on whether it has them."""
    part = Section("Recalled:", tokens - scope.count * (estimate_tokens(_SEARCHED) + 1))
    distinct = changes.without_repeats(hits, each_day=scope.count or scope.overview)
    marks = {**changes.marks(distinct, known), **marks}
    ample = tokens // (len(distinct) or 1) - LEAST_EXCERPT_TOKENS  # a few hits share the whole budget
    for rank, hit in enumerate(distinct):
        size = _BEST_TOKENS if rank < _BEST_HITS and not scope.overview else _EXCERPT_TOKENS
        if hit.document or (scope.reply and hit.role == "assistant" and rank < _BEST_HITS):
            size = _PASSAGE_TOKENS if rank < 2 * _BEST_HITS else _BEST_TOKENS
        if not part.add_part(
            hit, question, max(size, min(ample, 2 * _PASSAGE_TOKENS)), "" if hit.owner else marks.get(hit.id, "")
        ):
            break
    is_cut = len(part.sources) < len(distinct) or len(hits) >= _BROAD_HITS
    return part, (_PARTIAL if is_cut else _SEARCHED) if scope.count and part.sources else ""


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
    said = [hit for hit in hits if hit.role != "system"]
    part, note = _recalled(said, question, tokens, scope_of(question), Knowledge(), {})
    return Context(f"{part.text}\n{note}".strip(), tuple(part.sources))
