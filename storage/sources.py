"""What each derived message came from.

A reply sees a hundred messages, so a row lists all of its sources of one link, and a turn appends a few rows.
"""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from threadkeep.records import Link, Source
from threadkeep.storage.database import Row, Session, run_for_each

# A further link, to threads: it outlasts the passages of a document that is learned again.
_DOCUMENT = "document"
_SELECT = "SELECT seq, link, seqs, notes FROM sources WHERE user_id = ?"
_MOST_PATTERNS = 20


def insert(session: Session, user_id: int, derived: Mapping[int, Sequence[Source]]) -> None:
    if rows := [(user_id, seq, *row) for seq, sources in derived.items() for row in _packed(sources)]:
        session.run_many(
            """INSERT INTO sources (user_id, seq, link, seqs, notes) VALUES (?, ?, ?, ?, ?)
               ON CONFLICT (user_id, seq, link) DO UPDATE SET seqs = sources.seqs || excluded.seqs""",  # of documents
            rows,
        )


def replace(session: Session, user_id: int, derived: Mapping[int, Sequence[Source]]) -> None:
    sql = f"DELETE FROM sources WHERE user_id = ? AND link <> '{_DOCUMENT}' AND seq IN ({{}})"
    run_for_each(session, sql, user_id, values=derived)
    insert(session, user_id, derived)


def _packed(sources: Sequence[Source]) -> Iterator[tuple[str, str, str | None]]:
    by_link: defaultdict[str, list[Source]] = defaultdict(list)
    for source in sources:
        by_link[source.link.value].append(source)
    for link, alike in by_link.items():
        notes = [source.note for source in alike]
        seqs = " ".join(str(source.seq) for source in alike)
        yield link, f" {seqs} ", json.dumps(notes, separators=(",", ":")) if any(notes) else None
    if documents := {":".join(s.id.split(":")[:2]) for s in sources if s.id.startswith(f"{_DOCUMENT}:")}:
        yield _DOCUMENT, f" {' '.join(sorted(documents))} ", None


def _unpacked(rows: Iterable[Row]) -> dict[int, list[Source]]:
    derived: dict[int, list[Source]] = {}
    for seq, link, listed, notes in rows:
        if link != _DOCUMENT:
            seqs, kind = listed.split(), Link(link)
            pairs = zip(seqs, json.loads(notes) if notes else [None] * len(seqs), strict=True)
            derived.setdefault(seq, []).extend(Source(kind, "", int(each), note) for each, note in pairs)
    return derived


def of(session: Session, user_id: int, seqs: Iterable[int]) -> dict[int, list[Source]]:
    return _unpacked(run_for_each(session, f"{_SELECT} AND seq IN ({{}})", user_id, values=seqs))


def latest(session: Session, user_id: int, seqs: Sequence[int], link: Link) -> tuple[int, list[Source]] | None:
    """Of these few messages, the last stored that has sources of that link."""
    sql = f"{_SELECT} AND link = ? AND seq IN ({{}}) ORDER BY seq DESC LIMIT 1"
    return next(iter(_unpacked(run_for_each(session, sql, user_id, link.value, values=seqs)).items()), None)


def derived_from(session: Session, user_id: int, seqs: Collection[int]) -> set[int]:
    """The messages that have any of these among their sources."""
    return _listing(session, f"link <> '{_DOCUMENT}'", user_id, {str(seq) for seq in seqs})


def caches_of(session: Session, user_id: int, seqs: Collection[int]) -> set[int]:
    """The summaries and profile entries that rest on any of these."""
    return _listing(session, "link IN ('basis', 'ended_by')", user_id, {str(seq) for seq in seqs})


def citing(session: Session, user_id: int, documents: Collection[str]) -> set[int]:
    """The messages that came from any version of these documents."""
    return _listing(session, f"link = '{_DOCUMENT}'", user_id, set(documents))


def unrecorded(session: Session, user_id: int, after: int) -> set[int]:
    sql = "SELECT seq FROM sources WHERE user_id = ? AND seq > ? AND link = ?"
    return {seq for (seq,) in session.run(sql, user_id, after, Link.UNKNOWN.value)}


def _listing(session: Session, condition: str, user_id: int, keys: set[str]) -> set[int]:
    if not keys:
        return set()
    patterns = [f"% {key} %" for key in keys] if len(keys) <= _MOST_PATTERNS else ["%"]
    holds = " OR ".join(["seqs LIKE ?"] * len(patterns))
    sql = f"SELECT seq, seqs FROM sources WHERE user_id = ? AND {condition} AND ({holds})"
    return {seq for seq, listed in session.run(sql, user_id, *patterns) if not keys.isdisjoint(listed.split())}
