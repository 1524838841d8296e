"""What a server has shown of itself, so that each of its peculiarities costs one request and no setting."""

import logging
import re
from dataclasses import dataclass, field

from threadkeep.models.chat.failures import Failure
from threadkeep.settings import DEFAULT_PROMPT_TOKENS, DEFAULT_REPLY_TOKENS

_MOST_FREE_TOKENS = 30_000  # a minute, on any model of Groq's free tier; paid accounts have several times as many
_FREE_PROMPT_TOKENS, _FREE_REPLY_TOKENS = 2_000, 2_048
_OPENS_THINKING = re.compile(r"\br1\b|qwq|thinking", re.IGNORECASE)  # their templates write <think> for them
_LOSSES = {
    "tools": "The model %s takes no tools, so it answers without them, and cannot search its memory.",
    "responses": "The model %s takes tools only with its reasoning off, as its server has no Responses API.",
    "temperature": "The model %s refuses the temperature, so it runs at its own.",
}

log = logging.getLogger(__name__)


@dataclass
class Habits:
    model: str
    is_groq: bool = False
    opens_thinking: bool = False
    tokens_a_minute: int | None = None
    refused: set[str] = field(default_factory=set)

    @classmethod
    def expected_of(cls, model: str, is_groq: bool = False) -> "Habits":
        return cls(model, is_groq, opens_thinking=not is_groq and bool(_OPENS_THINKING.search(model)))

    def learn_from(self, failure: Failure, sent_tools: bool) -> bool:
        """True if the failure names a part of the request that we can change, so that another is worth it."""
        part = failure.refused_part
        if self._uses_responses and failure.status in (404, 405, 501):
            part = "responses"
        if part is None or part in self.refused or (part == "tools" and not sent_tools):
            return False
        self.refused.add(part)
        if part in _LOSSES:
            log.log(logging.INFO if part == "temperature" else logging.WARNING, _LOSSES[part], self.model)
        return True

    @property
    def takes_tools(self) -> bool:
        return "tools" not in self.refused

    @property
    def _uses_responses(self) -> bool:
        """OpenAI's newer models reason and call tools together only in the Responses API."""
        return "reasoning_effort" in self.refused and "responses" not in self.refused

    def model_fields(self, in_turn: bool) -> dict[str, object]:
        """What to change in the LangChain model. Outside a turn it gets no tools."""
        fields: dict[str, object] = {"temperature": None} if "temperature" in self.refused else {}
        if in_turn and "reasoning_effort" in self.refused:
            fields |= {"use_responses_api": True} if self._uses_responses else {"reasoning_effort": "none"}
        return fields

    def parameters(self, reply_tokens: int) -> dict[str, int]:
        """OpenAI's reasoning models take no temperature, and know the limit by a name that local servers lack."""
        limit = "max_completion_tokens" if "max_tokens" in self.refused else "max_tokens"
        return {limit: reply_tokens} | ({} if "temperature" in self.refused else {"temperature": 0})

    @property
    def prompt_tokens(self) -> int:
        return _FREE_PROMPT_TOKENS if self._is_free(self.tokens_a_minute) else DEFAULT_PROMPT_TOKENS

    @property
    def reply_tokens(self) -> int:
        """Groq counts it against the minute's tokens in advance, so there it stays low until the account is known."""
        return _FREE_REPLY_TOKENS if self.may_be_free else DEFAULT_REPLY_TOKENS

    @property
    def may_be_free(self) -> bool:
        """Until Groq has shown the account's limit, it is taken for the free tier."""
        return self._is_free(self.tokens_a_minute or 1)

    def _is_free(self, tokens_a_minute: int | None) -> bool:
        return self.is_groq and tokens_a_minute is not None and tokens_a_minute <= _MOST_FREE_TOKENS
