"""Routes that read and set preferences."""

from typing import Any

from fastapi import APIRouter
from pydantic import Field

from threadkeep.apps.web.served import Serving
from threadkeep.apps.web.views import Body

router = APIRouter(tags=["preferences"])


class Setting(Body):
    key: str
    value: Any = Field(description="Any JSON. Null unsets the preference.")


class Topic(Body):
    topic: str
    wanted: bool = Field(description="True adds it, and false takes it out.")


@router.get("/preferences")
def read_preferences(served: Serving) -> dict[str, Any]:
    """`summary_length`, `favorite_topics`, `last_seen`, and any of the user's own."""
    return served.memory.preferences(served.user)


@router.put("/preferences")
def set_preference(served: Serving, setting: Setting) -> dict[str, Any]:
    """Set one preference, and return them all."""
    served.memory.set_preference(served.user, setting.key, setting.value)
    return served.memory.preferences(served.user)


@router.put("/preferences/topics")
def change_topic(served: Serving, change: Topic) -> dict[str, Any]:
    """Add or remove one favourite topic, whichever others there are by now, and return all preferences."""
    held = served.memory.preferences(served.user)["favorite_topics"]
    others = [topic for topic in held if topic.casefold() != change.topic.strip().casefold()]
    return set_preference(served, Setting(key="favorite_topics", value=others + [change.topic] * change.wanted))
