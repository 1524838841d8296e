"""Summaries and excerpts made of a text's own sentences."""

import heapq
import math
import re
from collections import Counter

from threadkeep.language.catalog import DEFAULT_LANGUAGE
from threadkeep.language.detect import detect_language
from threadkeep.language.sentences import sentence_places, sentences
from threadkeep.language.topics import main_topics
from threadkeep.language.words import content_words, is_han, stems
from threadkeep.records import Summary

__all__ = ["best_excerpt", "sentences", "summarize_extractively"]

# The most sentences of a summary, and the largest share of the text's sentences.
_SIZES = {"short": (2, 0.2), "medium": (5, 0.4), "long": (12, 0.7)}
_CANDIDATES = 300
_KEY_POINTS = 5
_LONGEST_SENTENCE = 500
_FULL_SENTENCE_TERMS = 5
_OPENING_BONUS = 1.3
_MARKUP = re.compile(r"^(?:#{1,6}|[-*•>]) ")
_CUT = "…"


def summarize_extractively(text: str, length: str) -> Summary:
    """The most central sentences that do not repeat each other, in their order."""
    language = detect_language(text) or DEFAULT_LANGUAGE
    distinct = list(dict.fromkeys(" ".join(sentence.split()) for sentence in sentences(text)))
    ranked = _ranked(distinct, [_terms(sentence, language) for sentence in distinct], _size(length, len(distinct)))

    def in_order(chosen: list[int]) -> tuple[str, ...]:
        return tuple(_shortened(_MARKUP.sub("", distinct[index]), _LONGEST_SENTENCE) for index in sorted(chosen))

    joined = "".join(sentence if sentence[-1:] in "。！？" else f"{sentence} " for sentence in in_order(ranked))
    return Summary(joined.strip(), in_order(ranked[:_KEY_POINTS]), main_topics(text, language), extractive=True)


def best_excerpt(text: str, query: str, most_chars: int) -> str:
    """At most `most_chars` of the text: the run of sentences that holds most of the query's words."""
    if len(text) <= most_chars:
        return text
    room = most_chars - 2 * len(_CUT)
    places = [piece for place in sentence_places(text) for piece in _pieces(text, *place, room)] if room > 0 else []
    if not places:
        return _CUT[: max(0, most_chars)]
    language = detect_language(text) or DEFAULT_LANGUAGE
    wanted = _terms(query, language)
    first, last = _best_run(places, [_terms(text[start:end], language) & wanted for start, end in places], room)
    return _CUT * (first > 0) + text[places[first][0] : places[last][1]].strip() + _CUT * (last < len(places) - 1)


def _terms(text: str, language: str) -> frozenset[str]:
    return frozenset(stems(content_words(text, language), language))


def _size(length: str, available: int) -> int:
    size = 0
    for name, (most, share) in _SIZES.items():
        size = max(size + 1, min(most, round(available * share)))
        if name == length:
            break
    return min(size, available)


def _ranked(texts: list[str], terms: list[frozenset[str]], count: int) -> list[int]:
    """The best sentences, best first. Once a term is covered it counts for less, which keeps repetition out."""
    spread = Counter(term for sentence in terms for term in sentence if len(term) > 1 or not is_han(term))
    weights = {term: math.log(0.2 + seen) * math.log(1 + len(terms) / seen) for term, seen in spread.items()}

    def score(index: int) -> float:
        sentence = terms[index]
        central = math.fsum(weights.get(term, 0) for term in sentence) / math.sqrt(len(sentence) or 1)
        is_whole = texts[index].rstrip("\"'”’)")[-1:] in ".!。！"  # not a heading, a question or a table's row
        bonus = _OPENING_BONUS if index < 2 else 1
        return central * min(1, len(sentence) / _FULL_SENTENCE_TERMS) * (bonus if is_whole else 0.4)

    candidates = heapq.nlargest(_CANDIDATES, range(len(texts)), key=score)
    chosen: list[int] = []
    while len(chosen) < count:
        best = max(candidates, key=score)
        candidates.remove(best)
        chosen.append(best)
        weights.update({term: weights[term] * 0.4 for term in terms[best] if term in weights})
    return chosen


def _shortened(sentence: str, most_chars: int) -> str:
    return (
        sentence if len(sentence) <= most_chars else sentence[: _break_before(sentence, 0, most_chars)].rstrip() + _CUT
    )


def _break_before(text: str, start: int, end: int) -> int:
    return text.rfind(" ", (start + end) // 2, end) + 1 or end


def _pieces(text: str, start: int, end: int, room: int) -> list[tuple[int, int]]:
    """A sentence, in several pieces if it is too long to be shown whole."""
    if end - start <= room:
        return [(start, end)]
    cuts, step = [start], max(1, room // 2)
    while end - cuts[-1] > step:
        cuts.append(_break_before(text, cuts[-1], cuts[-1] + step))
    return list(zip(cuts, [*cuts[1:], end], strict=True))


def _best_run(places: list[tuple[int, int]], matches: list[frozenset[str]], room: int) -> tuple[int, int]:
    """The first and last sentence of the best window. Rare words count for more, and numbers twice."""
    spread = Counter(term for sentence in matches for term in sentence)
    weights = {term: math.log(1 + len(places) / seen) * (1 + term.isdigit()) for term, seen in spread.items()}
    inside: Counter[str] = Counter()
    best, best_score, after = (0, 0), -1.0, 0
    for first, (start, _) in enumerate(places):
        while after < len(places) and places[after][1] - start <= room:
            inside.update(matches[after])
            after += 1
        if matches[first] or not spread:
            score = math.fsum(weights[term] for term in inside)
            if score > best_score:
                best, best_score = (first, after - 1), score
        for term in matches[first]:
            inside[term] -= 1
            if not inside[term]:
                del inside[term]
    return best
