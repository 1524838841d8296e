"""Preferences are facts. One that is set directly goes into the archive as a message of the role "setting"."""

from dataclasses import replace
from datetime import datetime
from typing import Any

from threadkeep import limits
from threadkeep.details import Details
from threadkeep.errors import InputError
from threadkeep.language.facts.relations import spell_length, summary_length, value_key
from threadkeep.memory.archive.inputs import checked_json, checked_name, checked_text, new_id, now
from threadkeep.memory.facts.archive import Archive
from threadkeep.memory.facts.knowledge import Knowledge
from threadkeep.records import USER, Fact, Message
from threadkeep.storage.moments import time_at
from threadkeep.storage.users import User

THREAD = "threadkeep:settings"
DEFAULT_LENGTH = "medium"
_TOPIC = "favorite_topic"


def checked_length(value: object) -> str:
    if (length := summary_length(str(value))) is None:
        raise InputError(f"A summary's length must be short, medium or long, not {value!r:.60}.")
    return length


def settings(known: Knowledge, key: str, value: Any) -> list[Message]:
    """The messages that set a preference, or with None unset it."""
    key = checked_name(key, "A preference's key")
    if key == "favorite_topics":
        return _topic_changes(known, value)
    if value is None:
        return [_message(f"{key} unset", {"key": key, "unset": True}, new_id(), now())]
    if key == "summary_length":
        checked_length(value)
    return [setting_as_given(key, value, new_id(), now())]


def _topic_changes(known: Knowledge, value: Any) -> list[Message]:
    """Only what changes, each in a message of its own, so that every topic keeps the source that it has."""
    value = value.replace("，", ",").replace("、", ",").split(",") if isinstance(value, str) else value or []
    if not isinstance(value, list | tuple) or not all(isinstance(topic, str) for topic in value):
        raise InputError("favorite_topics must be a list of texts.")
    checked_json(value, "The preference favorite_topics", limits.MESSAGE_CHARS)
    wanted = {value_key(topic.strip(), _TOPIC): topic.strip() for topic in reversed(value) if topic.strip()}
    listed = [topic for topic in dict.fromkeys(map(str.strip, value)) if wanted.get(value_key(topic, _TOPIC)) == topic]
    current = {fact.value: fact for fact in known.of(USER, _TOPIC)}
    ended = [ending(known, fact, max(now(), fact.since)) for topic, fact in current.items() if topic not in listed]
    added = (setting_as_given("favorite_topics", [t], new_id(), now()) for t in listed if t not in current)
    return [*ended, *(replace(message, details=message.details | {"adds": True}) for message in added)]


def ending(known: Knowledge, fact: Fact, at: datetime) -> Message:
    """The message that ends a fact. It names the fact's statements by their IDs, and holds none of their words."""
    relation, ends = fact.relation.partition(":")[0], " ".join(known.statement_ids(fact))
    return _message(f"{relation} ended", {"key": relation, "ends": ends}, new_id(), at)


def setting_as_given(key: str, value: Any, message_id: str, at: datetime, imported: bool = False) -> Message:
    text = f"{key} = {checked_json(value, f'The preference {key}', limits.MESSAGE_CHARS)}"
    details = Details(key=key, value=value)
    return _message(text, details | {"imported": True} if imported else details, message_id, at)


def correction(fact: Fact, value: str) -> Message:
    """The message that ends a fact and states it with another value."""
    value = checked_text(value, "The new value", limits.NAME_CHARS).strip()
    if fact.relation == "summary_length":
        value = checked_length(value)
    # It names the old fact by its ID, so that forgetting the old fact leaves none of its words here.
    statement = {"subject": fact.subject, "relation": fact.relation, "value": value}
    details: Details = {"statement": statement, "ends": fact.id}
    return _message(f"{fact.relation} = {value}", details, new_id(), max(now(), fact.since))


def _message(text: str, details: Details, message_id: str, at: datetime) -> Message:
    return Message(id=message_id, text=text, role="setting", speaker=None, thread=THREAD, at=at, details=details)


def preferred_length(known: Knowledge) -> str:
    lengths = [summary_length(fact.value) for fact in known.of(USER, "summary_length")]
    return lengths[-1] or DEFAULT_LENGTH if lengths else DEFAULT_LENGTH


def current(archive: Archive, user: User | None, as_spelled: bool = False) -> dict[str, Any]:
    known = archive.knowledge(user)
    found: dict[str, Any] = {
        "summary_length": preferred_length(known),
        "favorite_topics": [fact.value for fact in known.of(USER, "favorite_topic")],
        "last_seen": time_at(user.last_seen).astimezone() if user and user.last_seen is not None else None,
    }
    if user is None:
        return found
    own = [fact for kind in known.relations() if kind.startswith("pref:") for fact in known.of(USER, kind)]
    ever = known.ever if as_spelled else []
    lengths = [fact for fact in ever if (fact.subject, fact.relation) == (USER, "summary_length")]
    sources = archive.by_id(user, (source for fact in own + lengths for source in fact.sources))
    given = {source: message.details["value"] for source, message in sources.items() if "value" in message.details}
    for fact in own:  # a fact's value is text; the setting has it as it was given
        found[fact.relation.removeprefix("pref:")] = given.get(fact.sources[-1], fact.value)
    for fact in lengths:
        for spelled in (given[source] for source in fact.sources if source in given):
            found["summary_length"] = spell_length(preferred_length(known), str(spelled)) if fact.until else spelled
    return found
