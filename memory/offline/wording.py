"""Facts and quotations as the sentences of a reply."""

import re
from collections.abc import Sequence

from threadkeep.language.catalog import say
from threadkeep.language.facts.relations import describe
from threadkeep.language.summaries import best_excerpt
from threadkeep.memory.archive.quoting import day_of, source_of
from threadkeep.records import Fact, Message, Statement

_QUOTED_CHARS = 600
_PASSAGE_CHARS, _SHARED_CHARS = 700, 400  # of one passage, and of each of two
_HEADING_MARKS = re.compile(r"\A#{1,6} +")  # a heading begins its passage; a later mark may be a comment in code


def quotation(message: Message, question: str, language: str, alone: bool = True, later: bool = False) -> str:
    if message.document:
        text = best_excerpt(
            _without_heading(message.text, message), question, _PASSAGE_CHARS if alone else _SHARED_CHARS
        )
        return say(language, "document_says", document=source_of(message), text=text)
    text, date = best_excerpt(message.text, question, _QUOTED_CHARS), day_of(message)
    if message.owner:
        return say(language, "document_says", document=source_of(message), text=text)
    if message.speaker and message.speaker not in ("user", "assistant"):
        return say(language, "someone_said", speaker=message.speaker, date=date, text=text)
    own = "later_said" if later else "you_said"
    return say(language, own if message.role == "user" else "i_said", date=date, text=text)


def _without_heading(text: str, passage: Message) -> str:
    """The passage's heading is named beside it already."""
    first, _, rest = (_HEADING_MARKS.sub("", text) if passage.place else text).partition("\n")
    is_named = passage.place and first.strip() and str(passage.place).endswith(first.strip())
    return rest.strip() if is_named and rest.strip() else f"{first}\n{rest}".strip()


def described(facts: Sequence[Fact | Statement], language: str) -> str:
    values: dict[tuple[str, str, str | None], list[str]] = {}
    for fact in facts:
        kin = fact.kin if isinstance(fact, Fact) else None
        values.setdefault((fact.subject, fact.relation, kin), []).append(fact.value)
    separator = say(language, "list_separator")
    return " ".join(
        describe(subject, relation, separator.join(same), language, kin)
        for (subject, relation, kin), same in values.items()
    )
