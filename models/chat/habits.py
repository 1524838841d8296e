"""What a server has shown of itself, so that each of its peculiarities costs one request and no setting."""

import re
from dataclasses import dataclass, field

from threadkeep.settings import DEFAULT_PROMPT_TOKENS, DEFAULT_REPLY_TOKENS

_MOST_FREE_TOKENS = 30_000  # a minute, on any model of Groq's free tier; paid accounts have several times as many
_FREE_PROMPT_TOKENS, _FREE_REPLY_TOKENS = 2_000, 2_048
_OPENS_THINKING = re.compile(r"\br1\b|qwq|thinking", re.IGNORECASE)  # their templates write <think> for them


@dataclass
class Habits:
    is_groq: bool = False
    takes_tools: bool = True
    opens_thinking: bool = False
    tokens_a_minute: int | None = None
    refused: set[str] = field(default_factory=set)

    @classmethod
    def expected_of(cls, model: str, is_groq: bool = False) -> "Habits":
        return cls(is_groq, opens_thinking=not is_groq and bool(_OPENS_THINKING.search(model)))

    def learn_from(self, refused_parameter: str | None) -> bool:
        """True if that is news, so that another request is worth it."""
        if refused_parameter is None or refused_parameter in self.refused:
            return False
        self.refused.add(refused_parameter)
        return True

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
        return _FREE_REPLY_TOKENS if self._is_free(self.tokens_a_minute or 1) else DEFAULT_REPLY_TOKENS

    def _is_free(self, tokens_a_minute: int | None) -> bool:
        return self.is_groq and tokens_a_minute is not None and tokens_a_minute <= _MOST_FREE_TOKENS
