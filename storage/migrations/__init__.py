"""The format of the database: an ordered list of steps. A released step never changes; add another.

A step uses SQL and its own file alone. What today's code derives from messages is made anew for each user who is
marked `outdated`.
"""

from collections.abc import Callable

from threadkeep.errors import StorageError
from threadkeep.storage.database import Database, Session
from threadkeep.storage.migrations.format1 import create_tables
from threadkeep.storage.migrations.format2 import add_branches_and_metadata
from threadkeep.storage.migrations.format3 import add_tree_and_sources

MIGRATIONS: list[Callable[[Database, Session], None]] = [create_tables, add_branches_and_metadata, add_tree_and_sources]


def is_current(database: Database, version: int) -> bool:
    if version > len(MIGRATIONS):
        raise StorageError(
            f"{database.name} has format {version}, from a newer Threadkeep; this one reads up to "
            f"{len(MIGRATIONS)}. Upgrade Threadkeep. The database was not changed."
        )
    return version == len(MIGRATIONS)


def migrate(database: Database, session: Session, version: int) -> None:
    """Bring the format up to date. The caller holds a transaction that keeps other processes out."""
    if not is_current(database, version):
        for step in MIGRATIONS[version:]:
            step(database, session)
        session.run("UPDATE format SET version = ?", len(MIGRATIONS))
