import errno
from datetime import datetime

import pytest

from threadkeep.errors import FormatError, ThreadkeepError
from threadkeep.formats.exports.importing import read_export
from threadkeep.formats.exports.threadkeep_jsonl import write_entries
from threadkeep.records import Message, Statement
from threadkeep.transfer import Claim, LastSeen, Preference, ThreadTitle

AT = datetime.fromisoformat("2025-02-03T04:05:06.000007+08:00")
ENTRIES = [
    Message(id="1", text="我养了猫\n\u2028\0", role="user", speaker="Li", thread="t", at=AT, details={"a": [None]}),
    Message(id="2", text="", role="summary", speaker=None, thread="t", at=AT),
    Preference("theme", None),
    Preference("sizes", {"x": [1, 2.5, False]}, AT),
    Claim("1", Statement("user", "has", "猫", holds=False), "model"),
    ThreadTitle("t", "Cats"),
    LastSeen(AT),
]


@pytest.fixture
def path(tmp_path):
    write_entries(tmp_path / "memory.jsonl", ENTRIES)
    return tmp_path / "memory.jsonl"


@pytest.mark.parametrize("entries", [ENTRIES, []])
def test_every_entry_comes_back_as_it_was(path, entries):
    assert write_entries(path, iter(entries)) == len(entries)
    export = read_export(path)
    assert (export.format, list(export.entries())) == ("threadkeep", entries)


def test_the_file_is_readable_and_private(path):
    lines = path.read_text(encoding="utf-8").splitlines()
    assert len(lines) == len(ENTRIES) + 2 and "我养了猫" in lines[1]
    assert path.stat().st_mode & 0o777 == 0o600


def test_half_a_surrogate_pair_is_written_and_read(path):
    write_entries(path, [ThreadTitle("t", "cut \ud83d")])
    assert list(read_export(path).entries()) == [ThreadTitle("t", "cut \ufffd")]


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda lines: lines[:-1], "line 8: the file ends too early"),
        (lambda lines: lines[:2] + lines[3:], "counts 7 entries, but the file has 6"),
        (lambda lines: lines * 2, "line 10: more follows"),
        (lambda lines: [lines[0].replace(b"3", b"4"), *lines[1:]], "newer Threadkeep"),
        (lambda lines: [line.replace(b'"summary"', b'"boss"') for line in lines], "line 3, in role"),
    ],
)
def test_a_damaged_or_newer_file_is_refused(path, damage, cause):
    path.write_bytes(b"\n".join(damage(path.read_bytes().splitlines())))
    with pytest.raises(FormatError, match=cause):
        list(read_export(path).entries())


def test_a_failed_export_leaves_the_old_file_and_nothing_else(path):
    def fill_the_disk():
        yield ENTRIES[0]
        raise OSError(errno.ENOSPC, "No space left on device")

    before = path.read_bytes()
    with pytest.raises(ThreadkeepError, match="No space left"):
        write_entries(path, fill_the_disk())
    assert (path.read_bytes(), list(path.parent.iterdir())) == (before, [path])


@pytest.mark.parametrize("name", ["", "missing/out.jsonl"])
def test_a_place_that_cannot_hold_the_file_is_an_error(tmp_path, name):
    with pytest.raises(ThreadkeepError, match="Cannot write"):
        write_entries(tmp_path / name, [])
