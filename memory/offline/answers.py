"""Replies with no model: from facts, by quoting, or by saying plainly what is not known."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby

from threadkeep.details import Details
from threadkeep.language.catalog import DEFAULT_LANGUAGE, say
from threadkeep.language.contents import only_points
from threadkeep.language.dates import Span, spans_mentioned
from threadkeep.language.detect import detect_language
from threadkeep.language.facts.clauses import asserted_clauses, prose_sentences
from threadkeep.language.facts.kin import is_about_another, kin_named, opens_with_kin, same_kin
from threadkeep.language.facts.relations import describe, is_single
from threadkeep.language.facts.statements import find_statements
from threadkeep.language.facts.support import adds_to_earlier, has_first_person, speaks_of_self
from threadkeep.language.names import asks_for_name, names_something
from threadkeep.language.requests.commands import asks_for_writing, is_greeting
from threadkeep.language.requests.questions import FactQuestion, find_fact_questions, is_question, only_asks
from threadkeep.language.summaries import best_excerpt
from threadkeep.memory.archive import Archive
from threadkeep.memory.facts.knowledge import Knowledge
from threadkeep.memory.prompt_text import day_of, source_of
from threadkeep.memory.recall.context import Need, followed
from threadkeep.memory.recall.recaller import Recalled, Recaller
from threadkeep.memory.recall.relevance import asks_only_when, relevant
from threadkeep.models.embedding.embedder import Embedder
from threadkeep.records import USER, Fact, Hit, Message, Statement
from threadkeep.storage import messages
from threadkeep.storage.users import User

_CANDIDATES = 8
_QUOTED_CHARS = 600
_PASSAGE_CHARS, _SHARED_CHARS = 700, 400  # of one passage, and of each of two
_MOST_FACTS = 30
_MOST_QUOTED = 5
_SHORT_SECTION = 250  # characters
_AS_GOOD_A_PASSAGE = 3.0  # in score
_AS_SIMILAR = 0.1
_HEADING_MARKS = re.compile(r"^#{1,6} +", re.MULTILINE)
_ALSO_ASKED = {"works_at": "works_as", "works_as": "works_at", "likes": "favorite_topic"}


@dataclass(frozen=True)
class Reply:
    text: str
    details: Details = field(default_factory=Details)
    stock: bool = True  # our own phrases and quotations, which recall leaves out
    to_command: bool = False


def without_model(archive: Archive, recaller: Recaller, name: str, need: Need, language: str) -> Reply:
    user, text = archive.user(name), need.text
    known = archive.knowledge(user)
    if facts := _facts_answering(known, text)[-_MOST_FACTS:]:
        return Reply(_described(facts, language), {"quotes": [source for fact in facts for source in fact.sources]})
    stated = [statement for statement in find_statements(text, known.entities) if statement.holds]
    if any(statement.relation == "summary_length" for statement in stated):  # it is often put as a question
        return Reply(say(language, "noted_facts", facts=_described(stated, language)))
    if user and is_question(text) and (found := _best_for(need, recaller, user, known)):
        quoted = sorted(found, key=lambda message: (message.at, message.seq))
        quoted = _with_subsection(archive, archive.user(quoted[0].owner or name) or user, quoted)
        quoted = [replace(m, owner=found[0].owner) if m.document else m for m in quoted]
        lines = [_quotation(message, text, language, len(quoted) == 1) for message in quoted]
        return Reply("\n".join(lines), {"quotes": list(dict.fromkeys(m.id for m in (*found, *quoted) if not m.owner))})
    if is_greeting(text):
        return Reply(say(language, "hello"))
    if is_question(text):
        return Reply(say(language, "needs_model" if asks_for_writing(text) else "nothing_known"))
    if stated:
        return Reply(say(language, "noted_facts", facts=_described(stated, language)))
    return Reply(say(language, "needs_model" if asks_for_writing(text) else "noted"))


def _best_for(need: Need, recaller: Recaller, user: User, known: Knowledge) -> list[Message]:
    count = _CANDIDATES + 2 * len(need.earlier)
    recalled = recaller.find(user, need.text, count, None, followed(need.text, need.earlier), shared=need.shared)
    hits = {hit.id: hit for hit, _ in reversed(recalled.hits)}
    return [hits[key] for key in best_answer(recalled, known, need.text, recaller.embedder)]


def _facts_answering(known: Knowledge, text: str) -> list[Fact]:
    return list(dict.fromkeys(fact for asked in find_fact_questions(text) for fact in facts_asked_for(known, asked)))


def facts_asked_for(known: Knowledge, asked: FactQuestion) -> list[Fact]:
    """`of` is a name, or a link of the user's such as "brother"."""
    links = [link for kin in same_kin(asked.of) for link in known.of(USER, kin)] if asked.of else []
    if links and asked.relation == "name":
        return links
    subjects = [link.value for link in links] or [asked.of or USER]
    wanted = asked.relation, _ALSO_ASKED.get(str(asked.relation))
    return [fact for who in subjects for fact in known.of(who) if asked.relation is None or fact.relation in wanted]


