"""What each point and comma of an expression means: a decimal mark, a group of thousands, or the next argument."""

import re
from dataclasses import dataclass

from threadkeep.language.calculator.operations import FUNCTIONS
from threadkeep.language.calculator.quantities import Refusal

_CALL_SYNTAX = re.compile(r"(?:\b([a-z][a-z0-9]*) ?)?\(|[),;]")
_WRITTEN_NUMBER = re.compile(r"\d+(?:[.,]\d+)*")
_THOUSANDS = re.compile(r"[1-9]\d{0,2}(?:[.,]\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3}")  # the second: 1,00,000
_TWO_WAYS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")


@dataclass(frozen=True)
class Settled:
    expression: str  # with decimal points, no grouping, and ";" between arguments
    was_ambiguous: bool


def settle(expression: str, decimal_mark: str) -> Settled:
    """`decimal_mark` decides only where a number could be read both ways."""
    if "," not in expression and "." not in expression:
        return Settled(expression, was_ambiguous=False)
    separated = _mark_arguments(expression, decimal_mark)
    ambiguous = any(_TWO_WAYS.fullmatch(number) for number in _WRITTEN_NUMBER.findall(separated))
    return Settled(_WRITTEN_NUMBER.sub(lambda number: _read(number[0], decimal_mark), separated), ambiguous)


def spell_out(settled: str, decimal_mark: str) -> str:
    """A settled expression for the user to check, with no number in it that could be read two ways."""

    def unmistakable(number: re.Match[str]) -> str:
        if not _TWO_WAYS.fullmatch(number[0]):
            return number[0]
        return number[0].rstrip("0").rstrip(".") if number[0].endswith("0") else number[0] + "0"

    return _WRITTEN_NUMBER.sub(unmistakable, settled).replace(".", decimal_mark)


def _read(number: str, decimal_mark: str) -> str:
    marks = [mark for mark in number if mark in ".,"]
    if not marks:
        return number
    if len(marks) == 1 and (marks[0] == decimal_mark or not _TWO_WAYS.fullmatch(number)):
        return number.replace(",", ".")
    whole, _, decimals = (number, "", "") if len(set(marks)) == 1 else number.rpartition(marks[-1])
    if not _THOUSANDS.fullmatch(whole) or ("." in whole and "," in whole):
        raise Refusal("bad_number", number=number[:40])
    return whole.replace(marks[0], "") + (f".{decimals}" if decimals else "")


def _mark_arguments(expression: str, decimal_mark: str) -> str:
    characters = list(expression)
    open_calls: list[tuple[str | None, list[int]]] = []
    for token in _CALL_SYNTAX.finditer(expression):
        if token[0].endswith("("):
            open_calls.append((token[1], []))
        elif open_calls and token[0] == ")":
            name, marks = open_calls.pop()
            for at in _between_arguments(expression, name, marks, decimal_mark):
                characters[at] = ";"
        elif open_calls:
            open_calls[-1][1].append(token.start())
    return "".join(characters)


def _between_arguments(expression: str, name: str | None, marks: list[int], decimal_mark: str) -> list[int]:
    """Which of a call's commas part its arguments."""
    function = FUNCTIONS.get(name or "")
    if function is None or function.most == 1 or any(expression[at] == ";" for at in marks):
        return []
    loose = [at for at in marks if not (expression[at - 1].isdigit() and expression[at + 1].isdigit())]
    could_group = {at for at in marks if re.match(r"\d{3}(?!\d)", expression[at + 1 : at + 5])}
    if loose or (function.fewest == 1 and len(marks) == 1):  # max(1,5, 2,5), max(1,000, 2), round(3,7)
        if decimal_mark == "," and not any(re.search(r"\.\d\d?$", expression[max(0, at - 3) : at]) for at in marks):
            return loose
        return [at for at in marks if at in loose or at not in could_group]
    return [at for at in marks if not (at in could_group and expression[at + 1] == "0")]
