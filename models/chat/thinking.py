"""Takes a model's reasoning out of its reply.

Reasoning comes first: between <think> and </think> or, where the server's template has opened it, before a lone
</think>. A tag anywhere else is one that the reply speaks of.
"""

import re

_OPEN, _CLOSE = "<think>", "</think>"
_LONE_CLOSE = re.compile(r"""(?<![ `"'“(])</think>|(?<= )</think>(?=\n)""")


def after_lone_close(text: str) -> str | None:
    """What follows reasoning that has no opening tag; None if there is no such reasoning."""
    close = _LONE_CLOSE.search(text)
    if close is None or _OPEN in (before := text[: close.start()]) or before.count("```") % 2:
        return None
    return text[close.end() :]


class ThinkingFilter:
    """For a reply that arrives in pieces."""

    def __init__(self, opened: bool = False) -> None:
        """With `opened`, the reply is held back until its reasoning ends, or until it does."""
        self._opened = opened
        self.found_reasoning = False
        self._held: str | None = ""  # None once the reply proper has begun

    def feed(self, piece: str) -> str:
        if self._held is None:
            return piece
        self._held += piece
        begun = self._held.lstrip()
        if begun.startswith(_OPEN):
            rest = begun.partition(_CLOSE)[2] if _CLOSE in begun[-len(piece) - len(_CLOSE) :] else None
        elif self._opened:
            rest = after_lone_close(begun) if _CLOSE in begun[-len(piece) - len(_CLOSE) :] else None
        else:
            rest = None if _OPEN.startswith(begun) else begun
        if rest is not None:
            self._held, self.found_reasoning = None, rest != begun
        return rest or ""

    def flush(self) -> str:
        held, self._held = self._held or "", None
        return "" if held.lstrip().startswith(_OPEN) else held
