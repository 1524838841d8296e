"""Turns a second on PostgreSQL, with 1, 2 and 4 worker processes and 10,000 users.

uv run python benchmarks/workers.py DATA.jsonl postgresql://...   (an empty database)
"""

import argparse
import itertools
import multiprocessing
import random
import time
from concurrent.futures import ProcessPoolExecutor

import psycopg
from histories import read_histories
from peers import SharedEmbeddings
from turns import InstantModel, a_sum

from threadkeep import Memory, build_graph

USERS, MESSAGES, SECONDS = 10_000, 20, 10


def work(url: str, kind: str, texts: list[str], start: object) -> int:
    graph, chance = build_graph(url, model=InstantModel(replies=itertools.cycle(texts))), random.Random()

    def turn() -> None:
        user = f"user-{chance.randrange(USERS)}"
        text = a_sum(chance.randrange(999)) if kind == "tool" else chance.choice(texts)
        graph.invoke({"messages": [("user", text)]}, {"configurable": {"thread_id": f"{user}/chat", "user_id": user}})

    turn()
    start.wait()
    end, done = time.monotonic() + SECONDS, 0
    while time.monotonic() < end:
        turn()
        done += 1
    return done


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data")
    parser.add_argument("url")
    given = parser.parse_args()
    texts = [message["text"] for history in read_histories(given.data) for message in history["messages"]]
    embeddings, chance = SharedEmbeddings(), random.Random(0)
    embeddings.prepare(texts)
    with Memory(given.url, embeddings=embeddings) as memory:
        for user in range(USERS):
            memory.add(f"user-{user}", [{"text": text} for text in chance.sample(texts, MESSAGES)])
    with psycopg.connect(given.url, autocommit=True) as connection:
        connection.execute("ANALYZE")
        [(size,)] = connection.execute("SELECT pg_database_size(current_database())")
    print(f"{USERS:,} users with {MESSAGES} messages each: {size / USERS / MESSAGES / 1e3:.2f} KB a message")
    spawn = multiprocessing.get_context("spawn")
    for kind, count in itertools.product(("tool", "chat"), (1, 2, 4)):
        with spawn.Manager() as manager, ProcessPoolExecutor(count, spawn) as pool:
            start = manager.Barrier(count)
            running = [pool.submit(work, given.url, kind, texts, start) for _ in range(count)]
            print(
                f"{kind} turns, {count} workers: {sum(w.result() for w in running) / SECONDS:.0f} a second", flush=True
            )


if __name__ == "__main__":
    main()
