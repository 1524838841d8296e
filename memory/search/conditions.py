"""Filters on JSON values: `where` on a message's metadata, and `filter` on a store's item."""

import operator
from collections.abc import Mapping
from typing import Any

from threadkeep.errors import InputError
from threadkeep.memory.archive.inputs import checked_json

Where = Mapping[str, Any]

ORDERINGS = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}
_COMPARISONS = "$eq", "$ne", "$in", *ORDERINGS
_JOINS = {"$and": all, "$or": any}


def checked_where(where: object, what: str) -> Where:
    """Checked whole and beforehand, since a misspelt operator must not pass for a filter that nothing meets."""
    if not isinstance(where, Mapping):
        raise InputError(f'{what} must be a dict, such as {{"project": "billing"}}, not {type(where).__name__}.')
    checked_json(dict(where), what)
    _check_fields(where, what)
    return where


def _check_fields(where: Where, what: str) -> None:
    for key, condition in where.items():
        if key in _JOINS:
            if not (isinstance(condition, list | tuple) and all(isinstance(part, Mapping) for part in condition)):
                raise InputError(f"In {what}, {key} takes a list of filters.")
            for part in condition:
                _check_fields(part, what)
        elif not isinstance(key, str) or key.startswith("$"):
            raise InputError(f"{what} joins filters with $and and $or, and knows no {key} in place of a field.")
        else:
            _check_condition(condition, what)


def _check_condition(condition: Any, what: str) -> None:
    if isinstance(condition, list | tuple):
        for part in condition:
            _check_condition(part, what)
    elif is_comparison(condition):
        for sign, operand in condition.items():
            if sign not in _COMPARISONS:
                raise InputError(f"{what} compares with {', '.join(_COMPARISONS)}, but not with {sign}.")
            if sign == "$in" and not isinstance(operand, list | tuple):
                raise InputError(f"In {what}, $in takes a list.")
    elif isinstance(condition, Mapping):
        _check_fields(condition, what)


def names_a_field(where: Where) -> bool:
    return any(key not in _JOINS or (parts and all(map(names_a_field, parts))) for key, parts in where.items())


def is_comparison(condition: Any) -> bool:
    return isinstance(condition, Mapping) and any(str(key).startswith("$") for key in condition)


def passes(value: Mapping[str, Any], where: Where) -> bool:
    return all(
        _JOINS[key](passes(value, part) for part in condition) if key in _JOINS else fits(value.get(key), condition)
        for key, condition in where.items()
    )


def fits(value: Any, condition: Any) -> bool:
    if isinstance(condition, list | tuple):
        return isinstance(value, list) and len(value) == len(condition) and all(map(fits, value, condition))
    if is_comparison(condition):
        return all(_compares(value, sign, operand) for sign, operand in condition.items())
    if isinstance(condition, Mapping):
        return isinstance(value, dict) and passes(value, condition)
    return bool(value == condition)


def _compares(value: Any, sign: str, operand: Any) -> bool:
    if sign == "$in":
        return value in operand
    if sign not in ORDERINGS:
        return bool(value == operand) == (sign == "$eq")
    try:
        return bool(ORDERINGS[sign](float(value), float(operand)))
    except (TypeError, ValueError, OverflowError):  # texts such as dates compare as texts; a missing field fails
        return isinstance(value, str) and isinstance(operand, str) and ORDERINGS[sign](value, operand)
