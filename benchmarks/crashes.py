"""Kill a talking process at random moments, and check after each kill that nothing was lost.

uv run python benchmarks/crashes.py [--kills 200] [--db FILE_OR_URL]
"""

import argparse
import itertools
import multiprocessing
import os
import random
import signal
import tempfile
import time
import uuid
from collections import Counter
from multiprocessing.connection import Connection
from pathlib import Path

from threadkeep import Memory, build_graph
from threadkeep.storage import upkeep

WINDOW = 6
LONGEST_LIFE = 0.15  # seconds of talking, which is several turns
PATIENCE = 30
DURABILITIES = "exit", "async", "sync"

Turn = tuple[str, str]  # a question and its reply


def question(life: int, number: int) -> str:
    kinds = f"{life}*1000+{number}", f"echo {life} {number} {'long ' * 500}", f"I like tea {life} {number}"
    return kinds[number % len(kinds)]


def warm_up(db: str, name: str) -> None:
    """What a first turn loads is loaded here, so that the kills fall on the work of storing."""
    with Memory(db, embeddings="none") as memory:
        graph = build_graph(memory, model="none")
        for number in range(6):
            graph.invoke({"messages": [("user", question(0, number))]}, {"configurable": {"thread_id": name}})


def talk(db: str, config: dict, life: int, durability: str, returned: Connection) -> None:
    graph = build_graph(db, model="none", embeddings="none", window=WINDOW)
    returned.send(None)
    for number in itertools.count():
        text = question(life, number)
        state = graph.invoke({"messages": [("user", text)]}, config, durability=durability)
        returned.send((text, state["messages"][-1].content))


def talk_until_killed(db: str, config: dict, life: int, seconds: float) -> list[Turn]:
    """The turns whose replies were returned. The child is forked, as importing LangGraph takes seconds."""
    receiving, sending = multiprocessing.Pipe(duplex=False)
    durability = DURABILITIES[life % len(DURABILITIES)]
    child = multiprocessing.get_context("fork").Process(target=talk, args=(db, config, life, durability, sending))
    child.start()
    sending.close()
    try:
        assert receiving.poll(PATIENCE), "the database did not open"
        receiving.recv()
        time.sleep(seconds)
    finally:
        os.kill(child.pid, signal.SIGKILL)
        child.join()
    assert child.exitcode == -signal.SIGKILL, "the child failed by itself"
    turns = []
    while True:
        try:
            turns.append(receiving.recv())
        except (EOFError, OSError):
            return turns


def check(db: str, config: dict, life: int, returned: list[Turn]) -> Turn:
    """Check the database as a new process finds it, and take the next turn."""
    with Memory(db, embeddings="none") as memory:
        database = memory._archive.database
        with database.read() as session:
            assert database.problems() + upkeep.derived_problems(session) == []
        graph = build_graph(memory, model="none", window=WINDOW)
        before = agreeing(memory, config, graph.get_state(config).values.get("messages", []), returned)
        state = graph.invoke({"messages": [("user", text := f"{life}+0")]}, config)
        turn = text, state["messages"][-1].content
        assert state["result"] == str(life)
        assert agreeing(memory, config, state["messages"], [*returned, turn])[: len(before)] == before
        assert len(state["messages"]) >= min(WINDOW - 1, len(before) + 2), "the window is short"
        return turn


def agreeing(memory: Memory, config: dict, window: list, returned: list[Turn]) -> list[str]:
    """The IDs in the archive, once it is seen to hold each returned turn once and to end as the window does."""
    said = memory.history(config["configurable"]["user_id"])
    assert set(Counter(m.text for m in said if m.role == "user").values()) <= {1}, "a question is there twice"
    assert all(one.role == "user" for one, other in itertools.pairwise(said) if other.role == "assistant")
    pairs = ((one.text, other.text) for one, other in itertools.pairwise(said))
    assert all(turn in pairs for turn in returned), "a returned reply is missing, or out of order"
    ids = [message.id for message in said]
    shown = [message.id for message in window]
    for _ in range(2):  # a checkpoint in mid-turn holds a question and a reply that are not stored yet
        shown = shown[:-1] if shown and shown[-1] not in ids else shown
    assert shown == ids[len(ids) - len(shown) :] and bool(shown) == bool(ids), "the window is not the archive's end"
    return ids


def crash(db: str, kills: int, seed: int) -> tuple[int, int]:
    """How many replies the killed processes returned, and how many turns of theirs were kept beyond those."""
    name, moments = f"crashes-{uuid.uuid4().hex}", random.Random(seed)
    config, returned = {"configurable": {"thread_id": name, "user_id": name}}, []
    warm_up(db, f"{name}-warm")
    for life in range(kills):
        returned += talk_until_killed(db, config, life, moments.uniform(0, LONGEST_LIFE))
        returned.append(check(db, config, life, returned))
    with Memory(db, embeddings="none") as memory:
        asked = sum(message.role == "user" for message in memory.history(name))
    return len(returned) - kills, asked - len(returned)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--db", help="a scratch database; a temporary file if not given")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        returned, unreturned = crash(given.db or str(Path(folder, "crashes.db")), given.kills, given.seed)
    print(f"{given.kills} kills, with durability {', '.join(DURABILITIES)} in turn. After each:")
    print("- the database opened and passed its integrity check")
    print(f"- every returned reply ({returned:,} in all) was there once, in order, directly after its question")
    print("- the window was the end of the archive")
    print("- the next turn went through")
    print(f"Of the turns that a kill cut short, {unreturned} were kept, whole or as an unanswered question.")


if __name__ == "__main__":
    main()
