"""What the calculator can do. Each operation checks the size of its result before working it out."""

import math
import statistics
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal, localcontext
from fractions import Fraction

from threadkeep.language.calculator.quantities import (
    MOST_DIGITS,
    NOISE,
    WORKING,
    Quantity,
    Refusal,
    bounded,
    check_size,
    magnitude,
    to_decimal,
)

_PI = Fraction("3.14159265358979323846264338327950288419716939937510582097494459230781640628620899862803482534211707")
_E = Fraction("2.71828182845904523536028747135266249775724709369995957496696762772407663035354759457138217852516643")
CONSTANTS = {"pi": _PI, "tau": 2 * _PI, "e": _E}
_LARGEST_ANGLE = 10**20  # beyond this, the known digits of pi do not place an angle on the circle
_SERIES_TERMS = 80
_ANY_NUMBER = 1_000

Number = Fraction | int | Decimal  # a Decimal is a rounded result


@dataclass(frozen=True)
class Operation:
    work: Callable[..., Number]
    fewest: int = 1
    most: int = 1


def apply(name: str, arguments: list[Quantity]) -> Quantity:
    operation = OPERATIONS[name]
    if not operation.fewest <= len(arguments) <= operation.most:
        raise Refusal("arguments", name=name)
    values = [argument.value for argument in arguments]
    is_sum = name in ("add", "subtract")
    if is_sum and arguments[1].is_percent and not arguments[0].is_percent:
        values[1] *= values[0]
    try:
        result = operation.work(*values)
    except ZeroDivisionError:
        raise Refusal("division_by_zero") from None
    exact = not isinstance(result, Decimal) and all(argument.exact for argument in arguments)
    value = Fraction(result)
    if is_sum and not exact and abs(value) < abs(values[0]) * NOISE:
        value = Fraction(0)
    quantity = bounded(value, exact=exact)
    if name == "percent" or ((is_sum or name == "negate") and all(argument.is_percent for argument in arguments)):
        return Quantity(quantity.value, quantity.exact, is_percent=True)
    return quantity


def _whole(value: Fraction, least: int | None = None) -> int:
    if value.denominator != 1 or (least is not None and value < least):
        raise Refusal("not_whole" if least is None else "not_natural")
    return value.numerator


def _power(base: Fraction, exponent: Fraction) -> Number:
    if base == 0:
        return 1 / base if exponent < 0 else int(exponent == 0)
    if base < 0 and exponent.denominator % 2 == 0:
        raise Refusal("not_real")
    sign = -1 if base < 0 and exponent.numerator % 2 else 1
    base = abs(base)
    if base == 1:
        return sign
    longest = Fraction(math.log10(max(base.numerator, base.denominator)))
    root = _exact_root(base, exponent.denominator)
    if root is not None and longest * abs(exponent) <= MOST_DIGITS + 1:
        return sign * root**exponent.numerator
    return WORKING.multiply(sign, _exp(_ln(base) * exponent))


def _exact_root(value: Fraction, degree: int) -> Fraction | None:
    if degree == 1:
        return value
    if degree == 2:
        root = Fraction(math.isqrt(value.numerator), math.isqrt(value.denominator))
    elif degree < 100 and max(value.numerator, value.denominator) < 2**53:
        root = Fraction(round(value.numerator ** (1 / degree)), round(value.denominator ** (1 / degree)))
    else:
        return None
    return root if root**degree == value else None


def _exp(value: Fraction) -> Decimal:
    check_size(value / Fraction(math.log(10)))
    return WORKING.exp(to_decimal(value))


def _ln(value: Fraction) -> Fraction:
    if value <= 0:
        raise Refusal("not_real")
    near_one = value - 1
    if abs(near_one) < Fraction(1, 10**20):  # rounding the value itself would lose all that matters
        return Fraction(to_decimal(near_one - near_one**2 / 2 + near_one**3 / 3))
    finer = WORKING.copy()
    finer.prec += 20
    return Fraction(finer.ln(to_decimal(value, finer)))


def _log(value: Fraction, base: Fraction | None = None) -> Decimal:
    return to_decimal(_ln(value) if base is None else _ln(value) / _ln(base))


def _factorial(value: Fraction) -> int:
    return _permutations(value, value)


