"""What a question is about: the words that an answer must have, or have something like."""

import re
from functools import cache, lru_cache

from threadkeep.language.catalog import DEFAULT_LANGUAGE, languages
from threadkeep.language.phrases import phrases
from threadkeep.language.spelling import plain
from threadkeep.language.words import fold, spaced, stems, words

_FORMATS = {
    **{"pdf": (".pdf",), "word": (".docx",), "docx": (".docx",), "csv": (".csv",), "txt": (".txt",)},
    **{"html": (".html", ".htm"), "markdown": (".md", ".markdown")},
}
_CAPITALISED = re.compile(r"(?<=[^\W_] )[A-ZÀ-Þ]\w+")


def is_light(word: str, language: str | None) -> bool:
    """Whether a folded word only frames a question, as "put" does in "where did I put the key?"."""
    code = language or DEFAULT_LANGUAGE
    return stems([word], code)[0] in _light_stems(code)


def date_words(question: str, language: str | None) -> set[str]:
    """The words that only say which days are meant."""
    dates = phrases(language or DEFAULT_LANGUAGE, "dates", "forms").each(plain(question))
    return {word for found in dates for word in words(found.text[found.start : found.end])}


def named_day_words(question: str, language: str | None) -> set[str]:
    """Its "yesterday" or "today"."""
    days = phrases(language or DEFAULT_LANGUAGE, "dates", "named_day").each(plain(question))
    return {word for found in days for word in words(found.text[found.start : found.end])}


def names_document(question: str, name: str) -> bool:
    """By its file name, or by that name's words beside one such as "manual": "the security policy"."""
    asked, title = _spaced(question), _spaced(name.rpartition(".")[0] or name)
    if name.lower().endswith(".pdf") and " pdf " in asked and "." not in question[:-1]:  # "what does the PDF say?"
        return True
    if not title.strip() or title not in asked:
        return False
    if "." in name and name.casefold() in question.casefold():
        return True
    before, _, after = asked.partition(title)
    return not _document_words().isdisjoint([*before.split()[-1:], *title.split(), *after.split()[:1]])


def suffixes_named(text: str) -> tuple[str, ...]:
    """The endings of the files that "the PDF" or "the Word file" may be; empty if the text names no format."""
    return tuple(suffix for word in words(text) for suffix in _FORMATS.get(word, ()))


_spaced = lru_cache(maxsize=4_096)(spaced)


@cache
def _document_words() -> frozenset[str]:
    return frozenset(
        word for data in languages().values() for word in fold(data["search"].get("documents", "")).split()
    )


def essential_words(question: str, language: str | None) -> set[str]:
    """Its nouns, as far as capitals and determiners show them. "Passport number" is no other number."""
    data = languages()[language or DEFAULT_LANGUAGE]["search"]
    said, determiners = fold(question).split(), set(data.get("determiners", "").split())
    chains = "auxiliaries" in data and set(data["auxiliaries"].split()).isdisjoint(said)
    after = {word for at, before in enumerate(said) if before in determiners for word in said[at + 1 : at + 2 + chains]}
    return after | {fold(word) for word in _CAPITALISED.findall(question)}


@cache
def _light_stems(language: str) -> frozenset[str]:
    return frozenset(stems(fold(languages()[language]["search"]["light"]).split(), language))
