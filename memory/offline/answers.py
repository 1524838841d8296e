"""Replies with no model: from facts, by quoting, or by saying plainly what is not known."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from threadkeep.details import Details, Usage
from threadkeep.language.catalog import say
from threadkeep.language.facts.frames import game_change
from threadkeep.language.facts.statements import find_statements
from threadkeep.language.requests.commands import asks_for_writing, is_greeting
from threadkeep.language.requests.parts import question_parts
from threadkeep.language.requests.questions import is_question
from threadkeep.memory.archive.inputs import now
from threadkeep.memory.context import later
from threadkeep.memory.context.gathering import Need, followed
from threadkeep.memory.facts.archive import Archive
from threadkeep.memory.offline.from_facts import (
    facts_answering,
    facts_named_in,
    facts_put_to_us,
    said_instead,
    said_since,
)
from threadkeep.memory.offline.quoting import best_quotes, with_subsection
from threadkeep.memory.offline.wording import described, quotation
from threadkeep.memory.search.recaller import Recaller
from threadkeep.records import Fact, Link, Message, Source
from threadkeep.storage.users import User

_CANDIDATES = 8


@dataclass(frozen=True)
class Reply:
    text: str
    details: Details = field(default_factory=Details)
    stock: bool = True  # our own phrases and quotations, which recall leaves out
    to_command: bool = False
    sources: Sequence[Source] = ()
    usage: Usage = field(default_factory=Usage)


def quoting(quoted: Iterable[Message]) -> list[Source]:
    return [Source(Link.QUOTE, message.id, message.seq) for message in quoted]


@dataclass
class _Answer:
    lines: list[str] = field(default_factory=list)
    sources: list[str] = field(default_factory=list)  # every message that it repeats or takes a fact from
    from_document: bool = False

    def tell(self, facts: Sequence[Fact], language: str) -> None:
        if facts:
            self.lines.append(described(facts, language))
            self.sources += [source for fact in facts for source in fact.sources]

    def quote(self, said: Sequence[Message], question: str, language: str, later: bool = False) -> None:
        self.lines += [quotation(message, question, language, len(said) == 1, later) for message in said]
        self.sources += [message.id for message in said if not message.owner]
        self.from_document |= any(message.document for message in said)


def without_model(archive: Archive, recaller: Recaller, name: str, need: Need, language: str) -> Reply:
    user, text = archive.user(name), need.text
    stated = [said for said in find_statements(text, archive.people_in(user, text), year=now().year) if said.holds]
    stated = [said for said in stated if said.sure and said.subject]
    if any(statement.relation == "summary_length" for statement in stated):  # it is often put as a question
        return Reply(say(language, "noted_facts", facts=described(stated, language)))
    if user and (answer := _answer_each_part(archive, recaller, user, need, language)).lines:
        stored = archive.by_id(user, answer.sources)
        quoted = (stored[key] for key in dict.fromkeys(answer.sources) if key in stored)
        return Reply("\n".join(dict.fromkeys(answer.lines)), sources=quoting(quoted))
    if is_greeting(text):
        return Reply(say(language, "hello"))
    if is_question(text):
        return Reply(say(language, "needs_model" if asks_for_writing(text) else "nothing_known"))
    if stated and not _in_a_game(need.earlier):
        return Reply(say(language, "noted_facts", facts=described(stated, language)))
    return Reply(say(language, "needs_model" if asks_for_writing(text) else "noted"))


def _in_a_game(earlier: Sequence[str]) -> bool:
    return next((begins for begins in map(game_change, reversed(earlier)) if begins is not None), False)


def _answer_each_part(archive: Archive, recaller: Recaller, user: User, need: Need, language: str) -> _Answer:
    """A document is asked the whole question, as one passage often answers all of it."""
    parts = question_parts(need.text)
    needs = [replace(need, text=part, earlier=[*need.earlier, *parts[:at]]) for at, part in enumerate(parts)]
    answers = [_answer(archive, recaller, user, each, language) for each in needs if len(parts) > 1]
    if not any(answer.lines and not answer.from_document for answer in answers):
        return _answer(archive, recaller, user, need, language)
    whole = _Answer()
    for part, answer in zip(parts, answers, strict=True):
        whole.lines += answer.lines or [say(language, "nothing_on", text=part)]
        whole.sources += answer.sources
    return whole


def _answer(archive: Archive, recaller: Recaller, user: User, need: Need, language: str) -> _Answer:
    answer, known, text = _Answer(), archive.knowledge(user), need.text
    if facts := facts_answering(known, text):
        answer.tell(facts, language)
        answer.quote(said_instead(archive, user, text, recaller.embedder), text, language)
        answer.quote(said_since(archive, recaller, user, facts, text), text, language, later=True)
    elif is_question(text):
        found = said_instead(archive, user, text, recaller.embedder) or _found(archive, recaller, user, need)
        answer.quote(found, text, language)
        _add_outcomes(answer, archive, user, found, text, language)
        answer.tell(facts_named_in(known, text) or ([] if found else facts_put_to_us(known, text)), language)
    return answer


def _found(archive: Archive, recaller: Recaller, user: User, need: Need) -> list[Message]:
    count = _CANDIDATES + 2 * len(need.earlier)
    recalled = recaller.find(user, need.text, count, None, followed(need.text, need.earlier), shared=need.shared)
    if not (found := best_quotes(recalled, archive.knowledge(user), need.text, recaller.embedder)):
        return []
    quoted: list[Message] = sorted(found, key=lambda message: (message.at, message.seq))
    quoted = with_subsection(archive, archive.user(quoted[0].owner or user.name) or user, quoted)
    quoted = [replace(message, owner=found[0].owner) if message.document else message for message in quoted]
    corrections = [m for m in later.corrections_after(archive, user, quoted) if all(m.id != q.id for q in quoted)]
    return [*quoted, *corrections]


def _add_outcomes(
    answer: _Answer, archive: Archive, user: User, quoted: Sequence[Message], question: str, language: str
) -> None:
    """A message whose fact has ended is followed by the last word on it, or by the fact that was set instead."""
    ends = [end for found in later.outcomes(archive.knowledge(user), quoted).values() for end in found]
    last_words = archive.by_id(user, (source for source, _ in ends))
    for source, facts in ends:
        if source in last_words and source not in answer.sources:
            if last_words[source].role == "setting":
                answer.tell(facts, language)
            else:
                answer.quote([last_words[source]], question, language, later=True)
