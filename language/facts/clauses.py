"""The clauses of a message in which the writer asserts something: not asks, supposes, quotes or reports it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from threadkeep.language.phrases import phrases
from threadkeep.language.sentences import sentences
from threadkeep.language.spelling import plain, tidy

_LONGEST_SENTENCE = 600
_NOT_PROSE = re.compile(r"```.*?(?:```|\Z)|`[^`\n]{1,500}`|^(?:>|    |\t)[^\n]*", re.DOTALL | re.MULTILINE)
_QUOTED = re.compile(r"""["“„«「『][^"“”„«»「」『』]{1,2000}["”“»」』]|(?<!\w)['‘][^'‘’\n]{1,500}['’](?!\w)""")
_BREAK_MARKS = re.compile(r"[.!?。！？\n,，;；:：]")
_END_MARKS = " .!?。！？…~"


@dataclass(frozen=True)
class Clause:
    written: str
    simple: str  # its plain spelling, of the same length

    @classmethod
    def of(cls, written: str) -> "Clause":
        return cls(written, plain(written))

    def after(self, start: int) -> "Clause":
        return Clause(self.written[start:], self.simple[start:])


def prose_sentences(text: str) -> list[str]:
    """The sentences outside code and quotations. A quotation of a few words stays: it may be a title."""
    if any(mark in text for mark in ("`", ">", "    ", "\t")):
        text = _NOT_PROSE.sub("\n\n", text.lstrip())
    text = _QUOTED.sub(lambda quote: '"…"' if _is_speech(quote[0]) else quote[0], text)
    return [sentence for sentence in sentences(text) if len(sentence) <= _LONGEST_SENTENCE]


def _is_speech(quotation: str) -> bool:
    return quotation.count(" ") > 4 or _BREAK_MARKS.search(quotation) is not None


def asserted_clauses(sentence: str, language: str) -> Iterator[Clause]:
    whole = Clause.of(tidy(sentence))
    if phrases(language, "statements", "unreal").within(whole.simple):
        return
    pieces = phrases(language, "statements", "clause_break").split(whole.simple, whole.written)
    asks = "?" in whole.simple[-3:] and not phrases(language, "statements", "polite_request").within(whole.simple)
    if asks:  # the last clause asks; a mere "right?" makes the one before it ask too
        last = plain(pieces.pop()).strip(_END_MARKS)
        if phrases(language, "statements", "question_tag").whole(last):
            return
    for piece in pieces:
        clause = Clause.of(piece.strip(_END_MARKS))
        if phrases(language, "statements", "reporting").within(clause.simple):
            return
        yield clause.after(phrases(language, "statements", "filler").skip(clause.simple))
