"""Takes <think>…</think> out of a reply that arrives in pieces."""

_OPEN, _CLOSE = "<think>", "</think>"


class ThinkingFilter:
    def __init__(self) -> None:
        self._thinking = False
        self._held = ""  # an ending that the next piece may turn into a tag

    def feed(self, piece: str) -> str:
        visible, rest = "", self._held + piece
        while True:
            tag = _CLOSE if self._thinking else _OPEN
            before, found, rest = rest.partition(tag)
            if not found:
                break
            visible += "" if self._thinking else before
            self._thinking = not self._thinking
        self._held = next((tag[:size] for size in range(len(tag) - 1, 0, -1) if before.endswith(tag[:size])), "")
        return visible if self._thinking else visible + before.removesuffix(self._held)

    def flush(self) -> str:
        return "" if self._thinking else self._held
