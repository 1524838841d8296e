"""Everyday requests, answered by a model of your choice from a profile that it kept as the messages came.

uv run python benchmarks/profile_trial.py build DATA.jsonl FOLDER URL
uv run python benchmarks/profile_trial.py ask DATA.jsonl FOLDER URL

URL is an OpenAI-compatible server. `ask` writes FOLDER/replies.jsonl, with each request's rubric for a judge.
"""

import argparse
import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from pathlib import Path
from unittest.mock import Mock, patch

from langchain_openai import ChatOpenAI

from threadkeep import Memory, build_graph

BATCH = 24  # messages, of which 12 are the user's: as many as make a live batch


def build(history: dict, folder: Path, model: ChatOpenAI) -> None:
    with Memory(folder / f"{history['id']}.db", model=model) as memory:
        for start in range(0, len(history["messages"]), BATCH):
            memory.add("u", history["messages"][start : start + BATCH])
            memory.catch_up("u")
        print(history["id"], len(memory.profile("u")), "entries", flush=True)


def ask(history: dict, number: int, folder: Path, model: ChatOpenAI) -> dict:
    """Each request has a copy of the database, so that it sees none of the others."""
    question, copy = history["questions"][number], folder / f"{history['id']}-{number}.db"
    shutil.copy(folder / f"{history['id']}.db", copy)
    with Memory(copy) as memory:
        config = {"configurable": {"thread_id": "new", "user_id": "u"}}
        state = build_graph(memory, model=model).invoke({"messages": [("user", question["text"])]}, config)
    copy.unlink()
    return {
        "kind": question["kind"],
        "request": question["text"],
        "rubric": question["rubric"],
        "reply": state["messages"][-1].text,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("step", choices=["build", "ask"])
    parser.add_argument("data")
    parser.add_argument("folder", type=Path)
    parser.add_argument("url")
    parser.add_argument("--model", default="default")
    parser.add_argument("--today", type=date.fromisoformat, default=date.today(), help="the day of the requests")
    given = parser.parse_args()
    os.environ["THREADKEEP_PROFILE"] = "off"  # no calls but those of `catch_up`
    key = os.environ.get("OPENAI_API_KEY", "none")
    model = ChatOpenAI(model=given.model, base_url=given.url, api_key=key, timeout=3_600)
    histories = [json.loads(line) for line in Path(given.data).read_bytes().splitlines()]
    clock = patch("threadkeep.nodes.steps.date", Mock(today=lambda: given.today))
    with clock, ThreadPoolExecutor(64) as pool:
        if given.step == "build":
            list(pool.map(lambda history: build(history, given.folder, model), histories))
            return
        asked = [(history, number) for history in histories for number in range(len(history["questions"]))]
        replies = pool.map(lambda pair: ask(*pair, given.folder, model), asked)
        lines = [json.dumps(reply, ensure_ascii=False) + "\n" for reply in replies]
    (given.folder / "replies.jsonl").write_text("".join(lines), encoding="utf-8")


if __name__ == "__main__":
    main()
