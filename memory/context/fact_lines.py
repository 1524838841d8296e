"""The facts that go into a prompt."""

from collections.abc import Sequence

from threadkeep.language.words import content_words
from threadkeep.memory.archive.quoting import quoted, section
from threadkeep.memory.facts.knowledge import Knowledge
from threadkeep.models.tokens import clip_to_tokens, estimate_tokens
from threadkeep.records import USER, Fact

_MOST_TOKENS = 220
_ALWAYS = "name", "summary_length", "pref:", "prefers", "lives_in", "allergic_to", "works_", "favorite_topic"


def touched_by(known: Knowledge, question: str) -> list[Fact]:
    """The facts that share words with the question, those with the most first."""
    return known.mentioning(content_words(question[:2_000], None))[:-9:-1]


def usual_facts(known: Knowledge) -> list[Fact]:
    """The user's name, their preferences, then the newest."""
    kinds = [kind for start in _ALWAYS for kind in [k for k in known.relations() if k.startswith(start)][-5:]]
    return [*(fact for kind in kinds for fact in known.of(USER, kind, last=5)), *known.newest(20)]


def list_facts(known: Knowledge, facts: Sequence[Fact], tokens: int) -> tuple[str, list[Fact]]:
    """As many of the first as fit."""
    lines: dict[Fact, str] = {}
    left = min(tokens, _MOST_TOKENS)
    for fact in dict.fromkeys(facts):
        line = _line(fact)
        if (left := left - estimate_tokens(line) - 1) < 0:
            break
        lines[fact] = line
    return section("Facts:", lines.values()), list(lines)


def _line(fact: Fact) -> str:
    name = quoted(clip_to_tokens(fact.subject, 15)) + (f" ({fact.kin})" if fact.kin else "")
    subject = "user" if fact.subject == USER else name
    relation = " ".join(fact.relation.replace("pref:", "prefers ").replace("_", " ").split())[:60]
    return f"{subject}, {relation}: {quoted(clip_to_tokens(fact.value, 40))}"
