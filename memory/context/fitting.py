"""How the chosen messages become sections, and how much room each gets."""

from collections.abc import Mapping, Sequence

from threadkeep.language.requests.scope import Scope, scope_of
from threadkeep.memory.context import changes, later
from threadkeep.memory.context.fact_lines import list_facts
from threadkeep.memory.context.sections import LEAST_EXCERPT_TOKENS, Section
from threadkeep.memory.facts.knowledge import Knowledge
from threadkeep.models.tokens import estimate_tokens
from threadkeep.records import Context, Hit, Message

BROAD_HITS = 120  # for a count, an order or a summary
FACTS_SHARE = 0.25  # of the budget, at most
_WORKED_ON_HITS, _LONG_TEXT = 2, 400  # the best so many, of so many characters
# The tokens of an excerpt. Many short ones hold more of the answers than a few long ones.
BEST_HITS, _BEST_TOKENS, EXCERPT_TOKENS, _PASSAGE_TOKENS, _TASK_TOKENS = 5, 160, 72, 320, 200
_PARTIAL = "This list is partial: more entries match than fit here."
_SEARCHED = "These are the entries that a search found; one in other words may be missing."


def worked_on_section(hits: Sequence[Hit], question: str, thread: str, tokens: int, known: Knowledge) -> Section:
    """A long text of this thread that the message is about, such as pasted code. An excerpt would be of little use."""
    part = Section("From this conversation, at length:", tokens)
    own = (hit for hit in hits[:_WORKED_ON_HITS] if hit.thread == thread and not hit.owner)
    for hit in [hit for hit in own if len(hit.text) > _LONG_TEXT][:1]:
        part.add_part(hit, question, tokens * 3 // 4, changes.marks(hits, known).get(hit.id, ""))
    return part


def thread_section(
    heading: str, said: Sequence[Message], question: str, tokens: int, marks: Mapping[str, str]
) -> Section:
    part = Section(heading, tokens)
    for rank, message in enumerate(said):
        if part.left < LEAST_EXCERPT_TOKENS // 2:
            break
        size = min(_TASK_TOKENS, tokens // 4) if rank < BEST_HITS else EXCERPT_TOKENS
        part.add_part(message, question, size, marks.get(message.id, ""))
    return part


def recalled_section(
    hits: Sequence[Message],
    question: str,
    tokens: int,
    scope: Scope,
    known: Knowledge,
    marks: Mapping[str, str],
    with_ids: bool = False,
) -> tuple[Section, str]:
    """The section, and for a question that needs every instance, a note on whether it has them."""
    part = Section("Recalled:", tokens - scope.count * (estimate_tokens(_SEARCHED) + 1), with_ids)
    distinct = changes.without_repeats(hits, each_day=scope.count or scope.overview)
    marks = {**changes.marks(distinct, known), **marks}
    ample = tokens // (len(distinct) or 1) - LEAST_EXCERPT_TOKENS  # the best of a few hits are quoted at length
    for rank, hit in enumerate(distinct):
        size = _BEST_TOKENS if rank < BEST_HITS and not scope.overview else EXCERPT_TOKENS
        if hit.document or (scope.reply and hit.role == "assistant" and rank < BEST_HITS):
            size = _PASSAGE_TOKENS if rank < 2 * BEST_HITS else _BEST_TOKENS
        size = max(size, min(ample, 2 * _PASSAGE_TOKENS if rank < _WORKED_ON_HITS else _BEST_TOKENS))
        if not part.add_part(hit, question, size, "" if hit.owner else marks.get(hit.id, "")):
            break
    is_cut = len(part.sources) < len(distinct) or len(hits) >= BROAD_HITS
    return part, (_PARTIAL if is_cut else _SEARCHED) if scope.count and part.sources else ""


def quote(
    hits: Sequence[Message], question: str, tokens: int, known: Knowledge | None = None, with_ids: bool = False
) -> Context:
    """As many of the hits as fit, dated and cut to the parts that bear on the question."""
    said = [hit for hit in hits if hit.role != "system"]
    known = known or Knowledge()
    instead = [fact for found in later.outcomes(known, said).values() for _, facts in found for fact in facts]
    listed, facts = list_facts(known, instead, int(tokens * FACTS_SHARE)) if instead else ("", [])
    left = tokens - estimate_tokens(listed) - 2 * bool(listed)
    part, note = recalled_section(said, question, left, scope_of(question), known, {}, with_ids)
    return Context(f"{listed}\n\n{part.text}\n{note}".strip(), tuple(part.sources), tuple(facts))
