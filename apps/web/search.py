"""Routes for search."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import Field

from threadkeep.apps.web.highlights import Segment, highlight, wanted_words
from threadkeep.apps.web.served import Serving
from threadkeep.apps.web.views import QUOTED_CHARS, Quote, readable
from threadkeep.language.summaries import best_excerpt
from threadkeep.records import Hit

router = APIRouter(tags=["search"])

_QUERY_CHARS = 1_000  # it travels in the address


class HitView(Quote):
    score: float
    segments: list[Segment] = Field(description="`text`, cut where it begins or ceases to match the query.")


@router.get("/search")
def search(
    served: Serving,
    query: Annotated[str, Query(max_length=_QUERY_CHARS)],
    thread: str | None = None,
    speaker: str | None = None,
    since: str | None = None,
    until: str | None = None,
    limit: Annotated[int, Query(ge=1, le=200)] = 25,
) -> list[HitView]:
    """The best hits first, each cut to the part that fits the query. `since` and `until` are ISO dates or times."""
    hits = served.memory.search(served.user, query, limit, thread=thread, speaker=speaker, since=since, until=until)
    wanted = wanted_words(query)
    return [_highlighted(hit, wanted) for hit in hits]


@router.get("/speakers")
def list_speakers(served: Serving) -> list[str]:
    """The names and roles that `speaker` can take."""
    return served.browser.speakers()


def _highlighted(hit: Hit, wanted: list[str]) -> HitView:
    text = readable(hit)
    excerpt = best_excerpt(text, " ".join(wanted), QUOTED_CHARS)
    return HitView.showing(hit, excerpt, shortened=excerpt != text, segments=highlight(excerpt, wanted))
