import os
import random
import resource
import shutil
import sqlite3
import stat
import tempfile
from contextlib import closing
from pathlib import Path

import pytest
from langgraph.checkpoint.base import empty_checkpoint
from langgraph.checkpoint.sqlite import SqliteSaver
from processes import FORK, PATIENCE, Child

from threadkeep import Memory, ThreadkeepError, ThreadkeepStore, build_graph
from threadkeep.storage.migrations import MIGRATIONS
from threadkeep.storage.opening import open_database

CONFIG = {"configurable": {"thread_id": "t", "user_id": "u"}}
NOBODY = 65534
PAGE = 4096


@pytest.fixture(autouse=True)
def no_vectors(isolated, monkeypatch):
    monkeypatch.setenv("THREADKEEP_EMBEDDER", "none")


@pytest.fixture
def path(tmp_path):
    (tmp_path / "data").mkdir()
    return tmp_path / "data" / "chat.db"


def say(graph, text):
    return graph.invoke({"messages": [("user", text)]}, CONFIG)["messages"][-1].content


def converse(path, *texts):
    with Memory(path) as memory:
        graph = build_graph(memory)
        return [say(graph, text) for text in texts]


def asked(path):
    with Memory(path) as memory:
        return [message.text for message in memory.history("u") if message.role == "user"]


def sql(path, statement):
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        return connection.execute(statement).fetchall()


def contents(folder):
    """SQLite's shared memory is left out: it holds no data, and any reader writes to it."""
    files = (file for file in folder.iterdir() if not file.name.endswith("-shm"))
    return {file.name: (file.read_bytes(), file.stat().st_mode) for file in files}


def mode_of(file):
    return stat.S_IMODE(file.stat().st_mode)


def test_a_new_file_has_the_format_version(path):
    Memory(path).close()
    assert sql(path, "SELECT version FROM format") == [(len(MIGRATIONS),)]


@pytest.mark.parametrize("touched_before", [False, True])
def test_the_file_and_its_log_are_for_their_owner_alone(path, touched_before):
    if touched_before:
        path.touch(mode=0o644)
    with Memory(path) as memory:
        memory.add("u", [{"text": "secret"}])
        modes = {file.name: mode_of(file) for file in path.parent.iterdir()}
    assert modes == {"chat.db": 0o600, "chat.db-wal": 0o600, "chat.db-shm": 0o600}


def test_a_missing_folder_is_made_for_its_owner_alone(tmp_path):
    Memory(tmp_path / "odd ?#% 名" / "chat.db").close()
    assert mode_of(tmp_path / "odd ?#% 名") == 0o700


def a_text(path):
    path.write_text("These are my notes, not a database.\n" * 200)


def one_byte(path):
    path.write_text("\n")


def another_programs(path):
    sql(path, "CREATE TABLE format (version)")


def another_programs_in_wal_mode(path):
    sql(path, "PRAGMA journal_mode = WAL")
    sql(path, "CREATE TABLE notes (text)")


def dying_after(path, *statements):
    def work():
        connection = sqlite3.connect(path, isolation_level=None)
        for statement in statements:
            connection.execute(statement)
        os._exit(0)

    Child(work).process.join()


def another_programs_with_its_log(path):
    dying_after(path, "PRAGMA journal_mode = WAL", "CREATE TABLE notes (text)")
    assert Path(f"{path}-wal").stat().st_size


def another_programs_in_mid_write(path):
    much = "INSERT INTO notes VALUES (zeroblob(1000000))"
    dying_after(path, "CREATE TABLE notes (text)", "PRAGMA cache_size = 1", "BEGIN", much)
    assert Path(f"{path}-journal").stat().st_size


def a_stock_savers(path):
    with SqliteSaver.from_conn_string(str(path)) as saver:
        saver.put({"configurable": {"thread_id": "t", "checkpoint_ns": ""}}, empty_checkpoint(), {}, {})


def a_newer_one(path):
    converse(path, "1+1")
    sql(path, "UPDATE format SET version = 99")


def a_newer_one_with_its_log(path):
    converse(path, "1+1")
    dying_after(path, "UPDATE format SET version = 99")


FOREIGN = a_text, one_byte, another_programs, another_programs_in_wal_mode, another_programs_with_its_log
FOREIGN += another_programs_in_mid_write, a_stock_savers


