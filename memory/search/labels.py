"""Many JSON objects, kept so that a `where` over all of them takes a few array operations."""

import json
from collections.abc import Hashable, Mapping
from contextlib import suppress
from math import nan
from typing import Any

import numpy as np
from numpy.typing import NDArray

from threadkeep.memory.search.column import Column
from threadkeep.memory.search.conditions import ORDERINGS, Where, fits, is_comparison

Mask = NDArray[np.bool_]


class Labels:
    """Each object has a slot, a small number. An empty slot stands for an object with no fields."""

    def __init__(self) -> None:
        self._objects: dict[int, Mapping[str, Any]] = {}
        self._fields: dict[str, _Field] = {}  # each is made when a filter first names it

    def put(self, slot: int, labels: Mapping[str, Any]) -> None:
        self._objects[slot] = labels
        for name, field in self._fields.items():
            field.put(slot, labels.get(name))

    def meeting(self, where: Where, slots: int) -> Mask:
        mask = np.ones(slots, np.bool_)
        for name, condition in where.items():
            if name in ("$and", "$or"):
                parts = np.array([self.meeting(part, slots) for part in condition], np.bool_).reshape(-1, slots)
                mask &= parts.all(axis=0) if name == "$and" else parts.any(axis=0)
            else:
                mask &= self._field(name).meeting(condition, slots)
        return mask

    def _field(self, name: str) -> "_Field":
        if name not in self._fields:
            self._fields[name] = field = _Field()
            for slot, labels in self._objects.items():
                if name in labels:
                    field.put(slot, labels[name])
        return self._fields[name]


class _Field:
    """A condition is tested once for each distinct value. The first of these is None."""

    def __init__(self) -> None:
        self._code_in_slot = Column(np.int32)
        self._codes: dict[Hashable, int] = {None: 0}
        self._values: list[Any] = [None]
        self._numbers: list[float] = [nan]
        self._arrays: tuple[NDArray[np.float64], NDArray[np.intp], NDArray[Any]] | None = None

    def put(self, slot: int, value: Any) -> None:
        if (code := self._codes.setdefault(_key(value), len(self._values))) == len(self._values):
            self._values.append(value)
            self._numbers.append(_number(value))
            self._arrays = None
        self._code_in_slot.grow_to(max(slot + 1, len(self._code_in_slot.values)))
        self._code_in_slot.values[slot] = code

    def meeting(self, condition: Any, slots: int) -> Mask:
        self._code_in_slot.grow_to(max(slots, len(self._code_in_slot.values)))
        signs = condition.items() if is_comparison(condition) else [(None, condition)]
        passing: Mask = np.logical_and.reduce([self._passing(sign, operand) for sign, operand in signs])
        return passing[self._code_in_slot.values[:slots]]

    def _passing(self, sign: str | None, operand: Any) -> Mask:
        if sign in ORDERINGS:
            return self._ordered(sign, operand)
        listed = operand if sign == "$in" else [operand]
        if any(isinstance(value, Mapping | list | tuple) for value in listed):
            return np.array([fits(value, {sign: operand} if sign else operand) for value in self._values])
        equal = np.zeros(len(self._values), np.bool_)
        equal[[self._codes[value] for value in listed if value in self._codes]] = True
        return ~equal if sign == "$ne" else equal

    def _ordered(self, sign: str, operand: Any) -> Mask:
        """As numbers where both sides can be, and otherwise as texts."""
        if self._arrays is None:
            texts = [code for code, value in enumerate(self._values) if isinstance(value, str)]
            self._arrays = (
                np.array(self._numbers),
                np.array(texts, np.intp),
                np.array([self._values[c] for c in texts], object),
            )
        numbers, codes, words = self._arrays
        passing: Mask = ORDERINGS[sign](numbers, bound := _number(operand))
        if isinstance(operand, str):
            as_text = np.isnan(numbers[codes]) | np.isnan(bound)
            passing[codes[as_text]] = ORDERINGS[sign](words[as_text], operand)
        return passing


def _key(value: Any) -> Hashable:
    return (json.dumps(value, sort_keys=True),) if isinstance(value, dict | list) else value


def _number(value: Any) -> float:
    with suppress(TypeError, ValueError, OverflowError):
        return float(value)
    return nan
