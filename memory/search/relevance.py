"""Whether a hit is near enough to a question to be given as its answer. The best hit may still be no answer."""

import re
from contextlib import suppress

from threadkeep.errors import ModelError
from threadkeep.language.detect import detect_language
from threadkeep.language.requests.parts import codes_in, has_code, is_identifier
from threadkeep.language.requests.subjects import date_words, essential_words, is_light
from threadkeep.language.words import is_han, words
from threadkeep.memory.search.evidence import cosines
from threadkeep.memory.search.lexicon import SAME
from threadkeep.memory.search.question import Question
from threadkeep.memory.search.recaller import Recalled
from threadkeep.memory.search.search import Match, above_chance
from threadkeep.models.embedding.embedder import Embedder
from threadkeep.records import Hit

# Similarities, where 0 is an unrelated sentence's and 1 the same meaning's.
_SURE = 0.7
_BY_MEANING_ALONE = 0.37
_WITH_SOME_WORDS = 0.25
_WORD_TO_MESSAGE = 0.2
_PASSAGE_BY_MEANING = 0.5
_PASSAGE = 0.42  # of the question's words
_PASSAGE_WITH_MEANING = 0.36  # of two parts words and one part similarity
_LEADING_PASSAGE, _LEAD = 0.3, 2.0
_LONG_TEXT = 300  # characters; so long a text is near to no single word
_MOST_JUDGED_BY_MEANING = 3


def relevant(recalled: Recalled, embedder: Embedder | None) -> list[Hit]:
    if recalled.result.strict:
        return [hit for hit, _ in recalled.hits]
    question = recalled.result.question
    hits = _with_same_codes(recalled.hits, question)
    subject = _subject(question)
    essential = essential_words(question.text, question.language)
    nearest = sorted((match.similarity for _, match in recalled.hits), reverse=True)[:_MOST_JUDGED_BY_MEANING]
    if any(term.followed for term in question.terms):  # it is near to what it follows, whether it answers or not
        with_a_word = [pair for pair in hits if any(pair[1].strengths[place] for place in subject)]
        if subject and not with_a_word:
            return [hit for hit, _ in hits[:_MOST_JUDGED_BY_MEANING] if _is_about(hit, subject, embedder, question)]
        hits = with_a_word or hits
    passages = [pair for pair in hits if pair[0].document]
    if subject and passages and not (_passage_answers(*passages[0], question) or _leads(passages, question)):
        hits = [pair for pair in hits if not pair[0].document]  # if the best is no answer, a lesser one is chance
    return [
        hit
        for hit, match in hits
        if (subject and passages and hit is passages[0][0])
        or (
            _about_whom_it_names(hit, question)
            and _answers(
                hit, match, question, subject, essential, embedder if match.similarity >= nearest[-1] else None
            )
        )
    ]


def with_every_word(recalled: Recalled) -> list[Hit]:
    """The hits that have each word of the subject in one of its own forms: not misspelt, nor inside another."""
    subject = _subject(recalled.result.question)
    return [hit for hit, match in recalled.hits if subject and all(match.strengths[at] == SAME for at in subject)]


def _with_same_codes(hits: list[tuple[Hit, Match]], question: Question) -> list[tuple[Hit, Match]]:
    """Invoice 053 is no answer about invoice 054. A message with no digits may still spell a number out."""
    dated = date_words(question.text, question.language) if question.days else set()
    codes = [code for code in codes_in(question.text) if not dated.issuperset(words(code))]

    def has(hit: Hit, code: str) -> bool:
        if has_code(hit.text, code):
            return True
        others = codes_in(hit.text)
        if hit.document:  # it has many numbers, and only a code of the same form speaks against it
            return not (is_identifier(code) and _form(code) in map(_form, others))
        return not (is_identifier(code) or others)

    return [pair for pair in hits if all(has(pair[0], code) for code in codes)]


def _form(code: str) -> str:
    return re.sub(r"\d+", "0", code)