@pytest.mark.parametrize("make", [*FOREIGN, a_newer_one, a_newer_one_with_its_log])
def test_a_foreign_or_newer_file_is_refused_untouched(path, make):
    make(path)
    before = contents(path.parent)
    for opener in (Memory, ThreadkeepStore, build_graph):
        with pytest.raises(ThreadkeepError, match="not a Threadkeep" if make in FOREIGN else "Upgrade Threadkeep"):
            opener(path)
    assert contents(path.parent) == before


def test_a_file_whose_creation_was_cut_short_is_created_again(path):
    much = "INSERT INTO format VALUES (zeroblob(1000000))"
    dying_after(path, "PRAGMA cache_size = 1", "BEGIN", "CREATE TABLE format (version)", much)
    converse(path, "1+1")
    assert asked(path) == ["1+1"]


def test_a_folder_is_no_database(path):
    with pytest.raises(ThreadkeepError, match="must be a file"):
        Memory(path.parent)


@pytest.mark.parametrize("db", ["", " ", ":memory:", "a\0b", 7, "mysql://127.0.0.1/x"])
def test_what_is_neither_a_path_nor_a_postgresql_url_is_refused(db, tmp_path):
    with pytest.raises(ThreadkeepError, match="path of a file"):
        Memory(db)
    assert not list(tmp_path.iterdir())


def limit_files_to(size):
    """Writes past it fail as on a full disk, and it needs no right to mount one."""
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, resource.getrlimit(resource.RLIMIT_FSIZE)[1]))


def room_again():
    limit_files_to(resource.getrlimit(resource.RLIMIT_FSIZE)[1])


@pytest.mark.parametrize("room", [40_000, 90_000, 150_000, 400_000])
def test_a_full_disk_is_named_loses_no_reply_and_is_over_once_there_is_room(path, room):
    converse(path, "1+1")

    def fill_the_disk():
        graph, answered = build_graph(path), []
        limit_files_to(room)
        with pytest.raises(ThreadkeepError, match=r"is full.*Free some space"):
            for number in range(100):
                say(graph, text := f"echo {number} {'x' * 3_000}")
                answered.append(text)
        room_again()
        say(graph, "2+2")
        return answered

    answered = Child(fill_the_disk).result()
    kept = asked(path)
    assert kept[: len(answered) + 1] == ["1+1", *answered]
    assert kept[len(answered) + 1 : -1] in ([], [f"echo {len(answered)} {'x' * 3_000}"])
    assert kept[-1] == "2+2"
    assert sql(path, "PRAGMA integrity_check") == [("ok",)]


def test_a_file_that_could_not_be_created_for_want_of_room_is_created_later(path):
    def create():
        limit_files_to(10_000)
        with pytest.raises(ThreadkeepError, match="is full"):
            Memory(path)

    Child(create).result()
    converse(path, "1+1")
    assert asked(path) == ["1+1"]


