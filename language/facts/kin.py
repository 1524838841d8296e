"""Whose affairs a text is about: the writer's, or those of one of their people or pets."""

from collections.abc import Collection

from threadkeep.language.catalog import languages
from threadkeep.language.facts.relations import PARTNERS, PETS
from threadkeep.language.facts.support import has_first_person
from threadkeep.language.phrases import Found, phrases, vocabulary
from threadkeep.language.spelling import plain

_LONGEST = 300  # a longer text is about more than one thing


def kin_in(found: Found, language: str) -> str | None:
    """The relation that a match's `kin` part names. It is read in place: only "minha" tells avó from avô."""
    if "kin" not in found.places:
        return None
    start, end = found.places["kin"]
    kin = vocabulary(language, "terms", "kin").starting(found.text[:end], start)
    return kin.meaning if kin else None


def kin_named(text: str, language: str) -> set[str]:
    return {found.meaning for found in vocabulary(language, "terms", "kin").each(plain(text[:_LONGEST]))}


def same_kin(relation: str) -> Collection[str]:
    """A wife is a partner, and a dog is a pet."""
    return {"partner": PARTNERS, "pet": PETS}.get(relation, (relation,))


def is_about_another(text: str, question: str, language: str) -> bool:
    """Whether the text is about the sister when the question is about the brother, or about the one who asks."""
    asked, named = kin_named(question, language), kin_named(text, language)
    if len(text) > _LONGEST or not named:
        return False
    if not asked:
        owned = phrases(language, "questions", "of_kin").each(plain(text))
        return has_first_person(question) and any(found.part("thing") in plain(question) for found in owned)
    alike = {kin for kin in named if any((kin in PETS) == (other in PETS) for other in asked)}
    return bool(alike) and not any(kin in same_kin(other) or other in same_kin(kin) for kin in named for other in asked)


def opens_with_kin(text: str) -> bool:
    simple = plain(text[:_LONGEST])
    return any(phrases(language, "questions", "my_kin").starting(simple) for language in languages())
