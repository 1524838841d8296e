"""`prefs` and `forget`."""

import json
from dataclasses import asdict
from datetime import datetime
from typing import Annotated, Any

import typer

from threadkeep.apps.cli import output
from threadkeep.apps.cli.options import Db, Json, Thread, User, open_memory, user_name
from threadkeep.errors import InputError
from threadkeep.records import Erasure

_LISTED_CHARS = 160


def prefs(
    key: Annotated[
        str | None, typer.Argument(help="summary_length, favorite_topics, or your own; or KEY=VALUE.")
    ] = None,
    value: Annotated[str | None, typer.Argument(help="Text or JSON; for topics, a list with commas.")] = None,
    unset: Annotated[bool, typer.Option("--unset", help="Remove the preference.")] = False,
    as_json: Json = False,
    user: User = None,
    db: Db = None,
) -> None:
    """Show your preferences, or set one: prefs summary_length short."""
    if key and value is None and "=" in key:
        key, value = key.split("=", 1)
    if unset and (key is None or value is not None):
        raise InputError("--unset takes a key and no value: threadkeep prefs KEY --unset")
    with open_memory(db) as memory:
        if key is not None and (unset or value is not None):
            memory.set_preference(user_name(user), key, None if value is None else _parsed(value))
        held = memory.preferences(user_name(user))
    if key is not None and value is None and not unset:
        if key not in held:
            raise InputError(f'No preference is called "{key}". Set it with: threadkeep prefs {key} VALUE')
        held = {key: held[key]}
    if as_json:
        output.as_json(held)
    else:
        output.table(["Preference", "Value"], ([name, _shown(given)] for name, given in held.items()))


def _parsed(value: str) -> Any:
    """JSON, where that changes nothing of what was typed: 3.10 and 007 stay text."""
    try:
        parsed = json.loads(value, parse_constant=str)
    except (ValueError, RecursionError):
        return value
    return value if isinstance(parsed, float) and str(parsed) != value else parsed


def _shown(value: Any) -> str:
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return ", ".join(value)
    if isinstance(value, datetime):
        return output.when(value)
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def forget(
    ids: Annotated[list[str] | None, typer.Argument(help="IDs of messages, as history and search show them.")] = None,
    fact: Annotated[list[str] | None, typer.Option(help="A fact's or profile entry's ID. Its messages go too.")] = None,
    document: Annotated[str | None, typer.Option(help="A document's name or path.")] = None,
    thread: Thread = None,
    before: Annotated[str | None, typer.Option(help="All that is older than this day, such as 2026-01-01.")] = None,
    everything: Annotated[bool, typer.Option("--everything", help="All of this user's memory.")] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")] = False,
    as_json: Json = False,
    user: User = None,
    db: Db = None,
) -> None:
    """Erase something for good, with all that came from it."""
    if not (ids or fact or document or thread or before or everything):
        raise InputError("Name what to forget: message IDs, --fact, --document, --thread, --before or --everything.")
    named: dict[str, Any] = {
        "ids": ids,
        "facts": fact,
        "document": document,
        "thread": thread,
        "before": before,
        "everything": everything,
    }
    with open_memory(db) as memory:
        planned = memory.forget(user_name(user), **named, dry_run=True)
        if not (planned.messages or planned.facts or planned.profile or everything):
            raise InputError("Nothing of that name is in this user's memory, so nothing was erased.")
        if not as_json or not yes:
            _list(planned)
        if not (yes or typer.confirm("Erase this for good?", err=True)):
            output.notice("Nothing was erased.")
            raise typer.Exit(1)
        erased = memory.forget(user_name(user), **named, as_of=planned.as_of)
    if as_json:
        gone = [output.record(message) for message in (*erased.messages, *erased.replies)]
        output.as_json({"messages": gone, "facts": [asdict(fact) for fact in erased.facts]})
    else:
        total = output.counted(len(erased.messages) + len(erased.replies), "message")
        output.result(f"Erased {total} and {output.counted(len(erased.facts) + len(erased.profile), 'fact')}.")


def _list(planned: Erasure) -> None:
    for heading, lines in (
        ("Messages and passages", [f"{output.when(message.at)}  {message.text}" for message in planned.messages]),
        (
            "Replies and summaries that came from them",
            [m.text for m in planned.replies if not m.details.get("shortened")],
        ),
        ("Sentences of later replies", [reply.text for reply in planned.replies if reply.details.get("shortened")]),
        ("Entries of the profile", [entry.text for entry in planned.profile]),
        ("Facts", [f"{fact.subject}, {fact.relation}: {fact.value}" for fact in planned.facts]),
        ("Older facts that hold again", [f"{f.subject}, {f.relation}: {f.value}" for f in planned.restored]),
    ):
        if lines:
            output.notice(f"{heading} ({len(lines):,}):", "bold")
        for line in lines:
            output.notice(f"  {' '.join(line.split())[:_LISTED_CHARS]}", "")
