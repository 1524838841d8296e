"""Replies with no model: from facts, by quoting, or by saying plainly what is not known."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any

from threadkeep.language.catalog import DEFAULT_LANGUAGE, say
from threadkeep.language.clauses import asserted_clauses, prose_sentences
from threadkeep.language.detect import detect_language
from threadkeep.language.questions import FactQuestion, find_fact_question, is_question, only_asks
from threadkeep.language.relations import describe
from threadkeep.language.requests import asks_for_writing, is_greeting
from threadkeep.language.statements import find_statements
from threadkeep.language.summaries import best_excerpt
from threadkeep.language.support import speaks_of_self
from threadkeep.memory.archive import Archive
from threadkeep.memory.facts import Knowledge
from threadkeep.memory.prompt import source_of
from threadkeep.memory.recall.recaller import Recalled
from threadkeep.memory.recall.relevance import relevant
from threadkeep.models.embedder import Embedder
from threadkeep.records import USER, Fact, Message, Statement

_QUOTED_CHARS = 600
_MOST_FACTS = 30
_AS_SIMILAR = 0.1
_ALSO_ASKED = {"works_at": "works_as", "works_as": "works_at"}


@dataclass(frozen=True)
class Reply:
    text: str
    details: Mapping[str, Any] = field(default_factory=dict)
    stock: bool = True  # our own phrases and quotations, which recall leaves out
    to_command: bool = False


def without_model(archive: Archive, name: str, text: str, language: str, best: str | None) -> Reply:
    user = archive.user(name)
    known = archive.knowledge(user)
    if (asked := find_fact_question(text)) and (facts := facts_asked_for(known, asked)[-_MOST_FACTS:]):
        return Reply(_described(facts, language), {"quotes": [source for fact in facts for source in fact.sources]})
    if user and best and (found := archive.by_id(user, [best]).get(best)):
        return Reply(_quotation(found, text, language), {"quotes": [best]})
    if is_greeting(text):
        return Reply(say(language, "hello"))
    stated = [statement for statement in find_statements(text, known.entities) if statement.holds]
    if is_question(text):
        return Reply(say(language, "needs_model" if asks_for_writing(text) else "nothing_known"))
    if stated:
        return Reply(say(language, "noted_facts", facts=_described(stated, language)))
    return Reply(say(language, "needs_model" if asks_for_writing(text) else "noted"))


def facts_asked_for(known: Knowledge, asked: FactQuestion) -> list[Fact]:
    """`of` is a name, or a link of the user's such as "brother"."""
    links = known.of(USER, asked.of) if asked.of else []
    if links and asked.relation == "name":
        return links
    subjects = [link.value for link in links] or [asked.of or USER]
    wanted = asked.relation, _ALSO_ASKED.get(str(asked.relation))
    return [fact for who in subjects for fact in known.of(who) if asked.relation is None or fact.relation in wanted]


def best_answer(recalled: Recalled, known: Knowledge, question: str, embedder: Embedder | None) -> str | None:
    """The ID of the message to quote. Of two that fit about as well, the newer is more likely still true."""
    asked = find_fact_question(question)
    if asked and facts_asked_for(known, asked):
        return None
    usable = [pair for pair in recalled.hits if _quotable(pair[0], question) and _may_state(pair[0], asked, known)]
    hits = relevant(replace(recalled, hits=usable), embedder)
    hits = [hit for hit in hits if hit.role != "assistant"] or hits
    if not hits or hits[0].document:
        return hits[0].id if hits else None
    matches = {hit.id: match for hit, match in usable}
    best = matches[hits[0].id]
    equals = [
        hit
        for hit in hits
        if not hit.document
        and matches[hit.id].similarity >= best.similarity - _AS_SIMILAR
        and sum(matches[hit.id].strengths) >= sum(best.strengths)
    ]
    return max(equals, key=lambda hit: (hit.at, hit.seq)).id


def _may_state(message: Message, asked: FactQuestion | None, known: Knowledge) -> bool:
    """Where the rules found no fact about the user, what is quoted must not be someone else's, past or supposed."""
    if asked is None or asked.of:
        return True
    language = detect_language(message.text) or DEFAULT_LANGUAGE
    asserts = any(any(asserted_clauses(sentence, language)) for sentence in prose_sentences(message.text[:2_000]))
    read_otherwise = find_statements(message.text) or any(message.id in fact.sources for fact in known.ever)
    own = message.role == "user" and speaks_of_self(message.text, language)
    return asked.relation != "name" and own and asserts and not read_otherwise


def _quotable(message: Message, question: str) -> bool:
    if message.role in ("document", "summary"):
        return True
    request_to_us = message.details.get("command") and message.details.get("tool") != "echo"
    return not (request_to_us or message.text == question or only_asks(message.text) or asks_for_writing(message.text))


def _quotation(message: Message, question: str, language: str) -> str:
    text, date = best_excerpt(message.text, question, _QUOTED_CHARS), f"{message.at:%Y-%m-%d}"
    if message.document:
        return say(language, "document_says", document=source_of(message), text=text)
    if message.speaker and message.speaker not in ("user", "assistant"):
        return say(language, "someone_said", speaker=message.speaker, date=date, text=text)
    return say(language, "you_said" if message.role == "user" else "i_said", date=date, text=text)


def _described(facts: Sequence[Fact | Statement], language: str) -> str:
    kinds = list(dict.fromkeys((fact.subject, fact.relation) for fact in facts))
    ordered = sorted(facts, key=lambda fact: kinds.index((fact.subject, fact.relation)))
    separator = say(language, "list_separator")
    return " ".join(
        describe(subject, relation, separator.join(fact.value for fact in same), language)
        for (subject, relation), same in groupby(ordered, key=lambda fact: (fact.subject, fact.relation))
    )
