from contextlib import closing

from threadkeep import Memory
from threadkeep.storage import migrations
from threadkeep.storage.opening import open_database


def test_an_instruction_stored_in_format_1_is_a_standing_instruction(db, monkeypatch):
    with monkeypatch.context() as older:
        older.setattr(migrations, "MIGRATIONS", migrations.MIGRATIONS[:1])
        with closing(open_database(db)) as database, database.write() as session:
            session.run("INSERT INTO users (name, last_seq) VALUES ('wp', 1)")
            session.run("INSERT INTO threads (user_id, name, revision) SELECT id, 't', 1 FROM users")
            session.run(
                """INSERT INTO messages (user_id, seq, id, thread_id, role, text, moment, zone, traits, first_day,
                                         last_day)
                   SELECT user_id, 1, 'm', id, 'user', 'Never use emoji.', 0, 0, 3, 0, 0 FROM threads"""
            )
    with Memory(db, embeddings="none") as memory:
        assert memory.context("wp", "Hello").text.startswith("Standing instructions")
