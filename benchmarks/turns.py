"""The time and the disk that a turn takes, beside a stock LangGraph graph.

uv run python benchmarks/turns.py DATA.jsonl
"""

import argparse
import itertools
import os
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from statistics import mean, median

from histories import padded, read_histories
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from stock import stock_graph

from threadkeep import Memory, build_graph

os.environ["THREADKEEP_PROFILE"] = "off"  # the stand-in for a model could not write one

BLOCK = 20
# Ours writes one checkpoint a turn. The stock graph does at the same setting, and one a step by default.
BASELINES = {"stock, one checkpoint": "exit", "stock, its default": None}


class InstantModel(BaseChatModel):
    """Replies at once with the next of some texts."""

    replies: object
    _llm_type = "instant"

    def _generate(self, messages, stop=None, run_manager=None, **kwargs) -> ChatResult:
        return ChatResult(generations=[ChatGeneration(message=AIMessage(next(self.replies)))])


def turn(graph, text: str, thread: str = "t", durability: str | None = None) -> float:
    began = time.perf_counter()
    graph.invoke(
        {"messages": [("user", text)]}, {"configurable": {"thread_id": thread, "user_id": "u"}}, durability=durability
    )
    return (time.perf_counter() - began) * 1e3


def side_by_side(count: int, *runs: Callable[[int], float]) -> list[list[float]]:
    """In alternating blocks, so that the machine's drift falls on all alike."""
    times: list[list[float]] = [[] for _ in runs]
    for start in range(0, count, BLOCK):
        for run, taken in zip(runs, times, strict=True):
            taken += [run(number) for number in range(start, start + BLOCK)]
    return [taken[BLOCK:] for taken in times]


def report(what: str, ours: list[float], other: list[float], name: str = "stock") -> None:
    medians = f"ours {median(ours):.2f} ms, {name} {median(other):.2f} ms, ratio {median(ours) / median(other):.2f}"
    print(f"{what}: {medians} (of means {mean(ours) / mean(other):.2f})", flush=True)


def a_sum(number: int) -> str:
    return f"{number}+{number % 7}*3"


def size_of(path: Path) -> int:
    return sum(file.stat().st_size for file in path.parent.glob(f"{path.name}*"))


def stock_graphs(folder: Path, kind: str, model: BaseChatModel | None = None) -> list[Callable[[str], float]]:
    return [
        partial(turn, stock_graph(folder / f"{kind}-stock-{durability}.db", model=model), durability=durability)
        for durability in BASELINES.values()
    ]


def compare(what: str, count: int, takers: list[Callable[[str], float]], text: Callable[[int], str]) -> None:
    ours, *stocks = side_by_side(count, *(lambda number, take=take: take(text(number)) for take in takers))
    for name, times in zip(BASELINES, stocks, strict=True):
        report(what, ours, times, name)


def tool_turn(folder: Path) -> None:
    ours = partial(turn, build_graph(folder / "tool.db", model="none"))
    compare("tool turn", 1_000, [ours, *stock_graphs(folder, "tool")], a_sum)


def chat_turn(folder: Path, histories: list[dict]) -> None:
    messages, questions = padded(histories, 10_000)
    memory = Memory(folder / "chat.db")
    memory.add("u", messages)
    model = InstantModel(replies=itertools.cycle(message["text"] for message in messages))
    takers = [partial(turn, build_graph(memory, model=model)), *stock_graphs(folder, "chat", model)]
    for pause, pace in ((0.05, "with pauses between turns"), (0.0, "back to back")):

        def question(number: int, pause: float = pause) -> str:
            time.sleep(pause)
            return questions[number % len(questions)]["text"]

        compare(f"chat turn over 10,000 messages, {pace}", 200, takers, question)


def disk(folder: Path, histories: list[dict]) -> None:
    texts = itertools.cycle(message["text"] for history in histories for message in history["messages"])
    memory, model = Memory(folder / "disk.db"), InstantModel(replies=texts)
    for take in (partial(turn, build_graph(memory, model=model)), *stock_graphs(folder, "disk", model)):
        for _ in range(2_000):
            take(next(texts))
    memory.search("u", "anything")  # so that every vector is counted
    files = {"ours": "disk.db"} | {name: f"disk-stock-{durability}.db" for name, durability in BASELINES.items()}
    sizes = (f"{name} {size_of(folder / file) / 2_000 / 1e3:.2f} KB" for name, file in files.items())
    print(f"disk a chat turn, over 2,000, with the open log: {'; '.join(sizes)}", flush=True)


def growth(folder: Path, histories: list[dict]) -> None:
    """A graph at turn 10,000 beside graphs at about turn 100, so that both are timed in the same minutes."""
    said = [message["text"] for history in histories for message in history["messages"]]
    for kind, text in (("tool", a_sum), ("chat", lambda number: said[number * 7 % len(said)])):
        model = InstantModel(replies=itertools.cycle(said))
        old = build_graph(folder / f"old-{kind}.db", model=model)
        young = [build_graph(folder / f"young-{kind}-{number}.db", model=model) for number in range(5)]
        for graph, turns in ((old, 9_900), *((graph, 80) for graph in young)):
            for number in range(turns):
                turn(graph, text(number))
        times = side_by_side(
            200,
            lambda n, old=old, text=text: turn(old, text(n + 100)),
            lambda n, young=young, text=text: turn(young[n // 40], text(n + 100)),
        )
        report(f"{kind} turn 10,000", *times, name="turn 100")


def writers(folder: Path) -> None:
    memory, stock = Memory(folder / "writers.db"), stock_graph(folder / "writers-stock.db", window=1_000)
    for graph in (build_graph(memory, model="none"), stock):
        with ThreadPoolExecutor(8) as pool:
            list(
                pool.map(lambda writer, graph=graph: [turn(graph, a_sum(writer * 10 + n)) for n in range(10)], range(8))
            )
    kept = len(stock.get_state({"configurable": {"thread_id": "t"}}).values["messages"]) // 2
    print(f"8 writers, 10 turns each, on one thread: ours {len(memory.history('u')) // 2} kept, stock {kept}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="a file of histories, whose texts are used as chat")
    parser.add_argument("--only", nargs="+", default=["writers", "tool", "chat", "disk", "growth"])
    given = parser.parse_args()
    histories = read_histories(given.data)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        parts = {
            "writers": lambda: writers(folder),
            "tool": lambda: tool_turn(folder),
            "chat": lambda: chat_turn(folder, histories),
            "disk": lambda: disk(folder, histories),
            "growth": lambda: growth(folder, histories),
        }
        for part in given.only:
            parts[part]()


if __name__ == "__main__":
    main()
