"""What a model is told of a user's memory, inside a budget that does not grow with the history."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from threadkeep.language.requests.questions import is_follow_up, is_question
from threadkeep.language.requests.scope import Scope, scope_of
from threadkeep.memory.context import changes, later
from threadkeep.memory.context.choosing import none_is_close, worth_quoting
from threadkeep.memory.context.fact_lines import list_facts, touched_by
from threadkeep.memory.context.fitting import (
    BEST_HITS,
    BROAD_HITS,
    EXCERPT_TOKENS,
    FACTS_SHARE,
    recalled_section,
    thread_section,
    worked_on_section,
)
from threadkeep.memory.context.profile_part import (
    INSTRUCTIONS_HEADING,
    ProfilePart,
    other_entries,
    profile_part,
)
from threadkeep.memory.context.sections import Section
from threadkeep.memory.context.thread_parts import last_requests, last_thread, outline, with_results
from threadkeep.memory.facts.archive import Archive
from threadkeep.memory.facts.knowledge import Knowledge
from threadkeep.memory.facts.standing import Standing, always_applies, sort_by_relevance, standing
from threadkeep.memory.profile import entries
from threadkeep.memory.profile.keeper import ProfileKeeper
from threadkeep.memory.search.recaller import Recaller
from threadkeep.models.tokens import estimate_tokens
from threadkeep.records import USER, Context, Excerpt, Fact, Hit, Link, Message, Source
from threadkeep.storage.messages import Trait
from threadkeep.storage.users import User

_HITS = 40
_MOST_INSTRUCTIONS = 500
# The most that each part may take of the budget. What is recalled gets all that the others leave.
_INSTRUCTIONS_SHARE, _THREAD_SHARE, _LAST_THREAD_SHARE = 0.25, 0.35, 0.7
_LATER_SHARE, _ENTRIES_SHARE, _WORKED_ON_SHARE = 0.2, 0.15, 0.5
_LAST_REQUESTS_TOKENS = 160
_LAST_THREAD = "The last conversation:"


@dataclass(frozen=True)
class Need:
    """What a context is for."""

    text: str  # the user's message, or a search of the model's
    tokens: int
    thread: str | None = None
    in_view: Collection[str] = ()  # the IDs of the messages that the model has whole already
    earlier: Sequence[str] = ()  # the user's last messages in this thread, oldest first
    shared: Sequence[str] = ()  # other users, whose messages are ranked with the user's
    budget: int = 0  # the whole prompt's tokens, if the conversation has taken some of them
    opens_thread: bool = False  # nothing is stored before the message


@dataclass(frozen=True)
class Gathered:
    profile: str  # the same for every question
    recalled: str
    context: Context
    links: list[Source]


def gather(archive: Archive, recaller: Recaller, profiles: ProfileKeeper, user: User, need: Need) -> Gathered:
    known = archive.knowledge(user)  # once, as another thread may replace it
    wishes = standing(recaller.with_trait(user, Trait.INSTRUCTS, _MOST_INSTRUCTIONS), archive.own_names(user))
    usual = profile_part(
        archive, user, known, profiles.entries(user), wishes.in_force, need.budget or need.tokens, need.tokens
    )
    left = need.tokens - estimate_tokens(usual.text) - 2 * bool(usual.text)
    in_view = {*need.in_view, *(m.id for m in usual.entries), *(m.id for m in usual.instructions if m.is_whole)}
    recalled = Context()
    if need.text.strip():
        is_stored = need.thread is not None and not need.opens_thread
        earlier = outline(archive, user, str(need.thread), need.in_view) if is_stored else []
        is_new = need.opens_thread or (is_stored and not earlier and not need.in_view)
        need = replace(need, tokens=left, in_view=in_view, opens_thread=is_new)
        earlier = [message for message in earlier if message.id not in in_view]
        recalled = _on_question(archive, recaller, user, known, need, usual, wishes, earlier)
    text = "\n\n".join(filter(None, [usual.text, recalled.text]))
    quoted, facts = (*usual.instructions, *recalled.sources), (*usual.facts, *recalled.facts)
    context = Context(text, quoted, facts, tuple(map(entries.as_entry, usual.entries)))
    seen = [Source(Link.PROFILE, entry.id, entry.seq) for entry in usual.entries]
    return Gathered(usual.text, recalled.text, context, [*seen, *links_to(known, context)])


def links_to(known: Knowledge, context: Context) -> list[Source]:
    """A reply's record of the messages and facts that its writer saw."""
    own: dict[int, list[Excerpt]] = {}  # a message may be quoted twice, as an instruction and as a hit
    for excerpt in (excerpt for excerpt in context.sources if not excerpt.owner):
        own.setdefault(excerpt.seq, []).append(excerpt)
    links = [Source(Link.SHARED, note=[each.owner, each.id]) for each in context.sources if each.owner]
    for seq, parts in own.items():
        spans = None if any(part.is_whole for part in parts) else sorted({s for part in parts for s in part.spans})
        links.append(Source(Link.RECALLED, parts[0].id, seq, spans))
    return [
        *links,
        *(Source(Link.FACT, s.source, s.seq, fact.id) for fact in context.facts for s in known.stating(fact)),
    ]


