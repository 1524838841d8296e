"""Markdown tables that lose no text. The standard splits a row at every bar, and drops the cells that are too many."""

import re

from markdown_it.rules_block import StateBlock, table

# An escape, code or maths, which may each hold a bar; or else a bar between cells.
_SPAN_OR_BAR = re.compile(
    r"(`{1,3}).{1,500}?\1|\\\(.{1,500}?\\\)|\\.|(?<![\w$])(\$\$?)[^\s$](?:[^$]{0,500}[^\s$])?\2(?![\w$])|(?P<bar>\|)"
)
_BAR = re.compile(r"\\.|(?P<bar>\|)")


def whole_table(state: StateBlock, first: int, end: int, silent: bool) -> bool:
    known = len(state.tokens)
    if not table(state, first, end, silent):
        return False
    tokens = state.tokens[known:]
    columns = sum(token.type == "th_open" for token in tokens)
    cells = [token for token in tokens if token.type == "inline"]
    for row, line in enumerate(token.map[0] for token in tokens if token.type == "tr_open" and token.map):
        source = state.src[state.bMarks[line] + state.tShift[line] : state.eMarks[line]].strip()
        if len(_split(source, _BAR)) > columns:
            texts = _split(source, _SPAN_OR_BAR)
            texts = [*texts[: columns - 1], "|".join(texts[columns - 1 :]), *[""] * columns]
            for cell, text in zip(cells[row * columns : (row + 1) * columns], texts, strict=False):
                cell.content = text.replace("\\|", "|").strip()
    return True


def _split(row: str, pattern: re.Pattern[str]) -> list[str]:
    bars = [match.start() for match in pattern.finditer(row) if match["bar"]]
    texts = [row[start + 1 : end] for start, end in zip([-1, *bars], [*bars, len(row)], strict=True)]
    return texts[not texts[0] : len(texts) - (not texts[-1])]
