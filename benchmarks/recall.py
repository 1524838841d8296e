"""Recall@10 through the public API, by kind of question.

uv run python benchmarks/recall.py DATA.jsonl [--stages] [--messy] [--reworded] [--vectors] [--db URL]
uv run --group bench python benchmarks/recall.py DATA.jsonl --peers
"""

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path
from statistics import mean

from histories import messy, read_histories, recall, reworded

from threadkeep import Memory
from threadkeep.memory.search import stages
from threadkeep.memory.search.evidence import cosines
from threadkeep.models.embedding.embedder import open_embedder
from threadkeep.settings import DEFAULT_EMBEDDER

TUNED_ON = 2 / 3  # the first histories, three of five or seven of ten; the rest confirm


def report(label: str, histories: list[dict], search: Callable[[dict, str], list[str]]) -> None:
    scores: dict[str, list[float]] = {"all": [], "tuned on": [], "others": []}
    for number, history in enumerate(histories):
        for question in history["questions"]:
            score = recall(question, search(history, question["text"]))
            for group in (
                "all",
                "tuned on" if number < round(TUNED_ON * len(histories)) else "others",
                question.get("kind", "no kind"),
            ):
                scores.setdefault(group, []).append(score)
    print(
        f"{label:<34}", "  ".join(f"{group} {mean(found):.3f}" for group, found in scores.items() if found), flush=True
    )


def compare_vectors(histories: list[dict]) -> None:
    """The baseline: the ten messages nearest to the question, by the default model alone."""
    embedder = open_embedder(DEFAULT_EMBEDDER)
    assert embedder.available()
    vectors = {h["id"]: embedder.documents([message["text"] for message in h["messages"]]) for h in histories}

    def nearest(history: dict, query: str) -> list[str]:
        places = (-cosines(vectors[history["id"]], embedder.query(query))).argsort()[:10]
        return [history["messages"][place]["id"] for place in places]

    report("vectors alone", histories, nearest)


def compare_peers(histories: list[dict], folder: Path) -> None:
    from peers import SYSTEMS, SharedEmbeddings

    embeddings = SharedEmbeddings()
    # The peers have no field for a speaker, so the text names them, which helps each of the three.
    named = {h["id"]: [m | {"text": f"{m.get('speaker', '')}: {m['text']}"} for m in h["messages"]] for h in histories}
    embeddings.prepare([message["text"] for messages in named.values() for message in messages])
    for system in SYSTEMS[1:]:
        loaded = {name: system(Path(tempfile.mkdtemp(dir=folder)), embeddings, said) for name, said in named.items()}
        report(system.name, histories, lambda history, query, loaded=loaded: loaded[history["id"]].search(query))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data")
    parser.add_argument("--db", help="a file or PostgreSQL's URL; a second run with the same options reuses it")
    parser.add_argument("--stages", action="store_true", help="also leave out each stage in turn")
    parser.add_argument("--messy", action="store_true", help="cut the messages up, and add typing slips")
    parser.add_argument("--reworded", action="store_true", help="put BEAM's instructions in other words")
    parser.add_argument("--vectors", action="store_true", help="also plain vector search")
    parser.add_argument("--peers", action="store_true")
    given = parser.parse_args()
    histories = [messy(history) if given.messy else history for history in read_histories(given.data)]
    histories = [reworded(history) if given.reworded else history for history in histories]
    with tempfile.TemporaryDirectory() as folder, Memory(given.db or Path(folder, "recall.db")) as memory:
        for history in histories:
            memory.add(history["id"], history["messages"])

        def search(history: dict, query: str) -> list[str]:
            return [hit.id for hit in memory.search(history["id"], query, k=10)]

        report("Threadkeep", histories, search)
        for stage in stages.ALL if given.stages else ():
            memory._recaller.pipeline = [other for other in stages.ALL if other is not stage]
            report(f"  all but {stage.__name__}", histories, search)
        if given.vectors:
            compare_vectors(histories)
        if given.peers:
            compare_peers(histories, Path(folder))


if __name__ == "__main__":
    main()
