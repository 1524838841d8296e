"""The calculator. It parses an expression and works it out; it never runs it as code."""

import re
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from importlib.resources import files
from itertools import accumulate
from typing import TYPE_CHECKING

from threadkeep.errors import ThreadkeepError
from threadkeep.language.calculator.notation import PREVIOUS, clean, continuing, to_symbols, unknown_names
from threadkeep.language.calculator.operations import CONSTANTS, FUNCTIONS, apply
from threadkeep.language.calculator.quantities import MOST_DIGITS, Quantity, Refusal, bounded, check_size, written
from threadkeep.language.calculator.separators import settle, spell_out
from threadkeep.language.catalog import languages

if TYPE_CHECKING:
    from lark import Lark, ParseTree

MOST_CHARS = 4_000
MOST_DEPTH = 100
_ROUNDED_FROM = 10**45


class ExpressionError(ThreadkeepError):
    """The expression has no result. `reason` says why, in the user's language."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = reason


@dataclass(frozen=True)
class Calculation:
    value: Fraction  # unrounded, for a follow-up
    result: str  # with a point and no grouping
    shown: str  # with the language's decimal mark
    reading: str | None  # how the expression was understood, if a number could be read two ways


def calculate(expression: str, language: str, previous: Fraction | None = None) -> Calculation:
    """Work out an expression in symbols or words. `ans` in it stands for `previous`."""
    data = languages()[language]["calculator"]
    mark = data["decimal_mark"]
    try:
        settled = settle(_checked_symbols(expression, language), mark)
        quantity = _evaluate(_parse(settled.expression), previous)
    except Refusal as refusal:
        raise ExpressionError(data["reasons"][refusal.reason].format(**refusal.values)) from None
    result = written(quantity)
    reading = spell_out(settled.expression, mark) if settled.was_ambiguous else None
    return Calculation(quantity.value, result, result.replace(".", mark), reading)


def is_readable(expression: str, language: str) -> bool:
    """False for "solve x^2=4", which is a task for a model. A sum that is too long is ours to refuse."""
    return len(expression) > MOST_CHARS or not unknown_names(to_symbols(clean(expression).strip("=?. "), language))


def dump_value(value: Fraction) -> str:
    """A result as text that `load_value` reads back without loss."""
    return str(value)


def load_value(text: str) -> Fraction:
    return Fraction(text)


def _checked_symbols(expression: str, language: str) -> str:
    if len(expression) > MOST_CHARS:
        raise Refusal("too_long", characters=MOST_CHARS)
    symbols = continuing(to_symbols(clean(expression).rstrip("=?. ").lstrip("= "), language))
    if unknown := unknown_names(symbols):
        raise Refusal("unknown_name", name=unknown[0][:40])
    if symbols.count("(") > MOST_DEPTH and max(accumulate((c == "(") - (c == ")") for c in symbols)) > MOST_DEPTH:
        raise Refusal("too_deep", depth=MOST_DEPTH)
    return symbols


@cache
def _parser() -> "Lark":
    from lark import Lark  # slow to import, and most turns need no calculator

    return Lark(files(__package__).joinpath("arithmetic.lark").read_text(encoding="utf-8"), parser="lalr")


def _parse(expression: str) -> "ParseTree | str":
    from lark import UnexpectedInput

    try:
        return _parser().parse(expression)
    except UnexpectedInput as error:
        token = getattr(error, "token", None)
        if token is not None and token.type == "$END":
            raise Refusal("incomplete") from None
        raise Refusal("unexpected", text=expression[error.pos_in_stream or 0 :][:20]) from None


def _evaluate(tree: "ParseTree | str", previous: Fraction | None) -> Quantity:
    """Works through the tree with a stack, since a long sum is deeper than Python's recursion limit."""
    steps: list[str | tuple[str, int]] = []
    waiting = [tree]
    while waiting:
        node = waiting.pop()
        if isinstance(node, str):
            steps.append(node)
            continue
        name, children = str(node.data), node.children
        if name == "call":
            name, children = str(children[0]), children[1:]
            if name not in FUNCTIONS:
                raise Refusal("unexpected", text=f"{name}(")
        steps.append((name, len(children)))
        waiting += children
    values: list[Quantity] = []
    for step in reversed(steps):
        if isinstance(step, str):
            values.append(_leaf(step, previous))
        else:
            values[-step[1] :] = [apply(step[0], values[-step[1] :])]
    return values[0]


def _leaf(token: str, previous: Fraction | None) -> Quantity:
    if token.isdigit():
        return Quantity(Fraction(int(token)))
    if token == PREVIOUS:
        if previous is None:
            raise Refusal("no_previous")
        return Quantity(previous, exact=not _looks_rounded(previous))
    if token in CONSTANTS:
        return bounded(CONSTANTS[token], exact=False)
    if not re.match(r"[\d.]", token):
        raise Refusal("arguments", name=token)
    check_size(int(token.partition("e")[2] or 0))
    return bounded(Fraction(str(token)))


def _looks_rounded(value: Fraction) -> bool:
    """Whether a stored value is a decimal with very many places, as a rounded one is."""
    return value.denominator >= _ROUNDED_FROM and pow(10, 4 * MOST_DIGITS, value.denominator) == 0