def _on_question(
    archive: Archive,
    recaller: Recaller,
    user: User,
    known: Knowledge,
    need: Need,
    usual: ProfilePart,
    wishes: Standing,
    earlier: Sequence[Message],
) -> Context:
    scope = scope_of(need.text)
    hits, is_vague = ([], False) if scope.small_talk else _recall(recaller, user, need, scope)
    touched, ends = touched_by(known, need.text), later.outcomes(known, hits)
    instead = [fact for found in ends.values() for _, facts in found for fact in facts][:BEST_HITS]
    further = [fact for fact in (*instead, *touched) if fact not in usual.facts]
    listed, facts = list_facts(known, further, int(need.tokens * FACTS_SHARE))
    shown = [*usual.facts, *facts]
    asked = [fact for fact in touched[: later.MOST_LATER] if fact in shown and is_question(need.text)]
    since = _said_since(archive, recaller, user, known, shown, asked, need)
    sections = [_instructions(usual.other_instructions, hits, need, scope)]
    marks = dict.fromkeys(wishes.withdrawn, changes.WITHDRAWN)
    marks |= {key: changes.task_ended(closing.day for closing in own) for key, own in usual.closings.items()}

    def left() -> int:
        return need.tokens - estimate_tokens(listed) - 2 * bool(listed) - sum(part.used for part in sections)

    def unquoted(said: Sequence[Message]) -> list[Message]:
        shown = {found.id for found in sections[0].sources if found.is_whole}
        shown |= {found.id for part in sections[1:] for found in part.sources}
        return [message for message in said if message.owner or message.id not in shown]

    sections.append(Section("These may state or change a fact:", min(left(), int(need.tokens * _LATER_SHARE))))
    for message in unquoted(since):
        sections[1].add_part(message, need.text, EXCERPT_TOKENS)
    if is_vague or scope.overview:
        sections.append(other_entries(usual, min(left(), int(need.tokens * _ENTRIES_SHARE))))
    if need.thread:
        sections.append(
            worked_on_section(hits, need.text, need.thread, min(left(), int(need.tokens * _WORKED_ON_SHARE)), known)
        )
        tokens = min(left(), int(need.tokens * _THREAD_SHARE))
        sections.append(thread_section("Earlier in this conversation:", unquoted(earlier), need.text, tokens, marks))
    if scope.last_thread and (thread := last_thread(archive, user, need.thread)):
        said = unquoted(outline(archive, user, thread))
        sections.append(thread_section(_LAST_THREAD, said, need.text, int(left() * _LAST_THREAD_SHARE), marks))
    elif need.thread and need.opens_thread and not scope.small_talk:
        recalled_anyway = {*need.in_view, *(hit.id for hit in hits[:BEST_HITS] if not hit.owner)}
        said = [m for m in unquoted(last_requests(archive, user, need.thread)) if m.id not in recalled_anyway]
        marks |= changes.marks(said, known)
        sections.append(
            thread_section(_LAST_THREAD, said, "", min(_LAST_REQUESTS_TOKENS, int(left() * _LATER_SHARE)), marks)
        )
    said = with_results(archive, user, _prepend_corrections(archive, user, known, hits, ends, usual.closings))
    said = [message for message in said if message.owner or message.id not in need.in_view]
    recalled, note = recalled_section(unquoted(said), need.text, left(), scope, known, marks)
    instructions, since_facts, *threads = sections
    texts = [instructions.text, listed, since_facts.text, f"{recalled.text}\n{note}".strip()]
    texts += [part.text for part in reversed(threads)]
    sources = [found for part in [instructions, since_facts, recalled, *reversed(threads)] for found in part.sources]
    return Context("\n\n".join(filter(None, texts)), tuple(sources), tuple(facts))


