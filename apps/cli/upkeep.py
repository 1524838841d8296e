"""`doctor`, `backup` and `move`."""

from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from threadkeep.apps.cli import output
from threadkeep.apps.cli.options import Db, Json, Model, User, open_memory
from threadkeep.errors import InputError
from threadkeep.settings import load_settings


def doctor(
    rebuild: Annotated[bool, typer.Option("--rebuild", help="Make every user's facts and vectors anew.")] = False,
    model: Model = None,
    as_json: Json = False,
    user: User = None,
    db: Db = None,
) -> None:
    """Check the database, the indexes, the key and the models."""
    from threadkeep.memory import checkup

    with output.progress_bar("Checking") as progress:
        findings = [*checkup.check_memory(db, rebuild, progress), checkup.check_model(model)]
    if as_json:
        output.as_json([asdict(finding) for finding in findings])
    else:
        output.table(["Check", "", "Finding"], ([f.check, "ok" if f.ok else "PROBLEM", f.text] for f in findings))
    if not all(finding.ok for finding in findings):
        raise typer.Exit(1)


def backup(file: Annotated[Path, typer.Argument(help="A new file.")], user: User = None, db: Db = None) -> None:
    """Copy the whole database, even while it is in use."""
    from threadkeep.memory.tasks import back_up

    with open_memory(_existing(db)) as memory:
        back_up(memory, str(file))
    output.result(f"Backed up to {file}.")


def move(
    url: Annotated[str, typer.Argument(help="The postgresql:// URL of an empty database.")],
    user: User = None,
    db: Db = None,
) -> None:
    """Copy the whole SQLite file to PostgreSQL."""
    from threadkeep.storage import upkeep
    from threadkeep.storage.opening import open_database

    location = _existing(db)
    if "://" in location or "://" not in url:
        raise InputError("move goes from a SQLite file (--db) to a postgresql:// URL.")
    with closing(open_database(location)) as source, closing(open_database(url)) as target:
        with output.progress_bar("Moving"):
            count = upkeep.move(source, target)
        output.result(
            f"Moved {output.counted(count, 'message')}. Set THREADKEEP_DB to the URL; {source.name} is unchanged."
        )


def _existing(db: str | None) -> str:
    location = load_settings().db if db is None else db
    if "://" not in location and not Path(location).expanduser().exists():
        raise InputError(f"There is no database at {location}. Check --db.")
    return location
