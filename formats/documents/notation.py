"""Plain text for what a page shows by position or by a line: 10³ is not 103, nor a half 12."""

import re
from collections.abc import Sequence

_PLAIN = "0123456789+-−=()"
_RAISED = str.maketrans(_PLAIN, "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁼⁽⁾")
_LOWERED = str.maketrans(_PLAIN, "₀₁₂₃₄₅₆₇₈₉₊₋₋₌₍₎")
_CLEAR_AS_IT_IS = re.compile(r"st|nd|rd|th|\[.*\]|[\W_ºª]*")  # 1st, a citation, ®


def raised(text: str) -> str:
    return _shifted(text, _RAISED, "^")


def lowered(text: str) -> str:
    return _shifted(text, _LOWERED, "_")


def struck(text: str) -> str:
    return f"~~{text}~~" if text.strip() else text


def fraction(above: str, below: str) -> str:
    return f"({_grouped(above)}/{_grouped(below)})"


def root(of: str, degree: str = "") -> str:
    return f"{raised(degree)}√({of})"


def matrix(rows: Sequence[str]) -> str:
    return f"[{'; '.join(rows)}]"


def _shifted(text: str, table: dict[int, int], mark: str) -> str:
    core = text.strip()
    if all(character in _PLAIN for character in core):
        return text.translate(table)
    return text if _CLEAR_AS_IT_IS.fullmatch(core) else text.replace(core, mark + _grouped(core))


def _grouped(text: str) -> str:
    return text if len(text) == 1 or text.isdecimal() else f"({text})"
