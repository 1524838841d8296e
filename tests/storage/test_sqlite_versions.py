import pytest

from threadkeep import Memory, ThreadkeepError
from threadkeep.memory.checkup import check_memory


def test_an_old_sqlite_is_named_as_the_cause_and_no_file_is_made(tmp_path, monkeypatch):
    monkeypatch.setattr("sqlite3.sqlite_version_info", (3, 34, 1))
    with pytest.raises(ThreadkeepError, match=r"SQLite 3\.34\.1.*needs 3\.35"):
        Memory(tmp_path / "chat.db", embeddings="none")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("version", "warned"),
    [
        *((version, True) for version in [(3, 35, 0), (3, 44, 5), (3, 45, 9), (3, 50, 6), (3, 51, 2)]),
        *((version, False) for version in [(3, 44, 6), (3, 50, 7), (3, 51, 3), (3, 53, 0)]),
    ],
)
def test_doctor_warns_of_the_wal_reset_bug_without_failing(sqlite_db, monkeypatch, version, warned):
    monkeypatch.setattr("sqlite3.sqlite_version_info", version)
    monkeypatch.setenv("THREADKEEP_EMBEDDER", "none")
    findings = list(check_memory(sqlite_db, False, lambda done, total: None))
    assert any("WAL-reset" in finding.text for finding in findings) == warned
    assert all(finding.ok for finding in findings)
