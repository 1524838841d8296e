"""An edited or regenerated message forks a conversation. This finds the branch that the user saw last."""

from collections.abc import Callable, Mapping
from datetime import datetime

from threadkeep.errors import FormatError


def last_branch(
    parents: Mapping[str, str | None], current: str | None, written: Callable[[str], datetime], place: str
) -> list[str]:
    """Its IDs, oldest first. It ends at `current`, or else at the newest message that nothing follows."""
    if current not in parents:
        followed = set(parents.values())
        ends = [each for each in parents if each not in followed] or list(parents)
        current = max(reversed(ends), key=written, default=None)
    branch: list[str] = []
    while current is not None and current in parents:
        if len(branch) == len(parents):
            raise FormatError(f"{place}, message {current}: it is its own ancestor")
        branch.append(current)
        current = parents[current]
    return branch[::-1]
