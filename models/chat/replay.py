"""Decides how much of a model's thinking goes back to it.

Within a turn a message goes back as it came. But Claude signs a thinking block together with the tools and the
messages before it, and refuses the block once they differ. So each answer carries a digest of its prompt.
"""

import hashlib
import json
from collections.abc import Sequence
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.utils.function_calling import convert_to_openai_tool

from threadkeep.models.chat.tool_calls import Tool

PROMPT_DIGEST = "prompt_digest"  # in an answer's `response_metadata`
CALL_EXTRAS = "tool_call_extra_content"  # in its `additional_kwargs`, by the call's ID
REASONING_FIELDS = ("reasoning_content", "reasoning")

_ENCODER = json.JSONEncoder(sort_keys=True, default=str)
_THINKING_FIELDS = (*REASONING_FIELDS, "reasoning_details", CALL_EXTRAS, "__gemini_function_call_thought_signatures__")
_THINKING_BLOCKS = ("thinking", "redacted_thinking", "reasoning", "reasoning_content")


def without_thinking(message: AIMessage) -> AIMessage:
    """A copy with the same text and tool calls, for a message of an earlier turn."""
    fields = {name: value for name, value in message.additional_kwargs.items() if name not in _THINKING_FIELDS}
    return without_signed_thinking(message).model_copy(update={"additional_kwargs": fields})


def replayable(messages: Sequence[BaseMessage], tools: Sequence[Tool]) -> tuple[list[BaseMessage], str]:
    """The prompt without the thinking that a provider would refuse, and the digest for its answer to carry."""
    question_at = max((at for at, message in enumerate(messages) if message.type == "human"), default=0)
    digest = hashlib.sha256(_encoded([convert_to_openai_tool(tool) for tool in tools]))
    prompt: list[BaseMessage] = []
    for at, message in enumerate(messages):
        if isinstance(message, AIMessage):
            if at < question_at:
                message = without_thinking(message)
            elif message.response_metadata.get(PROMPT_DIGEST) != digest.hexdigest() and not _is_openai(message):
                message = without_signed_thinking(message)  # DeepSeek and Gemini still need their fields
        digest.update(_encoded([message.type, message.content, vars(message).get("tool_calls")]))
        prompt.append(message)
    return prompt, digest.hexdigest()


def without_signed_thinking(message: AIMessage) -> AIMessage:
    if isinstance(message.content, str) or not any(map(_is_thinking, message.content)):
        return message
    blocks = [block for block in message.content if not _is_thinking(block)]
    if _is_openai(message):
        blocks = [_without_item_id(block) for block in blocks]
    return message.model_copy(update={"content": blocks or ""})


def _is_thinking(block: Any) -> bool:
    if isinstance(block, dict) and block.get("type") == "non_standard":
        block = block["value"]
    return isinstance(block, dict) and block.get("type") in _THINKING_BLOCKS


def _is_openai(message: AIMessage) -> bool:
    """Its reasoning is bound to no prompt, but an item that keeps its ID is refused without the reasoning before it."""
    return message.response_metadata.get("model_provider") == "openai"


def _without_item_id(block: Any) -> Any:
    if not isinstance(block, dict):
        return block
    holder = {"text": "id", "function_call": "id", "tool_call": "extras"}.get(block["type"])
    return {name: value for name, value in block.items() if name != holder}


def _encoded(value: object) -> bytes:
    return _ENCODER.encode(value).encode()
