"""Short ways to talk to a graph and to look into a database."""

from pathlib import Path

import psycopg

from threadkeep.memory.browsing import Browser


def config(thread="t1", user="wp", **more):
    return {"configurable": {"thread_id": thread, "user_id": user, **more}}


def turn(graph, text, thread="t1", user="wp", **more):
    return graph.invoke({"messages": [("user", text)]}, config(thread, user, **more))


def say(graph, text, thread="t1", user="wp"):
    return turn(graph, text, thread, user)["messages"][-1].content


def texts(messages):
    return [getattr(message, "content", None) or message.text for message in messages]


def sources(memory, derived, link, user="wp"):
    return [(source, message) for source, message in Browser(memory, user).sources_of(derived) if source.link == link]


def stored_bytes(db):
    """Every byte of SQLite's files, or every row that PostgreSQL still shows."""
    if "://" not in db:
        return b"".join(file.read_bytes() for file in Path(db).parent.glob(f"{Path(db).name}*"))
    with psycopg.connect(db) as connection:
        tables = connection.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'threadkeep'").fetchall()
        cells = [cell for (table,) in tables for row in connection.execute(f"TABLE threadkeep.{table}") for cell in row]
    return b"".join(cell if isinstance(cell, bytes) else str(cell).encode() for cell in cells)
