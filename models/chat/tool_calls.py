"""Decides which of a model's tool calls may run."""

import json
import re
import secrets
from collections.abc import Sequence
from typing import Any

from langchain_core.messages import AIMessage, AIMessageChunk, ToolCall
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


def new_call_id() -> str:
    return secrets.token_hex(5)[:9]  # Mistral's templates take no other length


def whole_calls(message: AIMessage) -> list[ToolCall]:
    """The calls whose arguments arrived whole, each with an ID of its own."""
    calls: dict[str, ToolCall] = {}
    for call in message.tool_call_chunks if isinstance(message, AIMessageChunk) else message.tool_calls:
        if isinstance(arguments := _parsed(call["args"]), dict):
            call_id = call["id"] if call["id"] and call["id"] not in calls else new_call_id()
            name = _DECORATION.sub("", call["name"] or "").strip()
            calls[call_id] = ToolCall(name=name, args=arguments, id=call_id, type="tool_call")
    return list(calls.values())


def _parsed(arguments: object) -> object:
    """LangChain's own parser would repair a cut-off 12*345 into a valid 12*34."""
    try:
        return json.loads(arguments or "{}") if isinstance(arguments, str | None) else arguments
    except (ValueError, RecursionError):
        return None


def name_of(tool: Tool) -> str:
    return tool.name if isinstance(tool, BaseTool) else str(convert_to_openai_tool(tool)["function"]["name"])


def can_run(call: ToolCall, tools: Sequence[Tool]) -> bool:
    tool = next((tool for tool in tools if name_of(tool) == call["name"]), None)
    return tool is not None and _fits(call["args"], tool, convert_to_openai_tool(tool)["function"])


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
