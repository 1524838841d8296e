import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from talk import stored_bytes

from threadkeep import Memory

OLD = Path(__file__).parents[2] / "releases" / "format1" / "database.sqlite"


def test_the_migration_drops_what_the_old_rules_took_and_keeps_a_correction(sqlite_db):
    shutil.copy(OLD, sqlite_db)
    with closing(sqlite3.connect(sqlite_db)) as connection, connection:
        connection.execute(
            """INSERT INTO statements (user_id, seq, subject, relation, value, holds, origin)
               SELECT user_id, seq, 'user', 'from', 'Redis', 1, 'rule' FROM statements WHERE value = 'Porto'"""
        )
        [(old_id,)] = connection.execute("SELECT value FROM statements WHERE relation = 'allergic_to' AND NOT holds")
    with Memory(sqlite_db) as memory:
        values = {fact.value for fact in memory.facts("ana")}
        assert values & {"Redis", "Porto", "peanuts", "walnuts"} == {"Porto", "walnuts"}
        memory.forget("ana", facts=[fact for fact in memory.facts("ana", history=True) if fact.value == "peanuts"])
        assert old_id.encode() not in stored_bytes(sqlite_db)  # it was a digest of the value
