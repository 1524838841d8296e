"""The part of a context that is the same for every question: the profile and, where it lags, what the rules read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from threadkeep.memory.archive.quoting import day_of, quoted, section
from threadkeep.memory.context.fact_lines import list_facts, usual_facts
from threadkeep.memory.context.sections import Section
from threadkeep.memory.facts.archive import Archive
from threadkeep.memory.facts.knowledge import Knowledge
from threadkeep.memory.profile.entries import Closing, Written, unread
from threadkeep.models.tokens import estimate_tokens
from threadkeep.records import Excerpt, Fact, Message
from threadkeep.storage.users import User

INSTRUCTIONS_HEADING = "Standing instructions (of two that conflict, the newer holds):"
_HEADINGS = {"about": "About the user:", "wish": "How the user wants to be helped:", "task": "The user's open tasks:"}
_PROFILE_TOKENS, _PROFILE_SHARE = 750, 0.35  # by our estimate, which is about a fifth above a tokenizer's count
_ESSENTIAL_SHARE = 0.4
_FACTS_SHARE = _INSTRUCTIONS_SHARE = 0.2


@dataclass(frozen=True)
class ProfilePart:
    text: str
    entries: list[Message]
    facts: list[Fact]
    instructions: list[Excerpt]
    other_instructions: list[Excerpt]  # they are too many to list always, so the question chooses among them
    other_entries: list[Message]  # those that did not fit, the newest first
    closings: Mapping[str, Sequence[Closing]]


def profile_part(
    archive: Archive,
    user: User,
    known: Knowledge,
    stored: Written,
    in_force: list[Excerpt],
    budget: int,
    most: int,
) -> ProfilePart:
    """`budget` is the whole prompt's, so that the part stays as it is while the conversation grows. It takes `most`."""
    facts, written = usual_facts(known), stored.current
    if any(not entry.details.get("by_user") for entry in written):
        with archive.database.read() as session:
            facts, in_force = unread(session, user, facts, in_force)
    chosen = _chosen(
        written, min(_PROFILE_TOKENS, int(budget * _PROFILE_SHARE), most), min(int(budget * _ESSENTIAL_SHARE), most)
    )
    texts = [
        section(heading, (_line(e) for e in chosen if e.details.get("kind") == kind))
        for kind, heading in _HEADINGS.items()
    ]
    most -= estimate_tokens("\n\n".join(texts))
    listed, facts = list_facts(known, facts, min(int(budget * _FACTS_SHARE), most))
    instructions = Section(
        INSTRUCTIONS_HEADING, min(int(budget * _INSTRUCTIONS_SHARE), most - estimate_tokens(listed) - 2)
    )
    all_fit = all(instructions.add(instruction) for instruction in in_force)
    text = "\n\n".join(filter(None, [*texts, instructions.text * all_fit, listed]))
    shown = {entry.seq for entry in chosen}
    others = [entry for entry in reversed(written) if entry.seq not in shown]
    return ProfilePart(
        text, chosen, facts, instructions.sources * all_fit, in_force * (not all_fit), others, stored.closings
    )


def other_entries(usual: ProfilePart, tokens: int) -> Section:
    part = Section("More about the user:", tokens)
    for entry in usual.other_entries:
        if not part.add(Excerpt.of(entry)):
            break
    return part


def _chosen(written: Sequence[Message], tokens: int, most: int) -> list[Message]:
    """What any advice must respect, even past `tokens`; then wishes, tasks and the newest. Search finds the rest."""

    def need(entry: Message) -> tuple[bool, bool, bool, int]:
        kind = entry.details.get("kind")
        return entry.details.get("essential", False), kind == "wish", kind == "task", places[entry.seq]

    places, chosen = {entry.seq: place for place, entry in enumerate(written)}, set[int]()
    used = sum(estimate_tokens(heading) + 2 for heading in _HEADINGS.values())
    for entry in sorted(written, key=need, reverse=True):
        size = estimate_tokens(_line(entry)) + 2
        if used + size <= (max(tokens, most) if entry.details.get("essential") else tokens):
            chosen.add(entry.seq)
            used += size
    return [entry for entry in written if entry.seq in chosen]


def _line(entry: Message) -> str:
    return f"{day_of(entry)} {quoted(entry.text)}"
