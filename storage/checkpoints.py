"""Statements on the checkpointer's tables that need no LangGraph."""

from collections.abc import Collection, Sequence

from threadkeep.storage.database import Database, Session, run_for_each

_MOST_MARKS = 200


def delete_threads(database: Database, session: Session, threads: Collection[str]) -> None:
    for table in database.checkpoint_tables:
        run_for_each(session, f"DELETE FROM {table} WHERE thread_id IN ({{}})", values=threads)


def threads_holding(database: Database, session: Session, threads: Collection[str], marks: Sequence[str]) -> set[str]:
    """Those of `threads` with any of `marks` in a checkpoint. Past some number of marks, all are taken to."""
    if len(marks) > _MOST_MARKS:
        return set(threads)
    found: set[str] = set()
    for table, content in database.checkpoint_tables.items() if marks else ():
        holds = " OR ".join([database.holds_bytes.format(content)] * len(marks))
        sql = f"SELECT DISTINCT thread_id FROM {table} WHERE ({holds}) AND thread_id IN ({{}})"
        found.update(thread for (thread,) in run_for_each(session, sql, *map(str.encode, marks), values=threads))
    return found