def _permutations(total: Fraction, chosen: Fraction) -> int:
    n, k = _whole(total, 0), _whole(chosen, 0)
    if 0 < k <= n:
        check_size(min(k, 2 * MOST_DIGITS) * math.log10(max(1, n // 3)))  # a lower bound, so the work is small
    return math.perm(n, k) if k <= n else 0


def _combinations(total: Fraction, chosen: Fraction) -> int:
    n, k = _whole(total, 0), _whole(chosen, 0)
    k = min(k, n - k)
    if k > 0:
        check_size(min(k, 4 * MOST_DIGITS) * magnitude(Fraction(n, k)))
    return math.comb(n, k) if k >= 0 else 0


def _lcm(*values: Fraction) -> int:
    result = 1
    for value in values:
        result = math.lcm(result, _whole(value))
        check_size(math.log10(result or 1))
    return result


def _sum(*values: Fraction) -> Number:
    total = Quantity(Fraction(0))
    for value in values:
        total = bounded(total.value + value, exact=total.exact)
    return total.value if total.exact else to_decimal(total.value)


def _mean(*values: Fraction) -> Number:
    total = _sum(*values)
    return WORKING.divide(total, len(values)) if isinstance(total, Decimal) else Fraction(total, len(values))


def _round(value: Fraction, places: Fraction = Fraction(0)) -> Fraction:
    """Halves go away from zero, as at school."""
    scale = Fraction(10) ** max(-MOST_DIGITS, min(MOST_DIGITS, _whole(places)))
    return math.floor(abs(value) * scale + Fraction(1, 2)) / scale * (-1 if value < 0 else 1)


def _sin(angle: Fraction) -> Decimal:
    if abs(angle) > _LARGEST_ANGLE:
        raise Refusal("angle")
    half_turns = round(angle / _PI)
    rest = angle - half_turns * _PI
    if abs(rest) <= abs(angle) * NOISE:
        return Decimal(0)
    with localcontext(WORKING):
        total = term = x = to_decimal(-rest if half_turns % 2 else rest)
        for n in range(2, _SERIES_TERMS, 2):
            term *= -x * x / (n * (n + 1))
            total += term
        return total


def _cos(angle: Fraction) -> Decimal:
    return _sin(abs(angle) + _PI / 2)


def _tan(angle: Fraction) -> Decimal:
    return to_decimal(Fraction(_sin(angle)) / Fraction(_cos(angle)))


def _atan(value: Fraction) -> Decimal:
    with localcontext(WORKING):
        x = to_decimal(value)
        for _ in range(3):  # each step halves the angle, so that the series is short
            x /= 1 + (1 + x * x).sqrt()
        return 8 * sum((x * (-x * x) ** n / (2 * n + 1) for n in range(1, _SERIES_TERMS // 2)), x)


def _asin(value: Fraction) -> Decimal:
    return to_decimal(2 * Fraction(_atan(value / (1 + Fraction(_power(1 - value**2, Fraction(1, 2)))))))


def _hyperbolic(value: Fraction, sign: int) -> Fraction:
    return (Fraction(_exp(value)) + sign * Fraction(_exp(-value))) / 2


OPERATORS = {
    "add": Operation(lambda a, b: a + b, 2, 2),
    "subtract": Operation(lambda a, b: a - b, 2, 2),
    "multiply": Operation(lambda a, b: a * b, 2, 2),
    "divide": Operation(lambda a, b: a / b, 2, 2),
    "floor_divide": Operation(lambda a, b: a // b, 2, 2),
    "mod": Operation(lambda a, b: a % b, 2, 2),
    "negate": Operation(lambda a: -a),
    "percent": Operation(lambda a: a / 100),
}
FUNCTIONS = {
    "pow": Operation(_power, 2, 2),
    "sqrt": Operation(lambda a: _power(a, Fraction(1, 2))),
    "cbrt": Operation(lambda a: _power(a, Fraction(1, 3))),
    "root": Operation(lambda a, degree: _power(a, 1 / degree), 2, 2),
    "hypot": Operation(lambda a, b: _power(a * a + b * b, Fraction(1, 2)), 2, 2),
    "exp": Operation(_exp),
    "ln": Operation(_log, 1, 2),
    "log": Operation(lambda a, base=Fraction(10): _log(a, base), 1, 2),
    "log10": Operation(lambda a: _log(a, Fraction(10))),
    "log2": Operation(lambda a: _log(a, Fraction(2))),
    "factorial": Operation(_factorial),
    "perm": Operation(_permutations, 2, 2),
    "comb": Operation(_combinations, 2, 2),
    "gcd": Operation(lambda *values: math.gcd(*map(_whole, values)), 2, _ANY_NUMBER),
    "lcm": Operation(_lcm, 2, _ANY_NUMBER),
    "min": Operation(min, 2, _ANY_NUMBER),
    "max": Operation(max, 2, _ANY_NUMBER),
    "sum": Operation(_sum, 2, _ANY_NUMBER),
    "mean": Operation(_mean, 2, _ANY_NUMBER),
    "median": Operation(lambda *values: statistics.median(values), 2, _ANY_NUMBER),
    "remainder": OPERATORS["mod"],
    "abs": Operation(abs),
    "round": Operation(_round, 1, 2),
    "floor": Operation(math.floor),
    "ceil": Operation(math.ceil),
    "trunc": Operation(math.trunc),
    "radians": Operation(lambda a: to_decimal(a * _PI / 180)),
    "degrees": Operation(lambda a: to_decimal(a * 180 / _PI)),
    "sin": Operation(_sin),
    "cos": Operation(_cos),
    "tan": Operation(_tan),
    "asin": Operation(_asin),
    "acos": Operation(lambda a: 0 if a == 1 else to_decimal(_PI / 2 - Fraction(_asin(a)))),
    "atan": Operation(_atan),
    "sinh": Operation(lambda a: to_decimal(_hyperbolic(a, -1))),
    "cosh": Operation(lambda a: to_decimal(_hyperbolic(a, 1))),
    "tanh": Operation(lambda a: to_decimal(_hyperbolic(a, -1) / _hyperbolic(a, 1))),
}
OPERATIONS = OPERATORS | FUNCTIONS
