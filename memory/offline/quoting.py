"""Which messages answer a question that no fact does."""

from collections.abc import Sequence
from dataclasses import replace

from threadkeep.language.catalog import DEFAULT_LANGUAGE
from threadkeep.language.contents import only_points
from threadkeep.language.dates import Span, spans_mentioned
from threadkeep.language.detect import detect_language
from threadkeep.language.facts.kin import is_about_another, kin_named, opens_with_kin
from threadkeep.language.facts.relations import is_single
from threadkeep.language.facts.statements import find_statements, own_clauses
from threadkeep.language.facts.support import adds_to_earlier, has_first_person, speaks_of_self
from threadkeep.language.names import asks_for_name, names_something
from threadkeep.language.requests.commands import asks_for_writing
from threadkeep.language.requests.questions import FactQuestion, find_fact_questions, only_asks
from threadkeep.language.requests.scope import scope_of
from threadkeep.language.words import content_words, is_han
from threadkeep.memory.context import changes
from threadkeep.memory.facts.archive import Archive
from threadkeep.memory.facts.knowledge import Knowledge
from threadkeep.memory.search.recaller import Recalled
from threadkeep.memory.search.relevance import asks_only_when, relevant
from threadkeep.models.embedding.embedder import Embedder
from threadkeep.records import Hit, Message
from threadkeep.storage import messages
from threadkeep.storage.users import User

_MOST_QUOTED = 5
_MOST_RIVALS = 3
_SHORT_SECTION = 250  # characters
_AS_GOOD_A_PASSAGE = 3.0  # in score
_AS_SIMILAR = 0.1


def best_quotes(recalled: Recalled, known: Knowledge, question: str, embedder: Embedder | None) -> list[Hit]:
    asked = next(reversed(find_fact_questions(question)), None)
    language = recalled.result.question.language or DEFAULT_LANGUAGE

    def usable(hit: Hit) -> bool:
        if not (_quotable(hit, question) and _may_state(hit, asked, known)):
            return False
        return bool(hit.document) or not is_about_another(hit.text, question, language)

    # What a relative does is near in meaning to what the user does, so there a shared word is needed.
    own = has_first_person(question) and not kin_named(question, language)
    pairs = [pair for pair in recalled.hits if any(pair[1].strengths) or not (own and opens_with_kin(pair[0].text))]
    hits = relevant(replace(recalled, hits=[pair for pair in pairs if usable(pair[0])]), embedder)
    hits = [hit for hit in hits if hit.role != "assistant"] or hits
    if asks_only_when(recalled.result.question):
        return _listed(hits)
    if hits and hits[0].document:
        return _listed(_best_passages(hits[0], [hit for hit, _ in pairs if usable(hit)]))
    hits = _of_the_days(hits, recalled.result.question.days) or hits
    if not hits:
        return []
    chosen = _as_good(hits, recalled)
    chosen = _with_others_of_kind(chosen if scope_of(question).count else _still_true(chosen, language), hits, known)
    return _listed([*chosen, *changes.correcting(chosen, [hit for hit, _ in pairs if usable(hit)])])


def _best_passages(best: Hit, others: Sequence[Hit]) -> list[Hit]:
    """The best, and the next of its document if that is nearly as good."""
    near = [hit for hit in others if hit.id != best.id and hit.score >= best.score - _AS_GOOD_A_PASSAGE]
    return [best, *(hit for hit in near[:1] if hit.thread == best.thread)]


def with_subsection(archive: Archive, user: User, quoted: list[Message]) -> list[Message]:
    """A section that is only a line or two goes on in its first subsection."""
    if len(quoted) != 1 or not quoted[0].document or len(quoted[0].text) > _SHORT_SECTION:
        return quoted
    with archive.database.read() as session:
        following = messages.after(session, user.id, quoted[0].seq, 1)
    deeper = [m for m in following if m.thread == quoted[0].thread and _depth(m.text) > _depth(quoted[0].text) > 0]
    return [*quoted, *(message for message in deeper if not only_points(message.text, message.place))]


