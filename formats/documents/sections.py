"""What a reader makes of a file: sections, each under its path of headings."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from threadkeep.errors import FormatError
from threadkeep.formats import limits
from threadkeep.formats.documents.tables import Table
from threadkeep.records import Passage


class Lines(NamedTuple):
    """The body of a table or a code block. It is cut between lines, and each later part repeats its `opening`."""

    start: int
    end: int
    opening: str


@dataclass(frozen=True)
class Section(Passage):
    lines: tuple[Lines, ...] = ()


class Heading(NamedTuple):
    text: str
    level: int  # a title is 0
    is_shown: bool = True  # "slide 3" is a place, but no text


class Code(NamedTuple):
    text: str


Block = str | Heading | Table | Code


class Outline:
    """The headings that are open at some point of a document."""

    def __init__(self) -> None:
        self._open: list[Heading] = []

    def enter(self, heading: Heading) -> None:
        self._open = [*(above for above in self._open if above.level < heading.level), heading]

    def section(self, text: str, lines: Iterable[Lines] = ()) -> Section:
        *parents, place = [heading.text for heading in self._open] or [""]
        return Section(text, place or None, tuple(parents), tuple(lines))


def under_headings(blocks: Iterable[Block]) -> Iterator[Section]:
    """A heading is its section's place, and also its first line."""
    outline, texts, lines = Outline(), list[str](), list[Lines]()
    start = total = 0
    for block in blocks:
        if isinstance(block, Heading) and block.text.strip():
            yield outline.section("\n\n".join(texts), lines)
            outline.enter(block)
            texts, lines, start = [], [], 0
        for text, opening in _paragraphs(block):
            if not text:
                continue
            if opening:
                lines.append(Lines(start, start + len(text), opening))
            texts.append(text)
            start += len(text) + 2
            check_length(total := total + len(text))  # as it grows, since merged cells multiply a small file's text
    yield outline.section("\n\n".join(texts), lines)


def check_length(characters: int) -> None:
    if characters > limits.DOCUMENT_CHARS:
        raise FormatError(f"it has over {limits.DOCUMENT_CHARS:,} characters. Split it into smaller files.")


def fence_for(code: str) -> str:
    return "~~~~" if "```" in code else "```"


def _paragraphs(block: Block) -> Iterator[tuple[str, str]]:
    """Each with what a passage that begins within it must repeat."""
    match block:
        case Table():
            yield from ((row, header and f"{header}\n\n") for row, header in block.lines())
        case Code(text) if text.strip():
            fence = fence_for(text)
            yield "\n".join([fence, text.strip("\n"), fence]), f"{fence}\n"
        case Heading(text, _, True) | str(text):
            yield text.strip(), ""
