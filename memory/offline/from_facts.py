"""The facts that answer a question, and the messages that may have changed them since."""

from collections.abc import Sequence
from contextlib import suppress

from threadkeep.errors import ModelError
from threadkeep.language.catalog import DEFAULT_LANGUAGE
from threadkeep.language.detect import detect_language
from threadkeep.language.facts.kin import is_about_another, same_kin
from threadkeep.language.facts.relations import opposite, value_key
from threadkeep.language.facts.statements import find_statements, own_clauses
from threadkeep.language.facts.support import has_first_person
from threadkeep.language.facts.values import is_known
from threadkeep.language.requests.questions import FactQuestion, find_fact_questions
from threadkeep.language.words import content_words, spaced
from threadkeep.memory.context import later
from threadkeep.memory.facts.archive import Archive
from threadkeep.memory.facts.knowledge import Knowledge
from threadkeep.memory.offline.place_names import sounds_like_a_place
from threadkeep.memory.search.recaller import Recaller
from threadkeep.memory.search.relevance import relevant
from threadkeep.models.embedding.embedder import Embedder
from threadkeep.records import USER, Fact, Message
from threadkeep.storage.statements import Sourced
from threadkeep.storage.users import User

MOST_FACTS = 30
_ALSO_ASKED = {"works_at": "works_as", "works_as": "works_at", "likes": "favorite_topic"}


def facts_answering(known: Knowledge, text: str) -> list[Fact]:
    found = (fact for asked in find_fact_questions(text) for fact in facts_asked_for(known, asked))
    return list(dict.fromkeys(found))[-MOST_FACTS:]


def facts_asked_for(known: Knowledge, asked: FactQuestion) -> list[Fact]:
    """`of` is a name, or a link of the user's such as "brother"."""
    links = [link for kin in same_kin(asked.of) for link in known.of(USER, kin)] if asked.of else []
    if links and asked.relation == "name":
        return links
    wanted = [asked.relation, *filter(None, [_ALSO_ASKED.get(str(asked.relation))])]
    if links:
        return [fact for link in links for relation in wanted for fact in known.of_linked(link, relation)]
    return [fact for relation in wanted for fact in known.of(asked.of or USER, relation)]


def facts_named_in(known: Knowledge, question: str) -> list[Fact]:
    """The user's facts whose value it names. One that was set directly is in no message that a search finds."""
    mentioned = known.mentioning(content_words(question, None)) if has_first_person(question) else []
    named = (fact for fact in mentioned if fact.subject == USER and spaced(fact.value) in spaced(question))
    return [fact for fact in named if known.was_corrected(fact)]


def facts_put_to_us(known: Knowledge, question: str) -> list[Fact]:
    """For a question that reads as a statement, "Eu gosto de chá?": the fact that it states, or its opposite."""
    return [
        fact
        for said in find_statements(question.rstrip("?？吗 "))
        for relation in filter(None, [said.relation, opposite(said.relation)])
        for fact in known.of(said.subject, relation)
        if value_key(fact.value, relation) == value_key(said.value, relation)
    ]


def said_since(archive: Archive, recaller: Recaller, user: User, facts: Sequence[Fact], question: str) -> list[Message]:
    known = archive.knowledge(user)
    doubts = [doubt for fact in facts for doubt in known.doubts(fact) if _is_plausible(doubt, recaller.embedder)]
    found = [*archive.by_id(user, (doubt.source for doubt in doubts)).values()]
    found += later.naming_values(recaller, user, known, [fact for fact in facts if fact.relation != "name"])
    language = detect_language(question) or DEFAULT_LANGUAGE
    found += [
        hit
        for hit in relevant(recaller.find(user, question, 2 * later.MOST_LATER), recaller.embedder)
        if any(fact.relation != "name" and later.may_change(hit, fact, known) for fact in facts)
        and not (is_about_another(hit.text, question, language) or find_statements(hit.text))
    ]
    return later.latest(found)


def said_instead(archive: Archive, user: User, question: str, embedder: Embedder | None) -> list[Message]:
    """For what no fact answers: the guesses, and what ended the last fact if it says more than that."""
    known, ids = archive.knowledge(user), []
    ending: set[str] = set()
    for asked in find_fact_questions(question):
        relation = asked.of if asked.of and asked.relation == "name" else None if asked.of else asked.relation
        if relation and not facts_asked_for(known, asked):
            ended_by, guesses = known.open_matter(relation)
            if ended_by and ended_by.statement.value:
                ending.add(ended_by.source)
            elif ended_by:  # "my new favourite is…" names what the rules did not read
                ids.append(ended_by.source)
            ids += [
                guess.source
                for guess in guesses
                if guess.statement.relation == "name" or _is_plausible(guess, embedder)
            ]
    said = archive.by_id(user, [*ending, *ids]).values()
    return later.latest(m for m in said if m.role == "user" and (m.id not in ending or _says_more(m.text)))


def _says_more(text: str) -> bool:
    return len(own_clauses(text, detect_language(text) or DEFAULT_LANGUAGE)) > 1


def _is_plausible(doubt: Sourced, embedder: Embedder | None) -> bool:
    """ "I'm Bulgarian" is no reason to doubt a name, nor "we moved to Linux" to doubt a home."""
    said = doubt.statement
    if said.value and said.relation == "name":
        return is_known(said.value, said.relation)
    if said.value and said.relation == "lives_in" and embedder and not is_known(said.value, said.relation):
        with suppress(ModelError):
            if embedder.available() and said.value.isascii():
                return sounds_like_a_place(said.value, embedder)
    return True
