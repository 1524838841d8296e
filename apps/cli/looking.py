"""`threads`, `history`, `search` and `facts`."""

from dataclasses import asdict
from typing import Annotated

import typer

from threadkeep.apps.cli import output
from threadkeep.apps.cli.options import Db, Json, Thread, User, joined, open_memory, user_name

_HIT_CHARS = 1_000


def threads(as_json: Json = False, user: User = None, db: Db = None) -> None:
    """List your threads, the latest first."""
    with open_memory(db) as memory:
        found = memory.threads(user_name(user))
    if as_json:
        output.as_json([asdict(thread) for thread in found])
    elif found:
        rows = ([thread.id, output.when(thread.last_at), str(thread.messages), thread.title] for thread in found)
        output.table(["ID", "Last", "Messages", "Title"], rows)
    else:
        output.notice("No threads yet. Begin one with `threadkeep`.")


def history(
    thread: Thread = None,
    last: Annotated[int | None, typer.Option(help="Only this many of the latest.", min=0)] = None,
    as_json: Json = False,
    user: User = None,
    db: Db = None,
) -> None:
    """Show what was said, oldest first: in one thread, or in all."""
    from threadkeep.memory.archive.inputs import OWN_USER

    with open_memory(db) as memory:
        said = memory.history(user_name(user), thread, last=last)
        if not said and user is None and thread is not None:  # a thread that is its own user
            said = memory.history(OWN_USER + thread, thread, last=last)
    if as_json:
        output.as_json([output.record(message) for message in said])
    elif said:
        output.show_messages(said, with_thread=thread is None)
    else:
        output.notice("Nothing was said here. `threadkeep threads` lists your threads.")


def search(
    query: Annotated[list[str], typer.Argument(help='A question, some words, or "a phrase" AND, OR, NOT others.')],
    k: Annotated[int, typer.Option("--limit", "--k", help="How many hits at most.", min=0)] = 10,
    thread: Thread = None,
    speaker: Annotated[str | None, typer.Option(help="A name, or user, assistant or document.")] = None,
    since: Annotated[str | None, typer.Option(help="The first day or time, such as 2026-03-01.")] = None,
    until: Annotated[str | None, typer.Option(help="The last day or time.")] = None,
    as_json: Json = False,
    user: User = None,
    db: Db = None,
) -> None:
    """Find messages and passages, the best first."""
    with open_memory(db) as memory:
        hits = memory.search(
            user_name(user), joined(query), k, thread=thread, speaker=speaker, since=since, until=until
        )
    if as_json:
        output.as_json([output.record(hit) for hit in hits])
    elif hits:
        output.show_messages(hits, with_thread=True, most_chars=_HIT_CHARS)
    else:
        output.notice("Nothing found.")


def facts(
    about: Annotated[str | None, typer.Option(help="Follow the links of one person or thing.")] = None,
    history: Annotated[bool, typer.Option("--history", help="Also what used to hold.")] = False,
    extract: Annotated[bool, typer.Option("--extract", help="First let the model read one batch of messages.")] = False,
    as_json: Json = False,
    user: User = None,
    db: Db = None,
) -> None:
    """List what is known about you, each fact with the message it came from."""
    with open_memory(db) as memory:
        if extract:
            from threadkeep.memory.tasks import catch_up_with

            catch_up_with(memory, user_name(user), most_calls=1)
        found = memory.facts(user_name(user), about=about, history=history)
    if as_json:
        output.as_json([asdict(fact) for fact in found])
    elif found:
        output.show_facts(found)
    else:
        output.notice('No such facts. Say something like "I live in Porto" in the chat.')
