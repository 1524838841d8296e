"""What a message states in plain words. An ambiguous form gives only a guess."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from threadkeep.language.catalog import DEFAULT_LANGUAGE, languages
from threadkeep.language.detect import opening_language
from threadkeep.language.facts.clauses import asserted_clauses, prose_sentences
from threadkeep.language.facts.frames import Framing, frames_next, framing, game_change
from threadkeep.language.facts.kin import opens_with_kin
from threadkeep.language.facts.reader import Reader
from threadkeep.language.facts.relations import CORRECTS_LAST, FRAMES_NEXT, GAME, favorite, is_single
from threadkeep.language.facts.support import has_other_subject
from threadkeep.language.phrases import WORD_START, phrases, word_set
from threadkeep.language.requests.commands import is_no
from threadkeep.language.spelling import plain, tokens
from threadkeep.records import USER, Statement

LONGEST_MESSAGE = 10_000  # anything longer was pasted, and its "I" is seldom the user
_LONGEST_NEWS = 300  # a longer message has a word such as "joined" by chance
_LONGEST_CORRECTION = 80


def find_statements(
    text: str, known: Collection[str] = (), own_names: Collection[str] = (), year: int | None = None
) -> list[Statement]:
    """What the writer says in that `year` about themselves, and about the people whose names are `known`.

    "Actually it's Samira" gives a name only if it is like one of `own_names`, those that the writer has had.
    """
    if len(text) > LONGEST_MESSAGE:
        return []
    simple = plain(text)
    names = [name for name in known if name != USER and plain(name) in simple]
    spoken = list(languages()) if names else _languages_to_try(text, simple)

    def read(part: str) -> list[Statement]:
        return [said for language in spoken for said in Reader(language, names, own_names, year).read(part)]

    statements = read(text)
    # Most messages state nothing, and then it does not matter whose words they are.
    if (statements or ":" in simple) and (framed := framing(text)) != Framing(text, len(text)):
        doubtful = read(framed.own[framed.sure_until :])
        statements = [*read(framed.own[: framed.sure_until]), *(replace(said, sure=False) for said in doubtful)]
    return list(dict.fromkeys(statements))


def find_signals(text: str, found: Collection[Statement]) -> Iterator[Statement]:
    """Statements with no value: that the message changes something that `found` leaves open, or frames later ones."""
    if (begins := game_change(text)) is not None:
        yield Statement(USER, GAME, "", holds=begins, sure=False)
    language = opening_language(text) or DEFAULT_LANGUAGE
    if len(text) <= LONGEST_MESSAGE:
        yield from _ended_favorites(text, language, found)
    if len(text) > _LONGEST_NEWS:
        return
    if frames_next(text):
        yield Statement(USER, FRAMES_NEXT, "", sure=False)
    simple = plain(text.strip())
    corrects = len(text) <= _LONGEST_CORRECTION and phrases(language, "statements", "corrects").starting(simple)
    if corrects and not any(statement.sure for statement in found) and not (simple.endswith("?") or is_no(text)):
        yield Statement(USER, CORRECTS_LAST, "", sure=False)
    matters = phrases(language, "statements", "matter", WORD_START)
    if matters.within(simple):
        settled = {statement.relation for statement in found if statement.holds}
        own = [clause for clause in own_clauses(text, language) if not has_other_subject(clause, language)]
        touched = dict.fromkeys(match.meaning for clause in own for match in matters.each(plain(clause)))
        if not opens_with_kin(text) or "partner" in touched:
            yield from (Statement(USER, relation, "", sure=False) for relation in touched if relation not in settled)


def _ended_favorites(text: str, language: str, found: Collection[Statement]) -> Iterator[Statement]:
    """ "My new favourite band…" ends the old one. With no kind named, it may correct the message before it."""
    news = phrases(language, "statements", "new_favorite", WORD_START)
    for clause in own_clauses(text, language) if news.within(plain(text)) else ():
        for match in news.each(plain(clause)):
            if not (thing := match.part("thing", clause)):
                yield Statement(USER, CORRECTS_LAST, "", sure=False)
            elif is_single(relation := favorite(thing, language)) and all(s.relation != relation for s in found):
                yield Statement(USER, relation, "", holds=False)


def own_clauses(text: str, language: str) -> list[str]:
    """What the writer asserts in their own words."""
    said = prose_sentences(framing(text).own)
    return [clause.written for sentence in said for clause in asserted_clauses(sentence, language) if clause.written]


def _languages_to_try(text: str, simple: str) -> list[str]:
    """The one it is in, and any other in which it says "I"."""
    detected, words = opening_language(text), set(tokens(simple))
    own = (code for code in languages() if not word_set(code, "claims", "oneself").isdisjoint(words))
    return list(dict.fromkeys([detected, *own])) if detected else list(languages())
