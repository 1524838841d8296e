"""A process's first `Memory.context` for a user, against its later ones, as when a server meets a user.

uv run python benchmarks/first_context.py DATA.jsonl [--messages 1000] [--db FILE]

Each round is a new process that has already served another user, so the embedder is loaded. Times are CPU times.
"""

import argparse
import tempfile
import time
from multiprocessing import get_context
from pathlib import Path
from statistics import median

from histories import read_histories

from threadkeep import Memory

ROUNDS, LATER = 9, 15
OTHERS_MESSAGES = 200


def milliseconds(memory: Memory, user: str, question: str) -> float:
    began = time.process_time()
    memory.context(user, question)
    return (time.process_time() - began) * 1e3


def one_round(db: str, others_questions: list[str], questions: list[str]) -> tuple[float, float]:
    with Memory(db) as memory:
        for question in others_questions:
            memory.context("other", question)
        first, *later = (milliseconds(memory, "u", question) for question in questions)
    return first, median(later)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data")
    parser.add_argument("--messages", type=int, default=1_000)
    parser.add_argument("--db", help="a file; a second run with the same options reuses it")
    given = parser.parse_args()
    histories = read_histories(given.data)
    messages = [
        m | {"id": f"{h['id']}/{m['id']}", "thread": f"{h['id']}/{m['thread']}"}
        for h in histories
        for m in h["messages"]
    ]
    own = {message["id"].partition("/")[0] for message in messages[: given.messages]}
    questions = [q["text"] for h in histories if h["id"] in own for q in h["questions"]]
    others_questions = [q["text"] for q in histories[-1]["questions"]][:LATER]
    with tempfile.TemporaryDirectory() as folder:
        db = given.db or str(Path(folder, "first.db"))
        with Memory(db) as memory:
            for start in range(0, given.messages, 2):  # as a chat stores them, so the last few are in no saved index
                memory.add("u", messages[start : min(start + 2, given.messages)])
            memory.add("other", messages[-OTHERS_MESSAGES:])
        starts = range(0, len(questions), max(1, len(questions) // ROUNDS))[:ROUNDS]
        rounds = [(db, others_questions, (questions[start:] + questions[:start])[: LATER + 1]) for start in starts]
        with get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
            times = pool.starmap(one_round, rounds, chunksize=1)
    first, later = map(median, zip(*times, strict=True))
    print(f"first {first:.1f} ms, later {later:.1f} ms, ratio {first / later:.1f} (medians of {len(times)} processes)")


if __name__ == "__main__":
    main()
