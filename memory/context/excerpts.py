"""Which parts of a long message to quote."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from itertools import takewhile

from threadkeep.language.catalog import DEFAULT_LANGUAGE
from threadkeep.language.detect import detect_language
from threadkeep.language.requests.scope import is_small_talk, scope_of
from threadkeep.language.sentences import sentence_places
from threadkeep.language.spelling import plain
from threadkeep.language.words import content_words, is_han, stems
from threadkeep.models.tokens import clip_to_tokens, estimate_tokens
from threadkeep.records import Excerpt, Message

Place = tuple[int, int]

_LOOKED_AT = 100_000  # characters
_PIECE = 220  # characters
_MOST_TERMS = 48
_OPENING = 1.0  # people say first what a message is about
_FENCE = re.compile("```")
_NEXT_PIECE = 0.6  # of a piece's worth goes to the one after it, so that an excerpt reads on
_EXCLAMATION = re.compile(r"[^\d,，]{1,20}[!！]")  # "Great question!"
_LEAST_POINTS, _POINT_WORTH, _FRAMING_SHARE = 2, 0.2, 0.4
_POINT = re.compile(r"^(#+ |\d+[.)、]|[-*•] )", re.MULTILINE)  # a heading, or an item of a list that is not nested
_LABEL = re.compile(r"#+ .*|\d+\.|.*\*\*:?")


def excerpt(message: Message, question: str, tokens: int) -> Excerpt:
    """The pieces with most of the question's words, in about `tokens`."""
    text = message.text[:_LOOKED_AT]
    if len(text) <= 6 * tokens and estimate_tokens(text) <= tokens * 1.2:  # a cut would save next to nothing
        return Excerpt.of(message, [(0, len(text))])
    pieces = list(_pieces(text))
    worth = _worth(text, pieces, question, message.role)
    chosen: list[Place] = []
    for number in sorted(range(len(pieces)), key=lambda number: -worth[number]):
        if chosen and worth[number] < 0:
            break
        start, end = pieces[number]
        cost = estimate_tokens(text[start:end])
        if cost > tokens:
            if not chosen or tokens >= cost / 2:
                part = clip_to_tokens(text[start:end], tokens)
                chosen.append((start, start + len(part.rpartition(" ")[0] or part)))
            break
        chosen.append((start, end))
        tokens -= cost
    return Excerpt.of(message, _joined(text, sorted(chosen)) or [(0, 0)])


def _pieces(text: str) -> Iterator[Place]:
    """Sentences, the long ones cut at a comma or a space."""
    for start, end in _with_labels(text):
        while end - start > _PIECE:
            middle, limit = start + _PIECE // 2, start + _PIECE
            cut = text.rfind(", ", middle, limit) + 1 or max(text.rfind(" ", middle, limit), 0) or limit
            yield start, cut
            start = cut + (text[cut] == " ")
        yield start, end


def _in_code(text: str, pieces: list[Place]) -> Iterator[int]:
    fences = [fence.start() for fence in _FENCE.finditer(text)]
    for number, (start, _) in enumerate(pieces):
        if bisect_right(fences, start) % 2 or text.startswith("```", start):
            yield number


def _with_labels(text: str) -> Iterator[Place]:
    """Sentences. A heading, or an item's number or label, says little alone, so it goes with the next one."""
    labels: list[Place] = []
    for start, end in sentence_places(text):
        labels.append((start, end))
        if end - labels[0][0] > _PIECE // 2 or not _LABEL.fullmatch(text, start, end):
            yield labels[0][0], end
            labels.clear()
    if labels:
        yield labels[0][0], labels[-1][1]


def _worth(text: str, pieces: list[Place], question: str, role: str) -> list[float]:
    """Below zero for a piece that is not worth its room."""
    starts = [start for start, _ in pieces]
    matches = (word for word in _wanted(question).finditer(plain(text)) if _begins_word(text, word.start()))
    found = {(bisect_right(starts, word.start()) - 1, word[0]) for word in matches}
    spread = Counter(word for _, word in found)
    worth = [0.0] * len(pieces)
    for number, word in sorted(found):
        worth[number] += spread[word] ** -0.5
    is_overview = scope_of(question).overview  # it wants the gist, which a reply too has at its opening, and in prose
    courtesies = len(list(takewhile(lambda place: _is_courtesy(text[slice(*place)], role), pieces[:-1])))
    opening = _OPENING if role == "user" or is_overview else _OPENING / 10
    for number in range(len(pieces)):
        worth[number] += _NEXT_PIECE * worth[number - 1] if number else 0
        worth[number] += opening * (1 + max(worth)) if number == courtesies else 0
    if role == "assistant" and not is_overview:
        _favour_advice(text, pieces, worth)
    for number in (*range(courtesies), *(_in_code(text, pieces) if is_overview else ())):
        worth[number] = -1
    return worth


def _begins_word(text: str, at: int) -> bool:
    """Also inside a name in camelCase, and anywhere in Chinese."""
    before = text[at - 1 : at]
    return not before.isalnum() or is_han(before) or is_han(text[at]) or (text[at].isupper() and not before.isupper())


def _is_courtesy(piece: str, role: str) -> bool:
    return (role == "assistant" and _EXCLAMATION.fullmatch(piece) is not None) or is_small_talk(piece)


def _favour_advice(text: str, pieces: list[Place], worth: list[float]) -> None:
    """A reply's first and last words repeat the question's, while its steps and options have words of their own."""
    points = [number for number, (start, _) in enumerate(pieces) if _POINT.match(text, start)]
    if len(points) < _LEAST_POINTS:
        return
    last_paragraph = text.rstrip().rfind("\n\n")
    for number, (start, _) in enumerate(pieces):
        if number < points[0] or pieces[points[-1]][0] < last_paragraph < start:
            worth[number] = worth[number] * _FRAMING_SHARE - _POINT_WORTH
    for number in points:
        worth[number] += _POINT_WORTH


@lru_cache(maxsize=16)
def _wanted(question: str) -> re.Pattern[str]:
    """Finds the question's words by their stems, which is far quicker than stemming the text."""
    language = detect_language(question) or DEFAULT_LANGUAGE
    found = list(dict.fromkeys(stems(content_words(question[:2_000], language), language)))[:_MOST_TERMS]
    cut = (stem.removesuffix("i") if len(stem) > 4 else stem for stem in found)
    return re.compile("|".join(map(re.escape, sorted(cut, key=len, reverse=True))) or "(?!)")


def _joined(text: str, places: list[Place]) -> list[Place]:
    joined: list[Place] = []
    for start, end in places:
        if joined and not text[joined[-1][1] : start].strip():
            joined[-1] = joined[-1][0], end
        else:
            joined.append((start, end))
    return joined
