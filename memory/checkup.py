"""Checking the database and the models, and building again what is derived from the archive."""

import os
import stat
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from threadkeep.errors import ThreadkeepError
from threadkeep.memory.api import Memory
from threadkeep.memory.facts.archive import Archive
from threadkeep.memory.search import embedding
from threadkeep.settings import load_settings
from threadkeep.storage import jobs, migrations, upkeep, users
from threadkeep.storage.database import Database
from threadkeep.storage.sqlite import versions
from threadkeep.storage.sqlite.database import SqliteDatabase

_NO_MODEL = "No model is set. For answers in its own words, set GROQ_API_KEY (https://console.groq.com/keys)."


@dataclass(frozen=True)
class Finding:
    check: str
    ok: bool
    text: str


def check_memory(db: str | None, rebuild: bool, progress: embedding.Progress) -> Iterator[Finding]:
    """A damaged database is not written to."""
    try:
        with Memory(db) as memory:
            database = memory._archive.database
            if problems := database.problems():
                yield Finding("database", False, f"{database.name} is damaged: {problems[0]}. Restore a backup.")
                return
            upkeep.finish_wipe(database)
            yield _check_access(database)
            if isinstance(database, SqliteDatabase) and (warning := versions.warning()):
                yield Finding("sqlite", True, f"Warning: {warning}")
            yield from _check_derived(memory, rebuild, progress)
    except ThreadkeepError as error:
        yield Finding("database", False, str(error))


def _check_access(database: Database) -> Finding:
    path = Path(database.name)
    if os.name == "posix" and path.is_absolute() and path.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO):
        return Finding("database", False, f"Other accounts may read {path}. Make it yours alone with chmod 600.")
    return Finding("database", True, f"{database.name}, format {len(migrations.MIGRATIONS)}")


def _check_derived(memory: Memory, rebuild: bool, progress: embedding.Progress) -> Iterator[Finding]:
    archive, embedder = memory._archive, memory._recaller.embedder
    with archive.database.read() as session:
        everyone = users.everyone(session)
    for user in everyone if rebuild else ():
        _rebuild(archive, user.name)
        memory._embed(user.name, user.last_seq, progress)
    with archive.database.read() as session:
        problems = upkeep.derived_problems(session)
        profile = jobs.progress(session)
        waiting = sum(user.last_seq - user.embedded_seq for user in users.everyone(session))
    if problems:
        yield Finding("indexes", False, f"{', '.join(problems)}. Run `threadkeep doctor --rebuild`.")
    else:
        due = f"; up to {waiting:,} messages get their vectors at the next search" if waiting and embedder else ""
        yield Finding("indexes", True, f"{'rebuilt' if rebuild else 'in step with the archive'}{due}")
    spent = f"{profile.calls:,} calls have taken {profile.tokens:,} tokens"
    state = "" if memory._profiles.is_on else "turned off by THREADKEEP_PROFILE; "
    yield Finding("profile", True, f"{state}{profile.waiting:,} messages wait for a model; {spent}")
    if profile.left_out:
        advice = "Run `threadkeep profile --catch-up` for their users, with a model that can answer in JSON."
        yield Finding("profile", False, f"The model failed to read {profile.left_out:,} messages. {advice}")
    if embedder is None:
        yield Finding("embedder", True, "none; search goes by words")
    else:
        yield Finding("embedder", embedder.available(), embedder.problem or embedder.name)


def check_model(model: str | None) -> Finding:
    """One small request proves the key and the model."""
    from threadkeep.models.chat.model import open_chat

    try:
        if (chat := open_chat(model, load_settings())) is None:
            return Finding("model", True, _NO_MODEL)
        chat.check()
    except ThreadkeepError as error:
        return Finding("model", False, str(error))
    return Finding("model", True, f"{chat.name} answers, and takes the key")


def _rebuild(archive: Archive, name: str) -> None:
    """Work out dates and facts anew, and mark every vector as due. What a model extracted is kept."""
    database = archive.database
    with database.write() as session:
        if (user := users.lock(database, session, name)) is None:
            return
        upkeep.delete_strays(session, user.id)
        archive.derive_anew(session, user)
        embedding.drop_vectors(database, user)
