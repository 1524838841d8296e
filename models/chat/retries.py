"""Steers the SDKs' own retry loop, through the header that both obey."""

from typing import Any

from threadkeep.models.chat.failures import retry_after

LONGEST_WAIT = 10.0  # left alone, the SDKs sleep for a minute or two, twice over
_NO_CAPACITY = 498  # Groq's own status, which its SDK does not retry


def steer(response: Any) -> None:
    if (retry_after(response.headers) or 0) > LONGEST_WAIT:
        response.headers["x-should-retry"] = "false"
    elif response.status_code == _NO_CAPACITY:
        response.headers["x-should-retry"] = "true"


async def asteer(response: Any) -> None:
    steer(response)
