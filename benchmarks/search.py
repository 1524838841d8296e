"""The speed of search and of bulk `add`, beside the peers, and how it grows.

uv run --group bench python benchmarks/search.py DATA.jsonl [--only peers growth small add] [--cache FOLDER]
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import mean
from timeit import timeit

import numpy as np
from histories import padded, read_histories, recall
from peers import SYSTEMS, SharedEmbeddings

from threadkeep import Memory

SIZE = 100_000
SLOW_QUESTIONS = 50  # the slow peers take seconds a search


def timed(search: Callable[[str], object], questions: list[dict]) -> tuple[float, float, list]:
    """The median and the 95th percentile in milliseconds, and what was found."""
    search("a first search, which is not timed")
    times, found = [], []
    for question in questions:
        began = time.perf_counter()
        found.append(search(question["text"]))
        times.append((time.perf_counter() - began) * 1e3)
    return float(np.median(times)), float(np.percentile(times, 95)), found


def peers(folder: Path, embeddings: SharedEmbeddings, messages: list[dict], questions: list[dict]) -> None:
    some = questions[:: len(questions) // SLOW_QUESTIONS]
    for system in SYSTEMS:
        middle, slow, found = timed(system(Path(tempfile.mkdtemp(dir=folder)), embeddings, messages).search, some)
        print(f"{system.name}: {middle:.1f} ms, p95 {slow:.1f} ms, recall@10 {mean(map(recall, some, found)):.2f}")


def growth(folder: Path, embeddings: SharedEmbeddings, histories: list[dict], vectors: np.ndarray) -> None:
    """Each size is searched by a new process. Texts past the embedded ones borrow a vector at random."""
    chance = np.random.default_rng(0)
    for size in (10_000, SIZE, 1_000_000):
        messages, questions = padded(histories, size)
        for message in messages:
            embeddings.known.setdefault(message["text"], vectors[chance.integers(SIZE // 2)])
        db = folder / f"{size}.db"
        with Memory(db, embeddings=embeddings) as memory:
            for start in range(0, size, 10_000):
                memory.add("u", messages[start : start + 10_000])
        command = [sys.executable, Path(__file__).with_name("new_process.py"), db]
        measured = subprocess.check_output(command, input=json.dumps([q["text"] for q in questions]), text=True)
        print(f"{size:,} messages, file {db.stat().st_size / 1e6:.0f} MB: {measured.strip()}")


def small(folder: Path, embeddings: SharedEmbeddings, messages: list[dict], history: dict) -> None:
    alone, crowded = (Memory(folder / name, embeddings=embeddings) for name in ("alone.db", "crowded.db"))
    crowded.add("large", messages)
    for memory in (alone, crowded):
        memory.add("small", history["messages"])
    queries = [question["text"] for question in history["questions"]] * 3
    times = [[timeit(partial(m.search, "small", query), number=1) for m in (alone, crowded)] for query in queries]
    by_itself, beside = np.median(times, axis=0) * 1e3
    print(f"a small user: {by_itself:.1f} ms alone, {beside:.1f} ms beside a large one, ratio {beside / by_itself:.2f}")


def add(folder: Path, embeddings: SharedEmbeddings, histories: list[dict]) -> None:
    ours = alone = 0.0
    with Memory(folder / "add.db") as memory:
        memory.add("warm", histories[0]["messages"][:50])
        for history in histories:
            began = time.perf_counter()
            embeddings.encoder.embed_documents([message["text"] for message in history["messages"]])
            between = time.perf_counter()
            memory.add(history["id"], history["messages"])
            ours, alone = ours + time.perf_counter() - between, alone + between - began
    count = sum(len(history["messages"]) for history in histories)
    print(
        f"add: {ours / count * 1e3:.2f} ms a message, embedder {alone / count * 1e3:.2f} ms, ratio {ours / alone:.2f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data")
    parser.add_argument("--only", nargs="*", default=["add", "peers", "small", "growth"])
    parser.add_argument("--cache", type=Path, help="a folder that keeps the vectors between runs on one data file")
    given = parser.parse_args()
    sys.stdout.reconfigure(line_buffering=True)
    histories, embeddings = read_histories(given.data), SharedEmbeddings()
    messages, questions = padded(histories, SIZE)
    vectors = embeddings.prepare([message["text"] for message in messages], given.cache and given.cache / "vectors.npy")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        parts = {
            "add": lambda: add(folder, embeddings, histories),
            "peers": lambda: peers(folder, embeddings, messages, questions),
            "small": lambda: small(folder, embeddings, messages, histories[0]),
            "growth": lambda: growth(folder, embeddings, histories, vectors),
        }
        for part in given.only:
            parts[part]()


if __name__ == "__main__":
    main()
