"""PostgreSQL as providers offer it: behind a pooler, or with an encoding that we did not choose."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psycopg
import pytest
from processes import at_once
from servers import NO_PGBOUNCER, PgBouncer

from threadkeep import Memory, ThreadkeepError, ThreadkeepStore, build_graph
from threadkeep.storage.opening import open_database


@pytest.fixture(params=[1, 3], ids="{} server connections".format)
def pooled(request, postgres, postgres_db):
    if not shutil.which("pgbouncer"):
        pytest.skip(NO_PGBOUNCER)
    with PgBouncer(postgres, request.param) as pooler:
        yield pooler.before(postgres_db)


def rows(url, sql):
    with psycopg.connect(url, autocommit=True) as connection:
        return connection.execute(sql).fetchall()


def test_turns_search_the_store_and_forgetting_work_through_a_pooler(pooled):
    with Memory(pooled, embeddings="none") as memory, ThreadkeepStore(pooled, embeddings="none") as store:
        graph = build_graph(memory)

        def count_up(user):
            config = {"configurable": {"thread_id": user, "user_id": user}}
            memory.add(user, [{"text": f"The locker of {user} is blue."}, {"text": "It rains."}])
            return [graph.invoke({"messages": text}, config)["result"] for text in ["1+1", *["times 2"] * 6]][-1]

        with ThreadPoolExecutor(4) as workers:
            assert list(workers.map(count_up, ["ana", "bo", "cy", "di"])) == ["128"] * 4
        store.put(("notes",), "drink", {"text": "tea"})
        assert store.get(("notes",), "drink").value == {"text": "tea"}
        memory.forget("ana", everything=True)
        assert memory.history("ana") == []
        assert memory.search("bo", "locker")[0].text == "The locker of bo is blue."


def test_other_clients_of_a_pooler_inherit_no_lock_setting_or_statement(pooled, postgres_db):
    with Memory(pooled, embeddings="none") as memory:
        for number in range(10):
            memory.add("ana", [{"text": f"Note {number}"}])
        left = "SELECT current_schema()::text, (SELECT count(*) FROM pg_prepared_statements)"
        assert [rows(pooled, left) for _ in range(3)] == [[("public", 0)]] * 3
        assert rows(postgres_db, "SELECT * FROM pg_locks WHERE locktype = 'advisory'") == []


def test_several_processes_create_the_tables_through_a_pooler_at_once(pooled):
    def add(number):
        with Memory(pooled, embeddings="none") as memory:
            memory.add("ana", [{"text": str(number)}])

    at_once(add, 4)
    with Memory(pooled, embeddings="none") as memory:
        assert sorted(message.text for message in memory.history("ana")) == list("0123")


def test_the_schema_that_the_url_names_is_used_through_a_pooler(pooled):
    with psycopg.connect(pooled) as connection:
        connection.execute("CREATE SCHEMA second")
    with Memory(f"{pooled}?options=-csearch_path%3Dsecond", embeddings="none") as memory:
        memory.add("ana", [{"text": "Hello"}])
    assert rows(pooled, "SELECT text FROM second.messages") == [("Hello",)]


def test_a_direct_connection_still_prepares_its_statements(postgres_db):
    with closing(open_database(postgres_db)) as database, database.read() as session:
        for _ in range(10):
            session.run("SELECT version FROM format")
        assert session.run("SELECT statement FROM pg_prepared_statements") == [("SELECT version FROM format",)]


@pytest.mark.parametrize("encoding", ["LATIN1", "SQL_ASCII"])
def test_a_database_that_is_not_utf8_is_refused_unchanged(postgres, encoding):
    with postgres.database(f"in_{encoding.lower()}", encoding) as url:
        with pytest.raises(ThreadkeepError, match=f"encoding {encoding}.*CREATE DATABASE"):
            Memory(url, embeddings="none")
        assert rows(url, "SELECT count(*) FROM pg_namespace WHERE nspname = 'threadkeep'") == [(0,)]
