"""The system messages that hold in a thread."""

import re
from collections.abc import Sequence
from typing import Protocol, TypeVar

from threadkeep.records import Message

_MOST = 8
_DATE_OR_TIME = re.compile(
    r"\d\d?(:\d\d){1,2}(\.\d+)?|\d{1,4}[-/.]\d\d?[-/.]\d{1,4}|\d{1,4}[年月日]"
    r"|\b\d\d?(st|nd|rd|th)?,? ([A-Z][a-z]{2,8},? )?(19|20)\d\d\b"
)


class _HasText(Protocol):
    @property
    def text(self) -> str: ...


System = TypeVar("System", bound=_HasText)


def holding(system: Sequence[System]) -> list[System]:
    """One replaces an earlier that differs only in a date or a time, or not at all."""
    latest = {_DATE_OR_TIME.sub("0", message.text): place for place, message in enumerate(system)}
    kept = [system[place] for place in sorted(latest.values())]
    return [*kept[:1], *kept[1:][1 - _MOST :]]


def sort_out(
    sent: Sequence[Message], stored: Sequence[Message], leads_history: bool
) -> tuple[list[Message], list[tuple[Message, Message]]]:
    """Those that are new, and the edit that another first message of a resent history makes."""
    current = holding([message for message in stored if message.details.get("pinned")])
    if len(sent) == 1 and not leads_history:  # alone after another, it is said again to overrule that one
        current = current[-1:]
    new = [message for message in sent if all(message.text != old.text for old in current)]
    if leads_history and current and new[:1] == sent[:1] and all(m.text != current[0].text for m in sent):
        return new[1:], [(current[0], new[0])]
    return new, []
