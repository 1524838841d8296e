"""Why a model stopped writing, in the same words for every provider."""

from langchain_core.messages import BaseMessage

REFUSED = ("content_filter", "refusal")
CUT_SHORT = ("length", "context_exceeded", "error", *REFUSED)

# For the packages that give no `normalized_finish_reason`, and the reasons that the others call "other".
_RAW_FIELDS = ("finish_reason", "stop_reason", "stopReason", "done_reason")
_NORMALIZED = {
    "tool_calls": "tool_call",
    "max_tokens": "length",
    "model_length": "length",
    "incomplete": "length",
    "insufficient_system_resource": "error",
    "model_context_window_exceeded": "context_exceeded",
    "safety": "content_filter",
    "guardrail_intervened": "content_filter",
}


def raw_finish_reason(message: BaseMessage) -> str:
    return next((str(reason).lower() for name in _RAW_FIELDS if (reason := message.response_metadata.get(name))), "")


def finish_reason(message: BaseMessage) -> str:
    """One of LangChain's normalized reasons where one fits. Empty for a chunk that does not end its message."""
    metadata = message.response_metadata
    if (metadata.get("prompt_feedback") or {}).get("block_reason"):  # Gemini then sends no candidate to give a reason
        return "content_filter"
    if (normalized := metadata.get("normalized_finish_reason", "other")) != "other":
        return str(normalized)
    raw = raw_finish_reason(message).partition(":")[0]  # Gemini's compatible server appends a detail
    return _NORMALIZED.get(raw, raw)


def is_cut_short(message: BaseMessage) -> bool:
    """Whether a limit, a filter, a refusal or an error ended the message. Its tool calls must then not run."""
    return finish_reason(message) in CUT_SHORT or bool(message.additional_kwargs.get("refusal"))
