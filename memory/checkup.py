"""Checking the database, and building again what is derived from the archive."""

from threadkeep.memory import embedding
from threadkeep.memory.archive import Archive
from threadkeep.memory.deriving import derive
from threadkeep.storage import messages, statements, upkeep, users
from threadkeep.storage.users import User


def index_problems(archive: Archive) -> list[str]:
    with archive.database.read() as session:
        return upkeep.derived_problems(session)


def everyone(archive: Archive) -> list[User]:
    with archive.database.read() as session:
        return users.everyone(session)


def rebuild(archive: Archive, name: str) -> None:
    """Work out dates and facts anew, and mark every vector as due. What a model extracted is kept."""
    database = archive.database
    with database.write() as session:
        if (user := users.lock(database, session, name)) is None:
            return
        upkeep.delete_strays(session, user.id)
        known = archive.knowledge(user)
        statements.delete_by_origin(session, user.id, statements.BY_RULE)
        for page in messages.pages(database, user.id):
            messages.set_derived(session, user.id, [(message.seq, derive(message)) for message in page])
            stated = archive.statements_by_rule(user, page, known)
            archive.state(session, user, [(seq, statement, statements.BY_RULE) for seq, statement in stated])
        users.note_new_facts(session, user.id)
        embedding.drop_vectors(database, user)
