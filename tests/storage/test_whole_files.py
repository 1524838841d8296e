import os
import signal
import sys
from contextlib import closing

import pytest
from processes import Child

from threadkeep import Memory
from threadkeep.formats import export_file
from threadkeep.storage.opening import open_database
from threadkeep.storage.whole_files import whole_file


def export(db, target):
    with Memory(db, embeddings="none") as memory:
        export_file(memory, "ana", target)


def back_up(db, target):
    with closing(open_database(db)) as database:
        database.backup(str(target))


@pytest.fixture
def folder(sqlite_db, tmp_path):
    with Memory(sqlite_db, embeddings="none") as memory:
        memory.add("ana", [{"text": "The safe word is zanzibar."}])
    (tmp_path / "out").mkdir()
    return tmp_path / "out"


def killed_with_all_written(write, db, target):
    def work():
        os.fsync = lambda descriptor: os.kill(os.getpid(), signal.SIGKILL)
        write(db, target)

    process = Child(work).process
    process.join()
    assert process.exitcode == -signal.SIGKILL


def holding_the_secret(folder):
    return [path.name for path in folder.rglob("*") if path.is_file() and b"zanzibar" in path.read_bytes()]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has files without a name")
@pytest.mark.parametrize("write", [export, back_up])
def test_a_killed_writer_leaves_nothing(sqlite_db, folder, write):
    killed_with_all_written(write, sqlite_db, folder / "copy")
    assert list(folder.iterdir()) == []
    write(sqlite_db, folder / "copy")
    assert holding_the_secret(folder) == ["copy"]


@pytest.mark.parametrize("write", [export, back_up])
def test_without_unnamed_files_a_leftover_is_visible_and_the_next_run_clears_it(sqlite_db, folder, write, monkeypatch):
    monkeypatch.delattr(os, "O_TMPFILE", raising=False)
    killed_with_all_written(write, sqlite_db, folder / "copy")
    [left] = holding_the_secret(folder)
    assert not left.startswith(".")
    (folder / ".threadkeep-a1b2c3d4.part").write_text("zanzibar")
    write(sqlite_db, folder / "copy")
    assert [path.name for path in folder.iterdir()] == ["copy"]


def test_a_file_that_is_still_being_written_is_not_cleared(sqlite_db, folder, monkeypatch):
    monkeypatch.delattr(os, "O_TMPFILE", raising=False)
    with whole_file(folder / "slow") as file:
        file.write(b"begun")
        file.flush()
        export(sqlite_db, folder / "quick")
    assert (folder / "slow").read_bytes() == b"begun"
