"""Numbers for the calculator: exact where that is possible, and never larger than its limit."""

import math
from dataclasses import dataclass
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction

MOST_DIGITS = 4_000  # Python refuses to print an integer of more than 4,300 digits
WORKING = Context(prec=60, rounding=ROUND_HALF_UP)
NOISE = Fraction(1, 10**50)  # a relative difference this small comes from rounding
_BOUND = 10**MOST_DIGITS
_SHOWN_DIGITS = 16
_WHOLLY_SHOWN = Context(prec=32, rounding=ROUND_HALF_UP)


class Refusal(Exception):
    """Why there is no result: a key of [calculator.reasons], and the values that it names."""

    def __init__(self, reason: str, **values: object) -> None:
        super().__init__(reason)
        self.reason, self.values = reason, values


@dataclass(frozen=True)
class Quantity:
    value: Fraction
    exact: bool = True
    is_percent: bool = False  # 80 - 25% takes a quarter of 80


def to_decimal(value: Fraction, context: Context = WORKING) -> Decimal:
    return context.divide(Decimal(value.numerator), Decimal(value.denominator))


def magnitude(value: Fraction) -> float:
    """The base-10 logarithm of a non-zero value's size, also beyond the range of floats."""
    return math.log10(abs(value.numerator)) - math.log10(value.denominator)


def check_size(digits: float | Fraction) -> None:
    if digits > MOST_DIGITS or digits < -MOST_DIGITS:
        raise Refusal("too_large" if digits > 0 else "too_small", digits=MOST_DIGITS)


def bounded(value: Fraction, *, exact: bool = True) -> Quantity:
    """The value within the limits: refused if it is too large, rounded if only its fraction is too long."""
    if exact and abs(value.numerator) < _BOUND and value.denominator < _BOUND:
        return Quantity(value)
    if abs(value) >= _BOUND:
        raise Refusal("too_large", digits=MOST_DIGITS)
    if value:
        check_size(magnitude(value))
    short = Fraction(to_decimal(value, _WHOLLY_SHOWN))
    is_short = abs(value - short) <= abs(value) * NOISE  # sqrt(2)^2 is 2, not 1.999…
    return Quantity(short if is_short else Fraction(to_decimal(value)), exact=False)


def written(quantity: Quantity) -> str:
    """Digits and a point. Only very large or very small numbers that are not whole get an exponent."""
    value = quantity.value
    if value.denominator == 1 and (quantity.exact or abs(value) < 10**_WHOLLY_SHOWN.prec):
        return str(value.numerator)
    number = to_decimal(value, _WHOLLY_SHOWN)
    if Fraction(number) != value:
        whole_digits = number.adjusted() + 1 if number.adjusted() < _WHOLLY_SHOWN.prec else 0
        number = to_decimal(value, Context(prec=max(_SHOWN_DIGITS, whole_digits + 4), rounding=ROUND_HALF_UP))
    return format(number.normalize(WORKING), "f" if -20 <= number.adjusted() < _WHOLLY_SHOWN.prec else "e")