def _leads(passages: list[tuple[Hit, Match]], question: Question) -> bool:
    """With no meaning to go by, a passage that stands far above the next needs fewer of the words."""
    if question.vector is not None or len(passages) < 2:
        return False
    (best, match), (second, _) = passages[:2]
    enough = match.coverage >= _LEADING_PASSAGE and sum(map(bool, match.strengths)) > 2
    return enough and best.score - second.score >= _LEAD


def _passage_answers(hit: Hit, match: Match, question: Question) -> bool:
    """A passage has many words by chance, so here the rare ones decide, and those that no passage has count against."""
    if match.coverage <= 0.5 and sum(map(bool, match.strengths)) < 2 and match.similarity < _BY_MEANING_ALONE:
        return False
    if question.vector is None:
        return match.coverage >= _PASSAGE
    translated = question.language not in (None, detect_language(hit.text))  # it can share no words
    by_meaning = match.similarity >= (_BY_MEANING_ALONE if translated else _PASSAGE_BY_MEANING)
    return by_meaning or (2 * match.coverage + match.similarity) / 3 >= _PASSAGE_WITH_MEANING


def _is_about(hit: Hit, subject: dict[int, str], embedder: Embedder | None, question: Question) -> bool:
    asked = list(subject.values())
    return bool(
        embedder and question.vector is not None and _implies(hit.text, asked, asked, embedder, question.language)
    )


def asks_only_when(question: Question) -> bool:
    """ "What did I say yesterday?" is answered by all that was said then."""
    return bool(question.days) and not _subject(question)


def _subject(question: Question) -> dict[int, str]:
    """The terms that say what is asked, by their place. A follow-up with none of its own asks what it follows."""
    dated = date_words(question.text, question.language) if question.days else set()
    telling = {
        place: term
        for place, term in enumerate(question.terms)
        if not (is_light(term.word, question.language) or (is_han(term.word) and len(term.word) > 1))
        and not (question.days and (term.word.isdigit() or term.word in dated))
    }
    own = {place: term.word for place, term in telling.items() if not term.followed}
    return own or {place: term.word for place, term in telling.items()}


def _about_whom_it_names(hit: Hit, question: Question) -> bool:
    return not question.names or not set(question.names).isdisjoint(words(f"{hit.speaker} {hit.text}"))


def _answers(
    hit: Hit, match: Match, question: Question, subject: dict[int, str], essential: set[str], embedder: Embedder | None
) -> bool:
    if not subject:
        on_the_day = any(span.includes(hit.at.date()) for span in question.days)
        least = _WITH_SOME_WORDS if all(match.strengths) else _BY_MEANING_ALONE
        return on_the_day or (match.similarity >= least and any(match.strengths))
    if hit.document:
        return _passage_answers(hit, match, question)
    missing = [word for place, word in subject.items() if not match.strengths[place]]
    found = 1 - len(missing) / len(subject)
    needed = [word for word in missing if word in essential]
    if match.similarity >= _SURE or (
        not needed and (found > 0.5 or (found == 0.5 and essential & {*subject.values()}))
    ):
        return True
    if match.similarity < (_WITH_SOME_WORDS if any(match.strengths) else _BY_MEANING_ALONE):
        return False
    if len(hit.text) > _LONG_TEXT:
        return found >= 0.5 or match.similarity >= _BY_MEANING_ALONE
    return embedder is not None and _implies(hit.text, needed, missing, embedder, question.language)


def _implies(text: str, needed: list[str], missing: list[str], embedder: Embedder, language: str | None) -> bool:
    """ "I drive a Volvo" is near to "car", while "my phone number is…" is not near to "passport"."""
    asked = ["".join(missing)] if is_han(missing[0]) else needed or missing
    with suppress(ModelError):
        vectors = embedder.documents([text, *asked])
        near = [above_chance(cosines(vectors[:1], word), embedder, word, language)[0] for word in vectors[1:]]
        return bool((min(near) if needed else max(near)) >= _WORD_TO_MESSAGE)
    return False
