"""The words and phrases that a text is about."""

import re
from collections import Counter
from collections.abc import Iterator

from threadkeep.language.phrases import word_set
from threadkeep.language.words import HAN, fold, is_han, stems, stop_words

_SAMPLE_CHARS = 200_000
_FEWEST, _MOST = 3, 6
_PIECE = re.compile(rf"[{HAN}]+|[^\W\d_{HAN}](?:[^\W_{HAN}]|-(?=\w))*|\S")
_LONGEST_HAN_PHRASE = 4


def main_topics(text: str, language: str) -> tuple[str, ...]:
    """Up to six, as they were written, the most frequent first. No two share a word."""
    counts: Counter[tuple[str, ...]] = Counter()
    spelled: dict[tuple[str, ...], str] = {}
    for key, written in _candidates(_sample(text), language):
        counts[key] += 1
        spelled.setdefault(key, written)

    def weight(key: tuple[str, ...]) -> tuple[float, bool, int]:
        # A phrase says more than its words, but only repetition shows that it is a phrase.
        repeated = counts[key] * len(key) if counts[key] > 1 else 1 / len(key)
        return repeated, spelled[key][0].isupper(), len(spelled[key])

    topics: list[str] = []
    used: set[str] = set()
    for key in sorted(counts, key=weight, reverse=True):
        if len(topics) == _MOST or (len(topics) >= _FEWEST and counts[key] == 1):
            break
        if used.isdisjoint(key):
            topics.append(spelled[key])
            used.update(key)
    return tuple(topics)


def _sample(text: str) -> str:
    step = max(1, len(text) // _SAMPLE_CHARS) * 2_000
    return text if step == 2_000 else "\n".join(text[start : start + 2_000] for start in range(0, len(text), step))


def _candidates(text: str, language: str) -> Iterator[tuple[tuple[str, ...], str]]:
    """Each word and pair of words that could be a topic, with what identifies it."""
    vague = stop_words(language) | word_set(language, "summaries", "vague")
    before: tuple[str, str] | None = None
    for word in _PIECE.findall(text):
        folded = fold(word)
        if is_han(word):
            yield from _han_phrases(word, vague)
        if is_han(word) or folded in vague or not (len(word) > 2 or (len(word) == 2 and word.isupper())):
            before = None
            continue
        stem = stems([folded], language)[0]
        yield (stem,), word
        if before:
            yield (before[0], stem), f"{before[1]} {word}"
        before = stem, word


def _han_phrases(run: str, vague: frozenset[str]) -> Iterator[tuple[tuple[str, ...], str]]:
    for start in range(len(run) - 1):
        for end in range(start + 2, min(start + _LONGEST_HAN_PHRASE, len(run)) + 1):
            if run[start] in vague or run[end - 1] in vague or run[end - 2 : end] in vague:
                break
            yield tuple(run[start:end]), run[start:end]
