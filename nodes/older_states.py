"""A turn that paused under format 1 or 2, whose state had no phase: a key was there or not."""

from collections.abc import Mapping
from typing import Any, cast

from threadkeep.nodes.state import Phase


def phase_of(progress: Mapping[str, Any]) -> Phase:
    if "phase" in progress:
        return cast(Phase, progress["phase"])
    if "answer" in progress:
        return "answered"
    if "tool" in progress:
        return "rule_tool"
    if "loops" in progress:
        return "calls" if progress["loops"] else "last_calls"
    return "begun" if "question" in progress else "closed"


def carried_over(old: Mapping[str, Any]) -> Any:
    """The fields of today's `Progress` that it can fill."""
    if (phase := phase_of(old)) == "closed":
        return {}
    command = {"command": True} if old.get("command") else {}
    return {key: old[key] for key in ("language", "tool_input", "answer") if key in old} | {
        "phase": phase,
        "command": command | ({"tool": old["tool"]} if "tool" in old else {}),
        "details": {key: value for key, value in old.get("details", {}).items() if key != "quotes"},
    }
