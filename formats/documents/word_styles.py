"""What a Word paragraph takes from its style: its level as a heading, and its number in a list."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any

from threadkeep.formats.documents.numerals import numeral
from threadkeep.formats.documents.packages import attribute, value

_HEADING_STYLE = re.compile(r"heading (\d)|title", re.IGNORECASE)  # built-in names are English in every language
_LEVELS = 9  # of lists and of the outline, where the next one stands for body text
_DEEPEST_STYLE = 20  # a style may be based on itself
_MARKER_CHARS = 100


class Styles:
    def __init__(self, root: Any) -> None:
        self.by_id = {attribute(style, "styleId"): style for style in _children(root, "style")}

    def lineage(self, paragraph: Any) -> Iterator[Any]:
        """The paragraph, its style, and the styles which that is based on."""
        yield paragraph
        name = value(paragraph, "{*}pPr/{*}pStyle")
        for _ in range(_DEEPEST_STYLE):
            if (style := self.by_id.get(name)) is None:
                return
            yield style
            name = value(style, "{*}basedOn")

    def setting(self, paragraph: Any, path: str) -> str:
        return next(filter(None, (value(each, f"{{*}}pPr/{path}") for each in self.lineage(paragraph))), "")

    def heading_level(self, paragraph: Any) -> int | None:
        for each in self.lineage(paragraph):
            if named := _HEADING_STYLE.fullmatch(value(each, "{*}name")):
                return int(named[1] or 0)
            if level := value(each, "{*}pPr/{*}outlineLvl"):
                return int(level) + 1 if int(level) < _LEVELS else None
        return None


class Numbering:
    """Counts the items of each list. Lists with one definition share their count, unless one restarts it."""

    def __init__(self, root: Any, styles: Styles) -> None:
        self._styles = styles
        self._definitions = {attribute(each, "abstractNumId"): each for each in _children(root, "abstractNum")}
        self._lists = {attribute(each, "numId"): each for each in _children(root, "num")}
        self._counts: dict[str, dict[int, int]] = {}  # by definition and level
        self._levels = cache(self._read_levels)

    def next_marker(self, paragraph: Any) -> str:
        """Such as "2.1 " or "(b) ". It is empty for a bullet, and outside of lists."""
        list_id = self._styles.setting(paragraph, "{*}numPr/{*}numId")
        if list_id not in self._lists:
            return ""
        definition, levels, restarts = self._levels(list_id)
        depth = int(self._styles.setting(paragraph, "{*}numPr/{*}ilvl") or 0)
        if depth not in levels:
            return ""
        counts = self._counts.setdefault(definition, {})
        for above in range(depth):
            counts.setdefault(above, _start(levels.get(above)))
        counts[depth] = restarts.pop(depth, counts[depth] + 1 if depth in counts else _start(levels[depth]))
        for below in range(depth + 1, _LEVELS):
            if value(levels.get(below), "{*}lvlRestart") != "0":
                counts.pop(below, None)
        if value(levels[depth], "{*}numFmt") == "bullet":
            return ""
        in_digits = levels[depth].find("{*}isLgl") is not None

        def number(found: re.Match[str]) -> str:
            level = int(found[1]) - 1
            return numeral(counts.get(level, 1), "" if in_digits else value(levels.get(level), "{*}numFmt"))

        marker = re.sub(r"%([1-9])", number, value(levels[depth], "{*}lvlText")[:_MARKER_CHARS]).strip()
        return marker and f"{marker} "

    def _read_levels(self, list_id: str) -> tuple[str, dict[int, Any], dict[int, int]]:
        """The list's definition, its levels, and the numbers at which it has yet to restart them."""
        definition = value(self._lists[list_id], "{*}abstractNumId")
        style = self._styles.by_id.get(value(self._definitions.get(definition), "{*}numStyleLink"))
        definition = value(self._lists.get(value(style, "{*}pPr/{*}numPr/{*}numId")), "{*}abstractNumId") or definition
        overrides = _children(self._lists[list_id], "lvlOverride")
        parents = self._definitions.get(definition), *overrides
        levels = {_depth(level): level for parent in parents for level in _children(parent, "lvl")}
        restarts = {_depth(each): int(start) for each in overrides if (start := value(each, "{*}startOverride"))}
        return definition, {depth: level for depth, level in levels.items() if depth < _LEVELS}, restarts


def _children(parent: Any, name: str) -> list[Any]:
    return [] if parent is None else parent.findall(f"{{*}}{name}")


def _depth(level: Any) -> int:
    return int(attribute(level, "ilvl") or 0)


def _start(level: Any) -> int:
    return int(value(level, "{*}start") or 1)
