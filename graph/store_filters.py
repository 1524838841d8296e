"""The filters of a LangGraph store's `search`."""

import operator
from typing import Any

from threadkeep.errors import InputError

_ORDERINGS = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}


def passes(value: dict[str, Any], wanted: dict[str, Any]) -> bool:
    return all(_fits(value.get(key), condition) for key, condition in wanted.items())


def _fits(value: Any, condition: Any) -> bool:
    if isinstance(condition, list | tuple):
        return isinstance(value, list) and len(value) == len(condition) and all(map(_fits, value, condition))
    if not isinstance(condition, dict):
        return bool(value == condition)
    if any(key.startswith("$") for key in condition):
        return all(_compares(value, sign, operand) for sign, operand in condition.items())
    return isinstance(value, dict) and passes(value, condition)


def _compares(value: Any, sign: str, operand: Any) -> bool:
    if sign in ("$eq", "$ne"):
        return bool(value == operand) == (sign == "$eq")
    if sign not in _ORDERINGS:
        raise InputError(f"A filter knows $eq, $ne, {', '.join(_ORDERINGS)}, but not {sign}.")
    try:
        return bool(_ORDERINGS[sign](float(value), float(operand)))
    except (TypeError, ValueError):  # texts such as dates compare as texts; a missing field passes no ordering
        return isinstance(value, str) and isinstance(operand, str) and _ORDERINGS[sign](value, operand)
