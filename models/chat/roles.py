"""Puts a prompt into the order that strict chat templates, such as Gemma's and Mistral's, insist on."""

from collections.abc import Iterator, Sequence
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage

_OPENING = "(The conversation begins.)"
_NO_REPLY = "(The turn ended with that result.)"


def alternating(messages: Sequence[BaseMessage], takes_tools: bool, is_strict: bool = True) -> list[BaseMessage]:
    """The user first, then user and assistant by turns, and an assistant's message after tools' results.

    Unless it `is_strict`, what was recalled stays a message of its own, so the user's last is the question alone.
    """
    ordered: list[BaseMessage] = []
    for message in messages if takes_tools else _without_tool_roles(messages):
        last = ordered[-1] if ordered else None
        stays_apart = not is_strict and any(
            m and m.additional_kwargs.get("lc_source") == "threadkeep" for m in (last, message)
        )
        if last and last.type == message.type and message.type in ("human", "ai") and not stays_apart:
            ordered[-1] = message.model_copy(update={"content": _joined(last, message)})
            continue
        if message.type == "ai" and (last is None or last.type == "system"):
            ordered.append(HumanMessage(_OPENING))
        elif message.type == "human" and last and last.type == "tool":
            ordered.append(AIMessage(_NO_REPLY))
        ordered.append(message)
    return ordered


def may_be_strict(model: object) -> bool:
    """Whether a LangChain model may talk to a server with such a template. The providers' own APIs take any order."""
    return (
        any(getattr(model, field, None) for field in ("openai_api_base", "base_url", "model_path", "repo_id"))
        or "Ollama" in type(model).__name__
    )


def _without_tool_roles(messages: Sequence[BaseMessage]) -> Iterator[BaseMessage]:
    for message in messages:
        if isinstance(message, ToolMessage):
            yield HumanMessage(f"(The tool {message.name} gave: {message.text})")
        elif isinstance(message, AIMessage) and message.tool_calls:
            yield AIMessage(message.text or f"(Calls {', '.join(call['name'] for call in message.tool_calls)}.)")
        else:
            yield message


def _joined(*messages: BaseMessage) -> str | list[Any]:
    if all(isinstance(message.content, str) for message in messages):
        return "\n\n".join(filter(None, (message.text for message in messages)))
    return [block for message in messages for block in _blocks(message)]


def _blocks(message: BaseMessage) -> list[Any]:
    return [{"type": "text", "text": message.content}] if isinstance(message.content, str) else message.content
