"""The facts that go into a prompt."""

from threadkeep.language.words import content_words
from threadkeep.memory.facts.knowledge import Knowledge
from threadkeep.memory.prompt_text import quoted, section
from threadkeep.models.tokens import clip_to_tokens, estimate_tokens
from threadkeep.records import USER, Fact

_MOST_TOKENS = 220
_ALWAYS = "name", "summary_length", "pref:", "prefers", "lives_in", "allergic_to", "works_", "favorite_topic"


def list_facts(known: Knowledge, question: str, tokens: int) -> tuple[str, list[Fact]]:
    """The user's name, the facts that the question touches, their preferences, then the newest."""
    touched = known.mentioning(content_words(question[:2_000], None))
    own = [fact for fact in known.of(USER) if fact.relation.startswith(_ALWAYS)]
    essential = [fact for start in _ALWAYS for fact in [f for f in own if f.relation.startswith(start)][-5:]]
    lines: dict[Fact, str] = {}
    left = min(tokens, _MOST_TOKENS)
    for fact in dict.fromkeys([*essential[:1], *touched[:-9:-1], *essential, *known.now[:-21:-1]]):
        line = _line(fact)
        if (left := left - estimate_tokens(line) - 1) < 0:
            break
        lines[fact] = line
    return section("Facts:", lines.values()), list(lines)


def _line(fact: Fact) -> str:
    subject = "user" if fact.subject == USER else quoted(clip_to_tokens(fact.subject, 15))
    relation = " ".join(fact.relation.replace("pref:", "prefers ").replace("_", " ").split())[:60]
    return f"{subject}, {relation}: {quoted(clip_to_tokens(fact.value, 40))}"
