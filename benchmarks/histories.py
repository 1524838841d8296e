"""The data file of the benchmarks: one history a line, with `messages` and `questions` that name their `evidence`."""

import json
import random
import re
from datetime import datetime, timedelta
from itertools import cycle
from pathlib import Path

INSTRUCTION = re.compile(r"^Always (?P<act>.+?) when I ask about (?P<subject>.+?)\.?$")
WORDINGS = (
    "When it comes to {subject}, I need you to {act}.",
    "It helps me a lot if you {act} for questions on {subject}.",
    "From now on, {act} if the topic is {subject}.",
    "Any time we talk about {subject}, {act}.",
    "For anything to do with {subject}, please {act}.",
    "I'd appreciate it if you could {act} in answers about {subject}.",
)


def read_histories(path: str) -> list[dict]:
    """Without the questions that have no evidence."""
    histories = [json.loads(line) for line in Path(path).read_bytes().splitlines() if line.strip()]
    return [history | {"questions": [q for q in history["questions"] if q["evidence"]]} for history in histories]


def recall(question: dict, found: list[str]) -> float:
    return len(set(question["evidence"]) & set(found)) / len(set(question["evidence"]))


def messy(history: dict) -> dict:
    """The history as people text: a sentence a message, in lower case, with a slip in one long word of twelve.

    A question's evidence becomes the sentence that shares the most words with the question and its answer.
    """
    chance = random.Random(0)

    def slip(word: re.Match[str]) -> str:
        at = chance.randrange(1, len(word[0]) - 1)
        return word[0][:at] + word[0][at + 1 :] if chance.random() < 1 / 12 else word[0]

    pieces = {m["id"]: re.split(r"(?<=[.!?])\s+", m["text"].strip()) for m in history["messages"]}
    messages = [
        m | {"id": f"{m['id']}/{number}", "text": re.sub(r"[a-z]{5,}", slip, piece.lower().rstrip(".!")) or piece}
        for m in history["messages"]
        for number, piece in enumerate(pieces[m["id"]])
    ]

    def nearest(question: dict, message_id: str) -> str:
        wanted = set(re.findall(r"\w{4,}", f"{question['text']} {question.get('answer', '')}".lower()))
        shared = [(len(wanted & set(re.findall(r"\w+", p.lower()))), len(p)) for p in pieces[message_id]]
        return f"{message_id}/{shared.index(max(shared))}"

    questions = [q | {"evidence": [nearest(q, given) for given in q["evidence"]]} for q in history["questions"]]
    return history | {"messages": messages, "questions": questions}


def reworded(history: dict) -> dict:
    """BEAM writes every instruction as "Always X when I ask about Y". Here each gets one of six other wordings."""
    wordings = cycle(WORDINGS)

    def other(said: re.Match[str]) -> str:
        return next(wordings).format(**said.groupdict())

    return history | {"messages": [m | {"text": INSTRUCTION.sub(other, m["text"])} for m in history["messages"]]}


def padded(histories: list[dict], size: int) -> tuple[list[dict], list[dict]]:
    """`size` messages of one user, and the questions on the first history, which they end with.

    The others are pairs of sentences from the other histories, drawn at random, between people of other names.
    """
    chance, first = random.Random(0), histories[0]
    sentences = [s for h in histories[1:] for m in h["messages"] for s in re.split(r"(?<=[.!?])\s+", m["text"]) if s]
    filler = [
        {
            "id": f"filler-{number}",
            "text": " ".join(chance.choices(sentences, k=2)),
            "speaker": f"person{number // 600 * 2 % 50 + number % 2}",
            "thread": f"filler-{number // 30}",
            "at": (datetime(2015, 1, 1) + timedelta(days=3000 * (number // 30 * 30) / size)).isoformat(),
        }
        for number in range(size - len(first["messages"]))
    ]
    return filler + first["messages"], first["questions"]
