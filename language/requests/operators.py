"""Queries with quoted phrases, AND, OR and NOT."""

import re
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Literal

from threadkeep.language.catalog import languages
from threadkeep.language.words import fold, stop_words

if TYPE_CHECKING:
    from lark import Lark, Token, Tree

MOST_CHARS = 2_000
MOST_BRACKETS = 32
_QUOTES = str.maketrans("“”„「」（）", '"""""()')
_SIGN = re.compile(r'^\s*".*"\s*$|\b(AND|OR|NOT)\b', re.DOTALL)
_NOT_AS_WORD = re.compile(
    r"\bNOT\s+(?!NOT\b)[A-Z]{2,}\b\s+\w|\bNOT\s+(NULL|EXISTS|IN|LIKE|FOUND)\b|^\s*NOT(\s+(?!NOT\b)\S+){3}"
)
_GRAMMAR = r"""
    ?start: all ("OR" all)*             -> any
    all: (atom | none) ("AND"? (atom | none))*
    none: "NOT" atom
    ?atom: PHRASE | WORD | "(" start ")"
    PHRASE: /"[^"]+"/
    WORD: /[^\s"()]+/
    %ignore /\s+/
"""


@dataclass(frozen=True)
class Condition:
    kind: Literal["any", "all", "none", "phrase", "word"]
    text: str = ""
    parts: tuple["Condition", ...] = ()

    def wanted(self) -> str:
        """The words that a match has, to rank matches by."""
        return "" if self.kind == "none" else self.text or " ".join(part.wanted() for part in self.parts)


def read_condition(query: str) -> Condition | None:
    """None for an ordinary query: one with no operators, with stray ones, or a sentence that shouts one."""
    query = query.translate(_QUOTES)
    if len(query) > MOST_CHARS or query.count("(") > MOST_BRACKETS or not _SIGN.search(query):
        return None
    from lark import LarkError

    try:
        condition = _condition(_parser().parse(query))
    except (LarkError, ValueError):
        return None
    return None if _is_prose(query) else condition


def _is_prose(query: str) -> bool:
    """Whether NOT is a word of the text: in "NOT NULL" or "IF NOT EXISTS", or before a run of bare words."""
    return not re.search(r'"|\b(AND|OR)\b', query) and _NOT_AS_WORD.search(query) is not None


@cache
def _parser() -> "Lark":
    from lark import Lark

    return Lark(_GRAMMAR, parser="lalr", lexer="basic")


def _condition(node: "Tree[Token] | Token") -> Condition:
    if isinstance(node, str):
        if not fold(node).strip():
            raise ValueError("no word to look for")
        return Condition("phrase" if node.startswith('"') else "word", node.strip('"'))
    parts = tuple(map(_condition, node.children))
    bare = [fold(part.text).strip() for part in parts if part.kind == "word"]
    if len(bare) > 2 and any(sum(word in stop_words(code) for word in bare) > 1 for code in languages()):
        raise ValueError("a sentence")
    return Condition(str(node.data), parts=parts)  # type: ignore[arg-type]
