"""What Prometheus is told. Every label comes from a fixed set, so none holds a user's ID or words."""

import os

from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.multiprocess import MultiProcessCollector

from threadkeep.details import Usage

SHARED_FOLDER = "PROMETHEUS_MULTIPROC_DIR"  # the variable that names where several workers keep their counts

_OWN = CollectorRegistry()
_BUCKETS = 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300
_REQUESTS = Counter("threadkeep_requests", "Requests that have ended.", ["route", "status"], registry=_OWN)
_SECONDS = Histogram("threadkeep_request_seconds", "To a request's end.", ["route"], registry=_OWN, buckets=_BUCKETS)
_CHATS = Counter("threadkeep_chats", "Chat requests that were passed on.", ["outcome", "stored"], registry=_OWN)
_TOKENS = Counter("threadkeep_tokens", "As the model's server reports them for chats.", ["kind"], registry=_OWN)
RECALL_SECONDS = Histogram("threadkeep_recall_seconds", "Before a chat is passed on.", registry=_OWN, buckets=_BUCKETS)


def count_request(route: str, status: int, seconds: float) -> None:
    _REQUESTS.labels(route, status).inc()
    _SECONDS.labels(route).observe(seconds)


def count_chat(outcome: str, is_stored: bool, usage: Usage) -> None:
    _CHATS.labels(outcome, str(is_stored).lower()).inc()
    _TOKENS.labels("input").inc(max(0, usage.get("input_tokens", 0)))
    _TOKENS.labels("output").inc(max(0, usage.get("output_tokens", 0)))


def report() -> bytes:
    if SHARED_FOLDER not in os.environ:
        return generate_latest(_OWN)
    MultiProcessCollector(of_all := CollectorRegistry())  # type: ignore[no-untyped-call]
    return generate_latest(of_all)
