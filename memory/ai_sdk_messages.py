"""Messages of Vercel's AI SDK as OpenAI's: both those for a model and those of its UI, which have `parts`."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from threadkeep.errors import InputError

Fields = Mapping[str, Any]

_APPROVALS = "tool-approval-request", "tool-approval-response"
_OWN_PARTS = "tool-call", "tool-result", *_APPROVALS
_DENIED = "The call was not approved."


def is_from_ai_sdk(given: Any) -> bool:
    if not isinstance(given, Mapping) or "text" in given:
        return False
    if isinstance(given.get("parts"), list):  # version 4 has `content` beside them
        return "content" not in given or _are_typed(given["parts"])
    parts = given["content"] if isinstance(given.get("content"), list) else ()
    return any(
        part.get("type") in _OWN_PARTS or "mediaType" in part or (part.get("type") == "reasoning" and "text" in part)
        for part in parts
        if isinstance(part, Mapping)
    ) and not given.get("tool_calls")


def as_openai(given: Fields, what: str) -> list[Fields]:
    """A message for each step and for each result. The first keeps the ID, and the others add ":2", ":3" to it."""
    parts = given["parts"] if isinstance(given.get("parts"), list) else given["content"]
    if not _are_typed(parts):
        raise InputError(f'Each of {what}\'s parts must be a dict with a "type".')
    try:
        steps = list(_steps(parts or [{"type": "text", "text": given.get("content") or ""}]))
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{what} has a part that is not as the AI SDK writes it: check {error}.") from None
    shared = {"at": given["createdAt"]} if given.get("createdAt") else {}
    shared |= {name: value for name, value in given.items() if name not in ("parts", "content")}
    return [
        {**shared, **step, **({"id": f"{given['id']}:{number}"} if number > 1 and given.get("id") else {})}
        for number, step in enumerate(steps, 1)
    ]


def _are_typed(parts: list[Any]) -> bool:
    return all(isinstance(part, Mapping) and isinstance(part.get("type"), str) for part in parts)


def _steps(parts: list[Fields]) -> Iterator[Fields]:
    """Reasoning, sources, approvals and an application's own data are left out: nobody said them."""
    said: list[Fields] = []
    calls: list[Fields] = []
    results: list[Fields] = []
    for part in [*parts, {"type": "step-start"}]:
        if part["type"] == "step-start" or (part["type"] == "text" and results):
            if said or calls:
                yield {"content": said, "tool_calls": calls}
            yield from results
            said, calls, results = [], [], []
        said += _blocks(part)
        if part["type"] == "tool-invocation":  # version 4's UI
            part = {**part["toolInvocation"], "type": "dynamic-tool"}
        if (part["type"].startswith("tool-") or part["type"] == "dynamic-tool") and part["type"] not in _APPROVALS:
            name = part.get("toolName") or part["type"].removeprefix("tool-")
            if part["type"] != "tool-result":
                arguments = part.get("input", part.get("args")) or {}
                arguments = arguments if isinstance(arguments, Mapping) else {"input": arguments}
                calls.append({"id": part["toolCallId"], "name": name, "args": arguments})
            if outcome := _outcome(part):
                result = {"content": outcome[0], "status": "error" if outcome[1] else "success"}
                results.append({"role": "tool", "tool_call_id": part["toolCallId"], "name": name, **result})


def _blocks(part: Fields) -> list[Fields]:
    if part["type"] == "text":
        return [{"type": "text", "text": part["text"]}] if str.strip(part["text"]) else []
    if part["type"].startswith("image") or str(part.get("mediaType", part.get("mimeType"))).startswith("image/"):
        return [{"type": "image"}]
    if part["type"] == "file":
        return [{"type": "text", "text": f"[file: {part['filename']}]" if part.get("filename") else "[file]"}]
    return []


def _outcome(part: Fields) -> tuple[str | list[Fields], bool] | None:
    """A tool's result and whether it failed; None while there is none."""
    if "result" in part:  # version 4
        return _as_text(part["result"]), bool(part.get("isError"))
    if part["type"] == "tool-result":
        output = part["output"]
        if output["type"] == "execution-denied":
            return f"{_DENIED} {output.get('reason') or ''}".strip(), True
        if output["type"] == "content":
            return [block for each in output["value"] for block in _blocks(each)], False
        return _as_text(output["value"]), str(output["type"]).startswith("error")
    match part.get("state"):
        case "output-available":
            return _as_text(part.get("output")), False
        case "output-error":
            return _as_text(part["errorText"]), True
        case "output-denied":
            return _DENIED, True
    return None


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
