"""Replies with no model: from facts, by quoting, or by saying plainly what is not known."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

from threadkeep.language.catalog import say
from threadkeep.language.questions import FactQuestion, find_fact_question, is_question, only_asks
from threadkeep.language.relations import describe
from threadkeep.language.requests import asks_for_writing, is_greeting
from threadkeep.language.statements import find_statements
from threadkeep.language.summaries import best_excerpt
from threadkeep.memory.archive import Archive
from threadkeep.memory.facts import Knowledge
from threadkeep.memory.prompt import source_of
from threadkeep.memory.recall.recaller import Recalled
from threadkeep.memory.recall.relevance import relevant
from threadkeep.models.embedder import Embedder
from threadkeep.records import USER, Fact, Message, Statement

_QUOTED_CHARS = 600
_MOST_FACTS = 30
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
    if is_question(text) and not (stated and asks_for_writing(text)):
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
    """The ID of the message to quote. Never a question, and never a fact that has ended or is someone else's."""
    asked = find_fact_question(question)
    outdated = set()
    if asked:  # the facts have no answer, so a message that they have read is about something else
        outdated = {source for fact in known.ever for source in fact.sources}
    hits = [hit for hit in relevant(recalled, embedder) if hit.id not in outdated and _quotable(hit, question)]
    return hits[0].id if hits else None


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
