"""LaTeX as models write it, converted to MathML by a library that knows only a part of it."""

import re
from xml.etree.ElementTree import Element

from latex2mathml.converter import convert_to_element

_REWRITINGS = {
    r"\\begin\{align(?:ed)?at\*?\}\{\d+\}": r"\\begin{align*}",
    r"\\(begin|end)\{(?:aligned|align(?:ed)?at|flalign|eqnarray)\*?\}": r"\\\1{align*}",
    r"\\(begin|end)\{(?:gather(?:ed)?|multline)\*?\}": r"\\\1{matrix}",
    r"\\(begin|end)\{dcases\}": r"\\\1{cases}",
    r"(?<=\\\\)\[-?[\d.]+ ?[a-z]{2}\]": "",  # the space between two rows
    r"\\(?:nonumber|notag)\b|\\label\{[^{}]*\}": "",
}


def to_mathml(latex: str, display: str) -> Element | None:
    """None if it cannot be converted without running its lines together."""
    for unknown, known in _REWRITINGS.items():
        latex = re.sub(unknown, known, latex)
    try:
        formula = convert_to_element(latex, display=display)
        if _has_loose_lines(formula):
            formula = convert_to_element(rf"\begin{{matrix}}{latex}\end{{matrix}}", display=display)
    except Exception:  # the converter's errors share no base class
        return None
    for words in formula.iter("mtext"):
        words.text = re.sub(r"\\([%&$#_{}])", r"\1", words.text or "")
    return None if _has_loose_lines(formula) else formula


def _has_loose_lines(formula: Element) -> bool:
    """Browsers break a formula's lines only in a table."""
    return formula.find(".//mspace[@linebreak='newline']") is not None
