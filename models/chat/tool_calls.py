"""Decides whether a model's tool call may run."""

import json
import re
from collections.abc import Sequence
from typing import Any

from langchain_core.messages import AIMessage, AIMessageChunk
from langchain_core.tools import BaseTool
from langchain_core.utils.function_calling import convert_to_openai_tool
from pydantic import BaseModel, ValidationError

Tool = BaseTool | dict[str, Any]

_DECORATION = re.compile(r"^functions[./]|<\|.*", re.DOTALL)  # gpt-oss leaks parts of its own message format
_JSON_TYPES: dict[str, type | tuple[type, ...]] = {
    "string": str,
    "integer": int,
    "number": (int, float),
    "boolean": bool,
    "array": list,
    "object": dict,
}


def first_call(message: AIMessage) -> tuple[str, object]:
    """The name and the arguments, which are None if they are malformed."""
    if not isinstance(message, AIMessageChunk):
        return (message.tool_calls[0]["name"], message.tool_calls[0]["args"]) if message.tool_calls else ("", None)
    # LangChain's own parser would repair a cut-off 12*345 into a valid 12*34.
    call = message.tool_call_chunks[0]
    try:
        return call["name"] or "", json.loads(call["args"] or "{}")
    except (ValueError, RecursionError):
        return "", None


def runnable_call(message: AIMessage, tools: Sequence[Tool]) -> tuple[str, dict[str, Any]] | None:
    name, arguments = first_call(message)
    name = _DECORATION.sub("", name).strip()
    for tool in tools:
        function = convert_to_openai_tool(tool)["function"]
        if function["name"] == name and isinstance(arguments, dict) and _fits(arguments, tool, function):
            return name, arguments
    return None


def _fits(arguments: dict[str, Any], tool: Tool, function: dict[str, Any]) -> bool:
    schema = tool.tool_call_schema if isinstance(tool, BaseTool) and tool.args_schema else None
    if isinstance(schema, type) and issubclass(schema, BaseModel):
        try:
            schema.model_validate(arguments)
        except ValidationError:
            return False
        return True
    parameters = function.get("parameters", {})
    return all(name in arguments for name in parameters.get("required", ())) and all(
        isinstance(arguments[name], _JSON_TYPES.get(str(described.get("type")), object))
        for name, described in parameters.get("properties", {}).items()
        if name in arguments
    )
