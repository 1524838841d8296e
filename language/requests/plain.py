"""The requests that a rule decides, with no model and no recall."""

from functools import lru_cache

from threadkeep.language.calculator.sums import SumRequest, find_sum
from threadkeep.language.requests.commands import (
    EchoRequest,
    ForgetRequest,
    SummaryRequest,
    find_echo,
    find_forget_request,
    find_summary_request,
)


@lru_cache(maxsize=16)  # two nodes of a turn ask
def plain_request(text: str, language: str) -> EchoRequest | SumRequest | SummaryRequest | ForgetRequest | None:
    # Echo comes first: "echo 1+1" is not a sum.
    return find_echo(text) or find_sum(text, language) or find_summary_request(text) or find_forget_request(text)
