from contextlib import closing

import pytest
from processes import at_once

from threadkeep import Memory, ThreadkeepError
from threadkeep.storage import migrations
from threadkeep.storage.opening import open_database


def add(db, text):
    with Memory(db, embeddings="none") as memory:
        memory.add("u", [{"text": text}])


def texts(db):
    with Memory(db, embeddings="none") as memory:
        return [message.text for message in memory.history("u")]


def rows(db, sql):
    with closing(open_database(db)) as database, database.read() as session:
        return session.run(sql)


def count_messages(database, session):
    """It fails if it runs twice."""
    session.run("CREATE TABLE counted AS SELECT count(*) AS messages FROM messages")


def fail_halfway(database, session):
    session.run("DELETE FROM messages")
    raise KeyboardInterrupt


def upgrade(patch, *steps):
    patch.setattr(migrations, "MIGRATIONS", [*migrations.MIGRATIONS, *steps])


def test_a_further_step_is_applied_to_an_existing_database_once(db, monkeypatch):
    add(db, "before")
    upgrade(monkeypatch, count_messages)
    add(db, "after")
    assert texts(db) == ["before", "after"]
    assert rows(db, "SELECT messages, version FROM counted, format") == [(1, len(migrations.MIGRATIONS))]


def test_an_older_threadkeep_refuses_the_migrated_database(db, monkeypatch):
    with monkeypatch.context() as newer:
        upgrade(newer, count_messages)
        add(db, "new")
    with pytest.raises(ThreadkeepError, match="Upgrade Threadkeep"):
        add(db, "old")
    upgrade(monkeypatch, count_messages)
    assert texts(db) == ["new"]


def test_a_migration_that_is_cut_short_changes_nothing(db, monkeypatch):
    add(db, "before")
    with monkeypatch.context() as newer, pytest.raises(KeyboardInterrupt):
        upgrade(newer, count_messages, fail_halfway)
        open_database(db)
    assert texts(db) == ["before"]
    upgrade(monkeypatch, count_messages)
    assert rows(db, "SELECT messages FROM counted") == [(1,)]


def test_several_processes_create_one_database_at_once(db):
    at_once(lambda number: add(db, str(number)), 6)
    assert sorted(texts(db)) == list("012345")
    assert rows(db, "SELECT version FROM format") == [(len(migrations.MIGRATIONS),)]


def test_no_race_to_create_a_file_is_lost(tmp_path):
    files = [tmp_path / str(attempt) / "chat.db" for attempt in range(25)]
    at_once(lambda number: [add(file, str(number)) for file in files], 4)
    assert [sorted(texts(file)) for file in files] == [list("0123")] * len(files)


def test_several_processes_migrate_one_database_at_once(db, monkeypatch):
    add(db, "before")
    upgrade(monkeypatch, count_messages)
    at_once(lambda number: add(db, str(number)), 6)
    assert sorted(texts(db)) == [*"012345", "before"]
    assert rows(db, "SELECT messages FROM counted") == [(1,)]
