"""What went wrong in a model call, in our words and without the key."""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from threadkeep.errors import ModelError, RateLimited, TooLarge
from threadkeep.models.chat.endpoints import GROQ_KEYS_PAGE, Endpoint
from threadkeep.settings import DEFAULT_MODEL

_USUAL_WAIT = 60.0  # most limits count by the minute
_QUOTED_CHARS = 300
_KEY = re.compile(r"\b(?:gsk_|sk-)[\w*-]{8,}|(?<=Bearer )\S+")
_BAD_OUTPUT = re.compile(
    r"tool_use_failed|json_validate_failed|output_parse_failed|tool choice is none|(parse|parsing) tool call", re.I
)
_NO_TOOLS = re.compile(
    r"(not support|unsupported|unknown|unrecognized).{0,40}\btool|\btool.{0,40}(not supported|requires? --)", re.I
)
_TOO_LONG = re.compile(
    r"context.?(length|size|window|overflow)|reduce the length|prompt is too long|max\w*tokens'? is too large", re.I
)
_OVER_THE_MINUTE = re.compile(r"request too large", re.I)
_NO_CREDIT = re.compile(r"insufficient.(quota|credit|balance|funds)|credit balance|credits are depleted", re.I)
_RETRY_DELAY = re.compile(r"retryDelay\W+(\d+(?:\.\d+)?)s")  # Google's RetryInfo, in place of a header
_REFUSED_PARTS = {
    "reasoning_effort": re.compile(r"\btools\b.*reasoning_effort|reasoning_effort.*\btools\b", re.I),
    "reasoning_content": re.compile(r"reasoning.content", re.I),
    "temperature": re.compile(r"temperature", re.I),
    "max_tokens": re.compile(r"(?=.*(?:unsupported|not support)).*\bmax_tokens\b", re.I),
}


class StreamError(Exception):
    """A stream that reported an error, or ended before the reply did."""

    def __init__(self, body: object = None) -> None:
        super().__init__("the stream ended early")
        self.body = body


@dataclass(frozen=True)
class Failure:
    """What is safe to keep of a client's exception, which itself holds the request and so the key."""

    kinds: str  # the names of the exception's classes: the SDKs share these, but no base class
    status: int | None
    code: str
    message: str
    wait: float | None
    midway: bool  # the reply had begun

    @property
    def is_bad_output(self) -> bool:
        """The server refused a tool call or JSON that its own model wrote."""
        return bool(_BAD_OUTPUT.search(f"{self.code} {self.message}"))

    @property
    def refused_part(self) -> str | None:
        """The part of the request that the server names as its reason."""
        if self.is_bad_output:
            return None
        named = (part for part, wording in _REFUSED_PARTS.items() if wording.search(f"{self.message} {self.code}"))
        part = next(named, None) if self.status in (400, 422) else None
        return part or ("tools" if _NO_TOOLS.search(self.message) else None)


def never_clears(reason: str) -> bool:
    """Servers give the status of a rate limit to an empty account, and to a request above a minute's tokens."""
    return bool(_NO_CREDIT.search(reason) or _OVER_THE_MINUTE.search(reason))


def read_failure(error: Exception, secrets: Iterable[str], midway: bool) -> Failure:
    source = error.__cause__ if hasattr(error.__cause__, "details") else error  # LangChain wraps Google's errors
    body = getattr(source, "body", None) or getattr(source, "details", None)
    if isinstance(body, list):  # as Gemini's compatible server sends it
        body = body[0]
    if isinstance(body, Mapping):
        body = body.get("error", body)
    details = body if isinstance(body, Mapping) else {"message": body}
    message = str(details.get("message") or error) or type(error).__name__
    for secret in secrets:
        message = message.replace(secret, "[key]")
    response = getattr(source, "response", None)
    status = getattr(error, "status_code", None) or details.get("status_code") or details.get("code")
    if isinstance(response, Mapping):  # boto3's
        status = response.get("ResponseMetadata", {}).get("HTTPStatusCode")
    return Failure(
        kinds=" ".join(kind.__name__ for kind in type(error).__mro__),
        status=status if isinstance(status, int) else None,
        code=f"{details.get('code')} {details.get('type')} {details.get('param')}",
        message=" ".join(_KEY.sub("[key]", message).split())[:_QUOTED_CHARS].rstrip("."),
        wait=retry_after(getattr(response, "headers", {}), str(body)),
        midway=midway,
    )


def retry_after(headers: Mapping[str, Any], body: str) -> float | None:
    delay = _RETRY_DELAY.search(body)
    try:
        seconds = float(delay[1] if delay else headers["retry-after"])
    except (KeyError, TypeError, ValueError):
        return None
    return seconds if 0 <= seconds < math.inf else None


def explain(failure: Failure, endpoint: Endpoint | None) -> ModelError:
    """`endpoint` is None for a model that the user built, whose settings we do not know."""
    who = endpoint.label if endpoint else "The model"
    if failure.status == 413 or _OVER_THE_MINUTE.search(failure.message):
        return TooLarge(f"{who} refuses this size ({failure.message}), and waiting will not help. Send less text.")
    if _NO_CREDIT.search(f"{failure.code} {failure.message}"):
        return ModelError(f"{who} says that the account is empty ({failure.message}). Add credit, or change the key.")
    if _TOO_LONG.search(f"{failure.kinds} {failure.code} {failure.message}"):
        return TooLarge("The text is too long for the model's context. Send less text.")
    if failure.status == 429 or "rate_limit" in failure.code or "RateLimit" in failure.kinds:
        wait = _USUAL_WAIT if failure.wait is None else failure.wait
        return RateLimited(
            f"{who} has reached its rate limit ({failure.message}). Try again in {_duration(wait)}.", wait
        )
    if endpoint and (advice := _advice(failure, endpoint)):
        return ModelError(f"{who} {advice}")
    return ModelError(f"{who} failed: {failure.message}. Try again, or check the model's settings.")


def _advice(failure: Failure, endpoint: Endpoint) -> str | None:
    groq = endpoint.is_groq
    if failure.status == 401 or (failure.status == 403 and not groq):
        where = f" Keys are made at {GROQ_KEYS_PAGE}." if groq else ""
        return f"did not accept the key. Set {endpoint.key_setting}, in the environment or in .env.{where}"
    if failure.status == 403:
        return (
            f"denied access ({failure.message}). The key is not the cause: the network or the region is blocked. "
            "Try another network, or a local model."
        )
    if re.search("model_not_found|model_decommissioned", failure.code) or (failure.status == 404 and not groq):
        way_out = f", or unset it to use {DEFAULT_MODEL}" if groq else " to one that it has, and check the address"
        if groq and endpoint.model == DEFAULT_MODEL:
            way_out = " to one that it offers, such as openai/gpt-oss-120b"
        return f'does not know the model "{endpoint.model}". Set THREADKEEP_MODEL{way_out}.'
    if failure.status in (498, 503):
        return "has no capacity at the moment. Try again in a minute."
    if "Timeout" in failure.kinds:
        return f"did not answer in time (the limit is {_duration(endpoint.timeout)}). Try again."
    if failure.midway:
        return f"broke off its reply ({failure.message}). Try again."
    if "APIConnectionError" in failure.kinds:
        return f"cannot be reached. {'Check the network' if groq else 'Start it, or check the address'}, and try again."
    return None


def _duration(seconds: float) -> str:
    minutes, seconds = divmod(max(1, math.ceil(seconds)), 60)
    parts = {"hour": minutes // 60, "minute": minutes % 60, "second": seconds}
    return " ".join(f"{count} {unit}{'s' * (count != 1)}" for unit, count in parts.items() if count)
