"""The statements that the rules find in a message."""

import json
from collections.abc import Collection
from dataclasses import replace

from threadkeep.language.facts.relations import BY_ID, summary_length
from threadkeep.language.facts.statements import find_signals, find_statements
from threadkeep.records import USER, Message, Statement


def statements_in(message: Message, own_names: Collection[str], people: Collection[str]) -> list[Statement]:
    """Only a person's own words count: never a reply, a document, or text handed to a tool."""
    if message.role == "setting":
        return _setting(message)
    if not may_state(message):
        return []
    found = find_statements(message.text, people, own_names, message.at.year)
    if not _is_by_user(message, own_names):  # their "my sister" is not the user's
        found = [said for said in found if said.subject]
    return [about_speaker(said, message, own_names) for said in (*find_signals(message.text, found), *found)]


def may_state(message: Message) -> bool:
    return message.role == "user" and not message.details.get("command")


def about_speaker(statement: Statement, message: Message, own_names: Collection[str]) -> Statement:
    """In someone else's message, "I" is that person."""
    if statement.subject == USER and not _is_by_user(message, own_names):
        return replace(statement, subject=str(message.speaker))
    return statement


def _is_by_user(message: Message, own_names: Collection[str]) -> bool:
    return not message.speaker or message.speaker.casefold() in own_names


def _setting(message: Message) -> list[Statement]:
    details = message.details
    if "statement" in details:
        return [replace(Statement(**details["statement"]), replaces=BY_ID + details["ends"])]
    key, value = details["key"], details.get("value")
    if "ends" in details:  # it holds no word of what it ends, so it can outlive any of that
        return [Statement(USER, key, "", holds=False, replaces=BY_ID + details["ends"])]
    relation = relation_of_preference(key, value)
    if details.get("unset"):
        return [Statement(USER, relation, "", holds=False)]
    if relation == "favorite_topic":
        topics = [Statement(USER, relation, topic) for topic in details["value"]]
        return (
            topics
            if details.get("imported") or details.get("adds")
            else [Statement(USER, relation, "", holds=False), *topics]
        )
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return [Statement(USER, relation, (summary_length(text) or text) if relation == "summary_length" else text)]


def relation_of_preference(key: str, value: object) -> str:
    if key == "favorite_topics" and isinstance(value, list) and all(isinstance(topic, str) for topic in value):
        return "favorite_topic"
    return key if key == "summary_length" else f"pref:{key}"
