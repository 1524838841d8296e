"""Checks that JSON has the shape a format expects, and names the place where it has not."""

import hashlib
import json
from datetime import datetime
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, ValidationError

from threadkeep import limits
from threadkeep.errors import FormatError


class Shape(BaseModel):
    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)


AnyShape = TypeVar("AnyShape", bound=Shape)


def checked(shape: type[AnyShape], value: object, place: str) -> AnyShape:
    try:
        return shape.model_validate(value)
    except ValidationError as error:
        first = error.errors()[0]
        field = ".".join(map(str, first["loc"]))
        cause = "expected an object" if first["type"] == "model_type" else first["msg"].removeprefix("Value error, ")
        raise FormatError(f"{place}{field and f', in {field}'}: {cause[0].lower()}{cause[1:]}") from None


def fingerprint(*parts: object) -> str:
    """An ID for what has none: the same at every import."""
    return hashlib.sha256(json.dumps(parts, default=str).encode()).hexdigest()[:24]


def _iso_time(value: object) -> object:
    """Only ISO 8601 and Unix times are read: 03/04/2026 could be March or April."""
    if not isinstance(value, str):
        return value
    try:
        return datetime.fromisoformat(value.strip())
    except ValueError:
        raise ValueError(f"{value[:40]!r} is not a time like 2026-03-14T09:30:00") from None


def _with_zone(moment: datetime) -> datetime:
    if not 1 < moment.year < 9999:  # the first and last years overflow in other zones
        raise ValueError(f"the year {moment.year} is out of range")
    return moment if moment.tzinfo else moment.astimezone()


def _shallow(value: Any) -> Any:
    level = [value]
    for _ in range(limits.VALUE_DEPTH + 1):
        nested = (each.values() if isinstance(each, dict) else each for each in level if isinstance(each, dict | list))
        if not (level := [child for children in nested for child in children]):
            return value
    raise ValueError(f"it is nested more than {limits.VALUE_DEPTH} deep")


Time = Annotated[datetime, BeforeValidator(_iso_time), AfterValidator(_with_zone)]  # with no zone, it is local
OptionalTime = Annotated[Time | None, BeforeValidator(lambda value: value or None)]
FreeValue = Annotated[Any, AfterValidator(_shallow)]
