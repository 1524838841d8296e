"""What one change costs an index, in CPU time, on messages of the data's own length. No embedder is used.

uv run python benchmarks/upkeep.py DATA.jsonl [--only messages filters store]
"""

import argparse
import itertools
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

from histories import padded, read_histories
from langgraph.store.base import PutOp

from threadkeep import Memory, ThreadkeepStore

MESSAGES, LABELLED, ITEMS = 48_000, 100_000, 50_000
NEW_PROCESS = """
import sys, time
from threadkeep import Memory
began = time.process_time()
Memory(sys.argv[1], embeddings="none").search("u", sys.argv[2])
print(f"{time.process_time() - began:.2f} s, and {began:.2f} s for imports")
"""


def cpu_ms(work: Callable[[], object]) -> float:
    began = time.process_time()
    work()
    return (time.process_time() - began) * 1e3


def messages(folder: Path, histories: list[dict]) -> None:
    said = itertools.cycle(message for history in histories for message in history["messages"])
    queries = [question["text"] for question in histories[0]["questions"]]
    with Memory(db := folder / "long.db", embeddings="none") as memory:
        given = [m | {"id": str(n), "thread": str(n // 200)} for n, m in zip(range(MESSAGES), said, strict=False)]
        print(f"add of {MESSAGES:,} messages: {cpu_ms(partial(memory.add, 'u', given)) / 1e3:.1f} s")
        first = subprocess.check_output([sys.executable, "-c", NEW_PROCESS, db, queries[0]], text=True)
        print(f"a new process's first search: {first.strip()}")
        searches = [partial(memory.search, "u", query) for query in queries]
        usual = median(map(cpu_ms, searches * 2))
        forgetting = cpu_ms(partial(memory.forget, "u", ids=["20000"]))
        print(f"a search: {usual:.1f} ms; after forgetting a message {cpu_ms(searches[0]):.1f} ms", end=", ")
        print(f"and that search again {cpu_ms(searches[0]):.1f} ms")
        print(f"the forgetting itself: {forgetting / 1e3:.1f} s at {db.stat().st_size / 1e6:.0f} MB")


def filters(folder: Path, histories: list[dict]) -> None:
    given, questions = padded(histories, LABELLED)
    with Memory(folder / "labelled.db", embeddings="none") as memory:
        memory.add("u", [m | {"metadata": {"team": n % 100, "ticket": n}} for n, m in enumerate(given)])
        for where in (None, {"team": 7}, {"ticket": {"$lt": LABELLED // 100}}):
            times = [cpu_ms(partial(memory.search, "u", q["text"], where=where)) for q in questions[:50]]
            print(f"a search of {LABELLED:,} where {where}: {median(times):.1f} ms; the first {times[0]:.0f} ms")


def store(folder: Path, histories: list[dict]) -> None:
    texts = [message["text"][:200] for message in padded(histories, ITEMS)[0]]
    with ThreadkeepStore(folder / "store.db", embeddings="none") as items:
        items.batch([PutOp(("n",), str(n), {"text": text, "team": n % 100}) for n, text in enumerate(texts)])
        search = partial(items.search, ("n",), query="Where did we go on holiday?")
        search(filter={"team": 1})

        def after(change: Callable[[str], object]) -> float:
            return median(change(str(key)) or cpu_ms(search) for key in range(10))

        times = {
            "with nothing changed": after(lambda key: None),
            "after an update": after(lambda key: items.put(("n",), key, {"text": "A holiday in Faro"})),
            "after a deletion": after(partial(items.delete, ("n",))),
            "with a filter": median(cpu_ms(partial(search, filter={"team": team})) for team in range(10)),
            "by a filter alone": median(cpu_ms(partial(search, query=None, filter={"team": n})) for n in range(10)),
        }
    print(f"a store's search of {ITEMS:,} items:", "; ".join(f"{what} {ms:.0f} ms" for what, ms in times.items()))


def main() -> None:
    parts = {part.__name__: part for part in (messages, filters, store)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data")
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for name in given.only:
            parts[name](Path(folder), read_histories(given.data))


if __name__ == "__main__":
    main()
