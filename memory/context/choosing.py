"""Which hits deserve a place in a context. The budget is a ceiling, not a target."""

from collections.abc import Sequence

from threadkeep.language.requests.questions import is_bare_question
from threadkeep.language.requests.scope import Scope, is_small_talk
from threadkeep.memory.search.search import Match
from threadkeep.records import Hit

_MOST_QUESTIONS = 3
_MOST_GUESSES = 5
_CLOSE = 0.3  # in similarity
_LONG_REPLY = 1_000  # characters
_MOST_WORDS, _ALL_WORDS = 0.6, 0.9  # of the question's
_SCORE_GAP = 9.0  # below the third hit


def worth_quoting(
    pairs: Sequence[tuple[Hit, Match]], text: str, scope: Scope, is_personal: bool, is_pointed: bool
) -> list[Hit]:
    """`pairs` are best first, and may come from several indexes.

    A question `is_pointed` if it names a speaker, a day or a document, whose messages count whatever they mean.
    """
    asked = text.strip().casefold()
    pairs = [pair for pair in pairs if pair[0].role != "system" and pair[0].text.strip().casefold() != asked]
    pairs = [(hit, match) for hit, match in pairs if _has_most_words(match) or not is_small_talk(hit.text)]
    if not (scope.reply or scope.overview):
        telling = [pair for pair in pairs if not _only_asks(pair[0])]
        asking = [pair for pair in pairs if _only_asks(pair[0])]
        pairs = sorted([*telling, *asking[:_MOST_QUESTIONS]], key=lambda pair: -pair[0].score)
    if not (is_personal or is_pointed):  # a general question is near to something in any large archive
        pairs = [
            (hit, match)
            for rank, (hit, match) in enumerate(pairs)
            if _is_close(hit, match) or _is_reference_on_it(hit, match, rank) or (scope.advice and match.is_wish)
        ]
    if scope.count or scope.overview:
        return [hit for hit, _ in pairs]
    if not is_pointed and any(match.similarity for _, match in pairs) and none_is_close(pairs):
        # Meanings were compared, so these only share a word with it: "work" is in every chat about code.
        pairs = [pair for rank, pair in enumerate(pairs) if rank < _MOST_GUESSES or _may_bear(pair[1], scope)]
    best = max((hit.score for hit, _ in pairs[2:]), default=0)  # one or two may stand far above the rest
    return [hit for hit, match in pairs if hit.score >= best - _SCORE_GAP or _has_most_words(match)]


def none_is_close(pairs: Sequence[tuple[Hit, Match]]) -> bool:
    return all(match.similarity < _CLOSE for _, match in pairs)


def _may_bear(match: Match, scope: Scope) -> bool:
    has_all_words = match.coverage >= _ALL_WORDS and len(match.strengths) > 1
    return has_all_words or match.similarity >= _CLOSE / 2 or (scope.advice and match.is_wish)


def _only_asks(hit: Hit) -> bool:
    return hit.role == "user" and not hit.speaker and is_bare_question(hit.text)


def _is_close(hit: Hit, match: Match) -> bool:
    is_long_reply = hit.role == "assistant" and len(hit.text) > _LONG_REPLY  # it has most words by chance
    return match.similarity >= _CLOSE or match.coverage >= (_ALL_WORDS if is_long_reply else _MOST_WORDS)


def _has_most_words(match: Match) -> bool:
    return match.coverage >= _MOST_WORDS


def _is_reference_on_it(hit: Hit, match: Match, rank: int) -> bool:
    """Shared memory and documents are there to answer general questions, so less is asked of them."""
    is_reference = hit.owner is not None or (bool(hit.document) and rank == 0 and any(match.strengths))
    return is_reference and (match.similarity >= _CLOSE / 2 or match.coverage >= _MOST_WORDS / 2)