def best_answer(recalled: Recalled, known: Knowledge, question: str, embedder: Embedder | None) -> list[str]:
    """The IDs of the messages to quote."""
    if _facts_answering(known, question):
        return []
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
    hits = _with_fellows(_still_true(_as_good(hits, recalled), language), hits, known) if hits else []
    return _listed(hits)


def _best_passages(best: Hit, others: Sequence[Hit]) -> list[Hit]:
    """The best, and the next of its document if that is nearly as good."""
    near = [hit for hit in others if hit.id != best.id and hit.score >= best.score - _AS_GOOD_A_PASSAGE]
    return [best, *(hit for hit in near[:1] if hit.thread == best.thread)]


def _with_subsection(archive: Archive, user: User, quoted: list[Message]) -> list[Message]:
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
        return any(first <= span.last and span.first <= last for first, last in told for span in days)

    return list(filter(fits, hits)) if days else []


def _listed(hits: Sequence[Hit]) -> list[str]:
    return [hit.id for hit in hits[:_MOST_QUOTED]]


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
    """The newest is more likely still true. If it says "also", so is the one before it."""
    kept = []
    for hit in sorted(hits, key=lambda hit: (hit.at, hit.seq), reverse=True):
        kept.append(hit)
        if not adds_to_earlier(hit.text, language):
            break
    return kept


def _with_fellows(chosen: Sequence[Hit], fitting: Sequence[Hit], known: Knowledge) -> list[Hit]:
    """A second liking holds beside the first, so if both fit the question, both answer it."""
    lasting = {source: fact.relation for fact in known.now if not is_single(fact.relation) for source in fact.sources}
    relations = {lasting[hit.id] for hit in chosen if hit.id in lasting}
    kept: dict[str, Hit] = {}
    for hit in [*chosen, *(hit for hit in fitting if lasting.get(hit.id) in relations)]:
        kept.setdefault(hit.text, hit)
    return list(kept.values())


def _asserts(text: str, language: str) -> bool:
    return any(any(asserted_clauses(sentence, language)) for sentence in prose_sentences(text[:2_000]))


def _may_state(message: Message, asked: FactQuestion | None, known: Knowledge) -> bool:
    """Where the rules found no fact about the user, what is quoted must not be someone else's, past or supposed."""
    if asked is None or asked.of:
        names = has_first_person(message.text) or names_something(message.text) or asks_for_name(message.text)
        return asked is None or asked.relation != "name" or names
    language = detect_language(message.text) or DEFAULT_LANGUAGE
    read_otherwise = find_statements(message.text) or any(message.id in fact.sources for fact in known.ever)
    own = message.role == "user" and speaks_of_self(message.text, language) and not opens_with_kin(message.text)
    return asked.relation != "name" and own and _asserts(message.text, language) and not read_otherwise


def _quotable(message: Message, question: str) -> bool:
    if message.role in ("document", "summary"):
        return not only_points(message.text, message.place)
    if message.role == "system":
        return False
    request_to_us = message.details.get("command") and message.details.get("tool") != "echo"
    return not (request_to_us or message.text == question or only_asks(message.text) or asks_for_writing(message.text))


def _quotation(message: Message, question: str, language: str, alone: bool) -> str:
    if message.document:
        text = best_excerpt(
            _without_heading(message.text, message), question, _PASSAGE_CHARS if alone else _SHARED_CHARS
        )
        return say(language, "document_says", document=source_of(message), text=text)
    text, date = best_excerpt(message.text, question, _QUOTED_CHARS), day_of(message)
    if message.owner:
        return say(language, "document_says", document=source_of(message), text=text)
    if message.speaker and message.speaker not in ("user", "assistant"):
        return say(language, "someone_said", speaker=message.speaker, date=date, text=text)
    return say(language, "you_said" if message.role == "user" else "i_said", date=date, text=text)


def _without_heading(text: str, passage: Message) -> str:
    """The passage's heading is named beside it already."""
    first, _, rest = _HEADING_MARKS.sub("", text).partition("\n")
    is_named = passage.place and first.strip() and str(passage.place).endswith(first.strip())
    return rest.strip() if is_named and rest.strip() else f"{first}\n{rest}".strip()


def _described(facts: Sequence[Fact | Statement], language: str) -> str:
    kinds = list(dict.fromkeys((fact.subject, fact.relation) for fact in facts))
    ordered = sorted(facts, key=lambda fact: kinds.index((fact.subject, fact.relation)))
    separator = say(language, "list_separator")
    return " ".join(
        describe(subject, relation, separator.join(fact.value for fact in same), language)
        for (subject, relation), same in groupby(ordered, key=lambda fact: (fact.subject, fact.relation))
    )