@pytest.fixture
def public_folder():
    """Unlike pytest's own folders, one that another user can reach."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        yield Path(folder)


def unprivileged(folder, work):
    """Root may write anywhere, so as root the folder and the child are given to nobody."""
    as_root = os.geteuid() == 0
    for file in [folder, *folder.iterdir()] if as_root else ():
        os.chown(file, NOBODY, NOBODY)

    def dropped():
        os.chdir(folder)
        if as_root:
            os.setgid(NOBODY)
            os.setuid(NOBODY)
        return work()

    return Child(dropped).result()


@pytest.mark.parametrize("name", ["chat.db", "new.db", "new/chat.db"])
def test_a_read_only_folder_is_named_and_left_as_it_was(public_folder, name):
    converse(public_folder / "chat.db", "1+1")
    public_folder.chmod(0o555)
    before = contents(public_folder)

    def talk():
        with pytest.raises(ThreadkeepError, match="read-only"):
            converse(public_folder / name, "2+2")

    unprivileged(public_folder, talk)
    assert contents(public_folder) == before


def test_a_read_only_file_is_named_and_works_again_once_it_may_be_written(public_folder):
    path = public_folder / "chat.db"
    converse(path, "1+1")
    path.chmod(0o400)

    def talk():
        with pytest.raises(ThreadkeepError, match="read-only"):
            converse(path, "2+2")
        path.chmod(0o600)
        converse(path, "3+3")
        return asked(path)

    assert unprivileged(public_folder, talk) == ["1+1", "3+3"]


@pytest.mark.parametrize("damage", [lambda data: data[: 3 * PAGE], lambda data: bytes(100) + data[100:]])
def test_a_file_that_is_cut_short_or_has_lost_its_header_is_refused_untouched(path, damage):
    converse(path, "1+1")
    path.write_bytes(damage(path.read_bytes()))
    before = contents(path.parent)
    with pytest.raises(ThreadkeepError, match="damaged"):
        converse(path, "2+2")
    assert contents(path.parent) == before


def test_whichever_page_is_damaged_a_turn_works_or_says_so(path):
    converse(path, "My name is Ana", "echo " + "long " * 1_000, "1+1")
    whole, noise, refusals = path.read_bytes(), random.Random(5), []
    for start in range(PAGE, len(whole), PAGE):
        damaged = path.with_name(f"{start}.db")
        damaged.write_bytes(whole[:start] + noise.randbytes(PAGE) + whole[start + PAGE :])
        try:
            assert "Ana" in converse(damaged, "What is my name?")[0]
        except ThreadkeepError as error:
            refusals.append(str(error))
        assert damaged.read_bytes()[start : start + PAGE] != whole[start : start + PAGE]
    assert refusals
    assert [refusal for refusal in refusals if "damaged" not in refusal] == []


@pytest.mark.parametrize(
    "damage",
    [
        "DELETE FROM format",
        "UPDATE format SET version = 'x'",
        "DROP TABLE messages",
        "UPDATE messages SET details = '{'",
        "UPDATE checkpoints SET checkpoint = x'c1c1'",
        "UPDATE checkpoints SET metadata = x'7b'",
    ],
)
def test_a_damaged_row_is_reported_as_damage(path, damage):
    converse(path, "1+1")
    sql(path, damage)
    with pytest.raises(ThreadkeepError, match="damaged"):
        converse(path, "times 3")


def test_a_thread_with_a_damaged_checkpoint_goes_on_once_that_is_deleted(path):
    converse(path, "1+1")
    sql(path, "UPDATE checkpoints SET checkpoint = x'c1c1'")
    graph = build_graph(path)
    with pytest.raises(ThreadkeepError, match="delete_thread"):
        say(graph, "2+2")
    graph.checkpointer.delete_thread("t")
    assert graph.get_state(CONFIG).values["messages"][0].content == "1+1"


def back_up(path, target):
    with closing(open_database(path)) as database:
        database.backup(str(target))


def test_a_backup_of_a_database_in_use_holds_whole_turns_and_goes_on(path, tmp_path):
    going, enough = FORK.Event(), FORK.Event()

    def talk():
        graph, number = build_graph(path), 0
        while not enough.is_set():
            say(graph, f"{number}+0")
            number += 1
            if number == 5:
                going.set()

    writer = Child(talk)
    assert going.wait(PATIENCE)
    backups = [tmp_path / f"backup{number}.db" for number in range(5)]
    for backup in backups:
        back_up(path, backup)
    enough.set()
    writer.result()
    for backup in backups:
        assert mode_of(backup) == 0o600
        converse(backup, "echo restored")
        with Memory(backup) as memory:
            said = memory.history("u")
        turns = len(said) // 2 - 1
        assert turns >= 5
        assert [message.role for message in said] == ["user", "assistant"] * (turns + 1)
        assert [message.text for message in said[::2]] == [*(f"{n}+0" for n in range(turns)), "echo restored"]


def test_a_backup_never_replaces_a_file(path):
    converse(path, "1+1")
    shutil.copy(path, taken := path.with_name("taken.db"))
    converse(path, "2+2")
    with pytest.raises(ThreadkeepError, match="exists already"):
        back_up(path, taken)
    assert asked(taken) == ["1+1"]


def test_a_backup_that_fails_leaves_no_file(path, tmp_path):
    converse(path, "echo " + "long " * 10_000)
    (folder := tmp_path / "backups").mkdir()

    def to_a_full_disk():
        limit_files_to(50_000)
        with pytest.raises(ThreadkeepError, match=r"backup\.db.* is full"):
            back_up(path, folder / "backup.db")

    Child(to_a_full_disk).result()
    path.write_bytes(path.read_bytes()[:-PAGE] + b"\xff" * PAGE)
    with pytest.raises(ThreadkeepError, match=r"chat\.db is damaged"):
        back_up(path, folder / "backup.db")
    assert not list(folder.iterdir())
