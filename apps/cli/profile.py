"""`profile`."""

from dataclasses import asdict
from typing import Annotated

import typer

from threadkeep.apps.cli import output
from threadkeep.apps.cli.options import Db, Json, Model, User, open_memory, user_name
from threadkeep.errors import InputError


def profile(
    history: Annotated[bool, typer.Option("--history", help="Also what has ended.")] = False,
    catch_up: Annotated[bool, typer.Option("--catch-up", help="First let the model read what waits.")] = False,
    text: Annotated[str | None, typer.Option("--set", help="Add an entry or, with --id, change one.")] = None,
    kind: Annotated[str | None, typer.Option(help="For --set: about, wish or task.")] = None,
    entry: Annotated[str | None, typer.Option("--id", help="The entry that --set changes.")] = None,
    end: Annotated[str | None, typer.Option(help="The ID of an entry that no longer holds.")] = None,
    model: Model = None,
    as_json: Json = False,
    user: User = None,
    db: Db = None,
) -> None:
    """Show what holds about you, your wishes and your open tasks, or change an entry."""
    from threadkeep.memory.browsing import Browser
    from threadkeep.memory.tasks import catch_up_with

    if text is None and (kind or entry):
        raise InputError("--kind and --id go with --set TEXT. To end an entry, use --end ID.")
    name = user_name(user)
    with open_memory(db) as memory:
        if catch_up:
            with output.progress_bar("Reading"):
                catch_up_with(memory, name, model)
        if text is not None:
            memory.edit_profile(name, text, kind, entry)
        if end is not None:
            memory.edit_profile(name, None, id=end)
        entries, waiting = memory.profile(name, history=history), Browser(memory, name).unread()
    if as_json:
        output.as_json([asdict(each) for each in entries])
        return
    if entries:
        ended = [f"ended {output.day(each.until)}: " if each.until else "" for each in entries]
        rows = ([e.kind, mark + e.text, output.day(e.since), e.id] for e, mark in zip(entries, ended, strict=True))
        output.table(["Kind", "Entry", "Since", "ID"], rows)
    else:
        output.notice('The profile is empty. Say something like "I live in Porto" in the chat, or use --set.')
    if waiting:
        output.notice(
            f"No model has read {output.counted(waiting, 'message')} yet. With one, --catch-up reads them now."
        )