def _said_since(
    archive: Archive,
    recaller: Recaller,
    user: User,
    known: Knowledge,
    facts: Sequence[Fact],
    asked: Sequence[Fact],
    need: Need,
) -> list[Message]:
    """The later messages on the matter of the facts. Only those that are `asked` about are worth a search."""
    guessed_name = [] if known.of(USER, "name") else known.open_matter("name")[1][-1:]
    guesses = (*guessed_name, *(doubt for fact in facts for doubt in known.doubts(fact)))
    doubts = {guess.source for guess in guesses}.difference(need.in_view)
    doubted = later.latest(archive.by_id(user, doubts).values()) if doubts else []
    # A question about someone else has their name, by which recall finds what was said of them.
    own = [fact for fact in asked if fact.subject == USER and fact.relation != "name"]
    naming = later.naming_values(recaller, user, known, own)
    return [*doubted, *later.latest(m for m in naming if m.id not in need.in_view and m.id not in doubts)]


def _prepend_corrections(
    archive: Archive,
    user: User,
    known: Knowledge,
    hits: Sequence[Message],
    ends: Mapping[str, list[tuple[str, list[Fact]]]],
    closings: Mapping[str, Sequence[entries.Closing]],
) -> list[Message]:
    """Each hit, after the message that corrected it or ended its fact or task. So that one is never left out."""
    wanted = {key: [source for source, _ in found] for key, found in ends.items()}
    for hit in (hit for hit in hits if hit.role == "user" and not hit.owner):
        wanted.setdefault(hit.id, []).extend(known.corrections_after(hit.seq))
        wanted[hit.id] += [key for closing in closings.get(hit.id, ()) for key in closing.messages]
    if not (ids := [source for sources in wanted.values() for source in sources]):
        return list(hits)
    last = {key: message for key, message in archive.by_id(user, ids).items() if message.role != "setting"}
    said = (m for hit in hits for m in (*(last[key] for key in wanted.get(hit.id, ()) if key in last), hit))
    return list({(message.owner, message.id): message for message in said}.values())


def _recall(recaller: Recaller, user: User, need: Need, scope: Scope) -> tuple[list[Hit], bool]:
    """Also whether the question is about the user, with no message close to it: "What do you know about me?"."""
    count = BROAD_HITS if scope.count or scope.overview else _HITS
    earlier = followed(need.text, need.earlier)
    recalled = recaller.find(user, need.text, count, None, earlier, need.in_view, need.shared)
    question = recalled.result.question
    is_pointed = bool(question.names or question.days or question.documents) or recalled.result.strict
    is_personal = scope.personal or scope_of(earlier).personal
    if scope.last_thread:  # its "we" and its "yesterday" are about that thread, which is quoted anyway
        is_personal = is_pointed = False
    is_vague = is_personal and not is_pointed and none_is_close(recalled.hits)
    return worth_quoting(recalled.hits, need.text, scope, is_personal, is_pointed), is_vague


def _instructions(in_force: Sequence[Excerpt], hits: Sequence[Hit], need: Need, scope: Scope) -> Section:
    part = Section(INSTRUCTIONS_HEADING, int(need.tokens * _INSTRUCTIONS_SHARE))
    for found in sort_by_relevance(in_force, need.text, [hit.id for hit in hits[:10]]):
        if always_applies(found.shown) or not scope.small_talk:
            part.add(found)
    return part


def followed(text: str, earlier: Sequence[str]) -> str:
    """What a follow-up follows: the user's last message that stands by itself."""
    found = ""
    for said in reversed(earlier):
        if not is_follow_up(found or text):
            break
        found = said
    return found