def _depth(text: str) -> int:
    return len(text) - len(text.lstrip("#"))


def _of_the_days(hits: Sequence[Hit], days: Sequence[Span]) -> list[Hit]:
    """Those that tell of the days that were asked for, or that were written then and tell of no other."""

    def fits(hit: Hit) -> bool:
        written = hit.at.date()
        told = [(span.first, span.last) for span in spans_mentioned(hit.text[:2_000], written)] or [(written, written)]
        return any(span.includes(first) or first <= span.first <= last for first, last in told for span in days)

    return list(filter(fits, hits)) if days else []


def _listed(hits: Sequence[Hit]) -> list[Hit]:
    return list(hits[:_MOST_QUOTED])


def _as_good(hits: Sequence[Hit], recalled: Recalled) -> list[Hit]:
    """The messages that fit about as well as the first."""
    matches = {hit.id: match for hit, match in recalled.hits}
    best = matches[hits[0].id]
    return [
        hit
        for hit in hits
        if not hit.document
        and matches[hit.id].similarity >= best.similarity - _AS_SIMILAR
        and sum(matches[hit.id].strengths) >= sum(best.strengths)
    ]


def _still_true(hits: Sequence[Hit], language: str) -> list[Hit]:
    """The newest few. One that a newer one repeats with a single word changed is over, unless that says "also"."""
    kept: list[Hit] = []
    for hit in sorted(hits, key=lambda hit: (hit.at, hit.seq), reverse=True):
        if not any(_takes_place_of(newer.text, hit.text, language) for newer in kept):
            kept.append(hit)
    return kept[:_MOST_RIVALS]


def _takes_place_of(newer: str, older: str, language: str) -> bool:
    dropped = set(content_words(older, language)) - set(content_words(newer, language))
    in_han = sum(len(word) == 1 for word in dropped if is_han(word))  # a word there is two characters or so
    return (0 < in_han <= 2 or len(dropped) <= 1) and not adds_to_earlier(newer, language)


def _with_others_of_kind(chosen: Sequence[Hit], fitting: Sequence[Hit], known: Knowledge) -> list[Hit]:
    """A second liking holds beside the first, so if both fit the question, both answer it."""
    stated = ((hit.id, fact) for hit in (*chosen, *fitting) for fact in known.stated_in(hit.id))
    lasting = {source: fact.relation for source, fact in stated if not (fact.until or is_single(fact.relation))}
    relations = {lasting[hit.id] for hit in chosen if hit.id in lasting}
    kept: dict[str, Hit] = {}
    for hit in [*chosen, *(hit for hit in fitting if lasting.get(hit.id) in relations)]:
        kept.setdefault(hit.text, hit)
    return list(kept.values())


def _may_state(message: Message, asked: FactQuestion | None, known: Knowledge) -> bool:
    """Where the rules found no fact about the user, what is quoted must not be someone else's, past or supposed."""
    if asked is None or asked.of:
        names = has_first_person(message.text) or names_something(message.text) or asks_for_name(message.text)
        return asked is None or asked.relation != "name" or names
    language = detect_language(message.text) or DEFAULT_LANGUAGE
    read_otherwise = find_statements(message.text) or known.stated_in(message.id)
    own = message.role == "user" and speaks_of_self(message.text, language) and not opens_with_kin(message.text)
    return asked.relation != "name" and own and bool(own_clauses(message.text[:2_000], language)) and not read_otherwise


def _quotable(message: Message, question: str) -> bool:
    if message.role in ("document", "summary"):
        return not only_points(message.text, message.place)
    if message.role == "system":
        return False
    request_to_us = message.details.get("command") and message.details.get("tool") != "echo"
    return not (request_to_us or message.text == question or only_asks(message.text) or asks_for_writing(message.text))
