"""The share of a question's evidence that stands in `Memory.context`, at several budgets.

uv run python benchmarks/reach.py DATA.jsonl [--tokens 2000 3700]

A message counts in full when all of it, or 40 of its words, are quoted.
"""

import argparse
import re
import tempfile
from pathlib import Path
from statistics import mean

from histories import read_histories
from recall import TUNED_ON

from threadkeep import Memory
from threadkeep.records import Context

ENOUGH = 40  # words


def count_words(text: str) -> int:
    return len(re.findall(r"\w+", text))


def reach(question: dict, context: Context) -> float:
    shares = {s.id: count_words(s.shown) / max(1, min(ENOUGH, count_words(s.text))) for s in context.sources}
    return mean(min(1, shares.get(message_id, 0)) for message_id in question["evidence"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data")
    parser.add_argument("--tokens", type=int, nargs="*", default=[2_000, 3_700])
    given = parser.parse_args()
    histories = read_histories(given.data)
    tuned = round(TUNED_ON * len(histories))
    with tempfile.TemporaryDirectory() as folder, Memory(Path(folder, "reach.db")) as memory:
        for history in histories:
            memory.add(history["id"], history["messages"])
        for tokens in given.tokens:
            rows = [
                (number < tuned, reach(question, context), count_words(context.text))
                for number, history in enumerate(histories)
                for question in history["questions"]
                for context in [memory.context(history["id"], question["text"], tokens=tokens)]
            ]
            for label, kinds in (("all", (True, False)), ("tuned on", (True,)), ("others", (False,))):
                if some := [row for row in rows if row[0] in kinds]:
                    share, words = mean(row[1] for row in some), mean(row[2] for row in some)
                    print(f"{tokens} tokens, {label}: reach {share:.3f} in {words:.0f} words")


if __name__ == "__main__":
    main()
