"""How the cost of facts grows, in CPU time: python benchmarks/facts.py"""

import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import median

from threadkeep import Memory, build_graph
from threadkeep.formats import export_file, import_file

FORMS = "I like {}.", "I live in {}.", "My friend {} works at Acme.", "I am allergic to {}."
START = datetime(2020, 1, 1, tzinfo=UTC)


def stating(number: int) -> str:
    word = "Z" + "".join("bdfgklmnpr"[int(digit)] + "a" for digit in str(number))
    return FORMS[number % len(FORMS)].format(word)


def importing(folder: Path, count: int) -> float:
    """Newest first, as chat services export, so that no batch follows the one before it."""
    times = (START - timedelta(minutes=number) for number in range(count))
    with Memory(folder / f"from{count}.db", embeddings="none") as memory:
        memory.add("u", [{"text": stating(number), "at": at} for number, at in enumerate(times)])
        export_file(memory, "u", folder / f"{count}.jsonl")
    with Memory(folder / f"to{count}.db", embeddings="none") as memory:
        began = time.process_time()
        import_file(memory, "u", folder / f"{count}.jsonl")
        memory.facts("u")
        return time.process_time() - began


def turn(folder: Path, count: int) -> float:
    """The median of a turn that states a fact."""
    with Memory(folder / f"turns{count}.db", embeddings="none") as memory:
        memory.add("u", [{"text": stating(number), "at": START} for number in range(count * 4 // 5)])
        graph, costs = build_graph(memory, model="none"), []
        for text in map(stating, range(count, count + 60)):
            began = time.process_time()
            graph.invoke({"messages": [("user", text)]}, {"configurable": {"thread_id": "t", "user_id": "u"}})
            costs.append(time.process_time() - began)
        return median(costs)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        for size in (4_000, 40_000):
            print(f"import of {size:,} messages that state facts: {importing(Path(name), size):.1f} s", flush=True)
        for size in (2_000, 20_000):
            print(f"a turn with {size:,} statements: {turn(Path(name), size) * 1000:.1f} ms", flush=True)
