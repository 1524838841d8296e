"""Looks at each HTTP response before the SDK does: for the account's limit, and to steer the SDK's retries."""

from dataclasses import dataclass
from typing import Any

from threadkeep.models.chat.failures import never_clears, retry_after
from threadkeep.models.chat.habits import Habits

LONGEST_WAIT = 10.0  # left alone, the SDKs sleep for a minute or two, twice over
_RATE_LIMIT = 429
_NO_CAPACITY = 498  # Groq's own status, which its SDK does not retry


@dataclass(frozen=True)
class Watcher:
    habits: Habits

    def see(self, response: Any) -> None:
        if (limit := response.headers.get("x-ratelimit-limit-tokens", "")).isdecimal():
            self.habits.tokens_a_minute = int(limit)
        reason = response.read().decode(errors="replace") if response.status_code == _RATE_LIMIT else ""
        if never_clears(reason) or (retry_after(response.headers, reason) or 0) > LONGEST_WAIT:
            response.headers["x-should-retry"] = "false"  # both SDKs obey this header
        elif response.status_code == _NO_CAPACITY:
            response.headers["x-should-retry"] = "true"

    async def asee(self, response: Any) -> None:
        if response.status_code == _RATE_LIMIT:
            await response.aread()
        self.see(response)
