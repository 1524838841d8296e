"""A time is stored as microseconds since 1970 and, where it matters, the seconds that its zone is ahead of UTC."""

from datetime import UTC, datetime, timedelta, timezone
from functools import cache

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)


def moment_of(at: datetime) -> int:
    return (at - _EPOCH) // _MICROSECOND


def zone_of(at: datetime) -> int:
    return int((at.utcoffset() or timedelta()).total_seconds())


def time_at(moment: int, zone: int = 0) -> datetime:
    return (_EPOCH + moment * _MICROSECOND).astimezone(_timezone(zone))


@cache
def _timezone(seconds: int) -> timezone:
    return timezone(timedelta(seconds=seconds))
