"""A time is stored as microseconds since 1970 and, where it matters, the seconds that its zone is ahead of UTC."""

import time
from datetime import UTC, datetime, timedelta, timezone
from functools import cache

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_DATED = range(10**7, 10**10)  # in seconds; what is undated stands in January 1970, and Windows knows nothing earlier


def moment_of(at: datetime) -> int:
    return (at - _EPOCH) // _MICROSECOND


def zone_of(at: datetime) -> int:
    return int((at.utcoffset() or timedelta()).total_seconds())


def time_at(moment: int, zone: int = 0) -> datetime:
    return (_EPOCH + moment * _MICROSECOND).astimezone(_timezone(zone))


def written_at(moment: int, zone: int) -> datetime:
    """A message's time. UTC, as exports give it, does not say where the writer was, so it is read as local."""
    return time_at(moment, zone or local_offset(moment))


def local_offset(moment: int) -> int:
    seconds = moment // 1_000_000
    return time.localtime(seconds).tm_gmtoff if seconds in _DATED else 0


@cache
def _timezone(seconds: int) -> timezone:
    return timezone(timedelta(seconds=seconds))
