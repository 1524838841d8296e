"""LaTeX in Markdown, as MathML, which browsers typeset themselves."""

import re
from collections.abc import Sequence
from html import escape, unescape
from typing import Any
from xml.etree.ElementTree import Element

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from threadkeep.apps.web.latex import to_mathml

_MOST_CHARS = 4_000
_MOST_ELEMENTS = 5_000  # a macro can make many of few characters
_MOST_LINES = 100
_BRACKETED = re.compile(rf"\\\((.{{1,{_MOST_CHARS}}}?)\\\)|\\\[(.{{1,{_MOST_CHARS}}}?)\\\]", re.DOTALL)
# Dollars are also money, shell variables, cell references and price bands. So they must stand clear of words, and
# what is between them must begin and end as a formula does.
_DOLLARS = re.compile(rf"(?<![\w$])(\$\$?)((?:\\.|[^$`\\]){{1,{_MOST_CHARS}}})\1(?![\w${{(])", re.ASCII | re.DOTALL)
_NO_FORMULA = re.compile(r"""^[)\]},.;:/?!*"–]|[(\[/:="–]$|(?<![\^_])[-_]$""")
_NOTATION = re.compile(r"[\\^_=+<>]|^\S+$")
_CLOSERS = {"\\[": "\\]", "$$": "$$"}
# The converter passes on links, styles and markup from its input, so only these are written out.
_TAGS = re.compile(
    r"math|m(i|n|o|text|space|row|frac|sqrt|root|style|padded|phantom|table|tr|td)|msu[bp]|msubsup|m(under|over)+"
)
_ATTRIBUTES = re.compile(
    r"display(style)?|mathvariant|scriptlevel|stretchy|fence|separator|form|accent(under)?|largeop|movablelimits"
    r"|linethickness|[lr]space|(min|max)size|width|columnalign|notation"
)


def maths_plugin(parser: MarkdownIt) -> None:
    parser.inline.ruler.before("escape", "dollars", _dollars)
    parser.inline.ruler.before("escape", "brackets", _brackets)
    parser.block.ruler.before("fence", "formula", _on_its_own_lines, {"alt": ["paragraph"]})
    for kind in ("math_inline", "math_inline_double"):
        parser.add_render_rule(kind, _render)


def _dollars(state: StateInline, silent: bool) -> bool:
    if not (match := _DOLLARS.match(state.src, state.pos, state.posMax)):
        return False
    latex, is_display = match[2].strip(), match[1] == "$$"
    if _NO_FORMULA.search(latex) or (latex != match[2] and not (is_display and _NOTATION.search(latex))):
        return False
    if not silent:
        state.push("math_inline_double" if is_display else "math_inline", "math", 0).content = latex
    state.pos = match.end()
    return True


def _brackets(state: StateInline, silent: bool) -> bool:
    if found := _BRACKETED.match(state.src, state.pos, state.posMax):
        if not silent:
            state.push("math_inline" if found[1] else "math_inline_double", "math", 0).content = found[1] or found[2]
        state.pos = found.end()
    return found is not None


def _on_its_own_lines(state: StateBlock, first: int, end: int, silent: bool) -> bool:
    """Read before the other blocks, to which a line that begins with - or = is a list or a heading."""

    def line(number: int) -> str:
        return state.src[state.bMarks[number] + state.tShift[number] : state.eMarks[number]].strip()

    if (closer := _CLOSERS.get(line(first))) is None:
        return False
    last = next((n for n in range(first + 1, min(end, first + _MOST_LINES)) if line(n).endswith(closer)), None)
    if last is not None and not silent:
        latex = "\n".join(map(line, range(first + 1, last + 1))).removesuffix(closer)
        state.push("math_inline_double", "math", 0).content = latex
        state.line = last + 1
    return last is not None


def _render(_: object, tokens: Sequence[Token], at: int, *rest: Any) -> str:
    latex, display = tokens[at].content.strip(), "inline" if tokens[at].type == "math_inline" else "block"
    formula = to_mathml(latex, display) if len(latex) <= _MOST_CHARS else None
    if formula is None or sum(1 for _ in formula.iter()) > _MOST_ELEMENTS:
        return f"<code>{escape(latex)}</code>"
    return f'<span class="maths {display}-maths">{_markup(formula)}</span>'


def _markup(element: Element) -> str:
    tag = element.tag if _TAGS.fullmatch(element.tag) else "mrow"
    attributes = "".join(f' {name}="{escape(value)}"' for name, value in element.items() if _ATTRIBUTES.fullmatch(name))
    return f"<{tag}{attributes}>{escape(unescape(element.text or ''))}{''.join(map(_markup, element))}</{tag}>"
