"""Routes for search."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import Field

from threadkeep.apps.web.highlights import Segment, Wanted, highlight, matching_words, wanted_words
from threadkeep.apps.web.served import Served, Serving
from threadkeep.apps.web.views import QUOTED_CHARS, Quote, readable
from threadkeep.language.summaries import best_excerpt
from threadkeep.memory import summaries
from threadkeep.records import Hit, Message

router = APIRouter(tags=["search"])

_QUERY_CHARS = 1_000  # it travels in the address


class HitView(Quote):
    score: float
    segments: list[Segment] = Field(description="`text`, cut where it begins or ceases to match the query.")


@router.get("/search")
def search(
    served: Serving,
    query: Annotated[str, Query(max_length=_QUERY_CHARS)] = "",
    thread: str | None = None,
    speaker: str | None = None,
    since: str | None = None,
    until: str | None = None,
    limit: Annotated[int, Query(ge=1, le=200)] = 25,
) -> list[HitView]:
    """The best hits first, each cut to the part that fits the query. `since` and `until` are ISO dates or times.

    With no query, the latest messages that pass the filters.
    """
    if not query.strip():
        latest = _latest(served, limit, thread, speaker, since, until) if thread or speaker or since or until else []
        return [HitView(**vars(Quote.of(message)), score=0, segments=[]) for message in latest]
    hits = served.memory.search(served.user, query, limit, thread=thread, speaker=speaker, since=since, until=until)
    wanted = wanted_words(query)
    return [_highlighted(hit, wanted) for hit in hits]


@router.get("/speakers")
def list_speakers(served: Serving) -> list[str]:
    """The names and roles that `speaker` can take."""
    return served.browser.speakers()


def _latest(
    served: Served, limit: int, thread: str | None, speaker: str | None, since: str | None, until: str | None
) -> list[Message]:
    threads = [thread]
    if thread is None and speaker in ("document", "summary"):  # the history of all threads has only what was said
        threads = [*served.browser.documents(), summaries.THREAD]
    found = (
        message
        for each in threads
        for message in served.memory.history(served.user, each, speaker=speaker, since=since, until=until, last=limit)
    )
    return sorted(found, key=lambda message: (message.at, message.seq), reverse=True)[:limit]


def _highlighted(hit: Hit, wanted: Wanted) -> HitView:
    text = readable(hit)
    excerpt = best_excerpt(text, " ".join([*wanted.words, *matching_words(text, wanted)]), QUOTED_CHARS)
    return HitView.showing(hit, excerpt, shortened=excerpt != text, segments=highlight(excerpt, wanted))
