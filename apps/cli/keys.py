"""`keys add`, `keys list` and `keys revoke`."""

from typing import Annotated

import typer

from threadkeep.apps.cli.options import Db, Json, open_memory
from threadkeep.apps.cli.output import as_json, notice, result, table, when

app = typer.Typer(help="Make and revoke the keys of `serve`.", no_args_is_help=True)


@app.command()
def add(
    user: Annotated[str | None, typer.Option(help="The one user that it acts for.", show_default="any user")] = None,
    per_minute: Annotated[
        int | None,
        typer.Option(help="Requests a minute.", min=1, max=10**9, show_default="600 with --user, else 60,000"),
    ] = None,
    db: Db = None,
) -> None:
    """Make a key, and print it. It cannot be shown again."""
    from threadkeep.memory.keys import Keys

    with open_memory(db) as memory:
        result(Keys(memory).add(user, per_minute))


@app.command("list")
def list_keys(db: Db = None, json: Json = False) -> None:
    """List the keys. An ID is the beginning of its key."""
    from threadkeep.memory.keys import Keys

    with open_memory(db) as memory:
        keys = Keys(memory).listed()
    if json:
        as_json([vars(key) for key in keys])
    elif keys:
        rows = ([key.id, key.user or "(any)", str(key.per_minute), when(key.created)] for key in keys)
        table(["ID", "User", "A minute", "Made"], rows)
    else:
        notice("There is no key, so the server is one user's.")


@app.command()
def revoke(key: Annotated[str, typer.Argument(help="A key, or its ID.")], db: Db = None) -> None:
    """Revoke a key. Every worker refuses it from its next request on."""
    from threadkeep.memory.keys import Keys

    with open_memory(db) as memory:
        keys = Keys(memory)
        keys.revoke(key)
        if not keys.exist():
            notice("That was the last key. A server on loopback with no token is now open to this machine again.")
